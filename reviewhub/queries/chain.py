"""The evidence chain of each revision of a record, from permission to checked answers."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from django.db import models
from django.db.models import Count, Exists, F, OuterRef, Prefetch, Q, Subquery, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from reviewhub.formats.record import record_path
from reviewhub.models import (
    Approval,
    Delivery,
    DeliveryItem,
    Hold,
    Operation,
    Receipt,
    Revision,
    Send,
)
from reviewhub.queries.deliveries import Run, run_of, runs
from reviewhub.queries.gate import PULL_ISOLATION
from reviewhub.queries.installation import keys
from reviewhub.queries.signatures import signatures_of
from reviewhub.queries.standing import with_standing

LinkState = Literal["done", "waiting", "missing", "failed"]
RUNS_PER_REVISION = 10


class ChainState(models.TextChoices):
    VERIFIED = "verified", "Verified"
    SUPPLIED_ONLY = "supplied_only", "Supplied only"
    INCOMPLETE = "incomplete", "Incomplete"


@dataclass(frozen=True)
class ChainLink:
    name: str
    state: LinkState
    sentence: str
    facts: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Chain:
    # With its `standing`, and its `read_backs`, oldest first.
    revision: Any
    state: ChainState
    links: list[ChainLink]
    # The run whose sessions and answers the chain cites, and the latest of the others.
    run: Run | None
    other_runs: list[Run]
    holds: list[Hold]

    @property
    def gap(self) -> ChainLink | None:
        return next((link for link in self.links if link.state != "done"), None)

    @property
    def busy(self) -> bool:
        return any(link.state == "waiting" for link in self.links)

    @property
    def is_local(self) -> bool:
        """Whether any link was made on Local, wherever the scope is today."""
        places = [receipt.store.workspace for receipt in self.revision.read_backs[-1:]]
        places += [send.consumer.workspace for send in self.run.sends] if self.run else []
        return any(each and each.is_local for each in places or [self.revision.scope.workspace])


def chains_of(record_id: str) -> list[Chain]:
    """Newest first, in a number of queries that does not depend on how many there are."""
    # Before the receipts and holds, or a write that ended in between would be in none of them.
    writes = Operation.objects.filter(
        record_id=record_id, kind=Operation.Kind.WRITE, state=Operation.State.PENDING
    )
    writing = {write.revision_id: write for write in writes}
    revisions = _revisions(record_id)
    holds = list(Hold.objects.filter(target_id=record_id, cleared_at=None).order_by("id"))
    latest = _latest_runs(record_id)
    wanted = {each for ids in latest.values() for each in ids}
    wanted |= {each for row in revisions for each in (row.deciding_run, row.last_supply) if each}
    found = runs().filter(id__in=wanted).prefetch_related("sends__consumer__workspace")
    known = {delivery.id: run_of(delivery) for delivery in found}
    chains = []
    for revision in revisions:
        cited = _cited(revision, known.get(revision.deciding_run), known.get(revision.last_supply))
        others = [known[each] for each in latest[revision.id] if known[each] is not cited]
        stopping = [each for each in holds if _stops(each, revision)]
        chains.append(_chain(revision, stopping, writing.get(revision.id), cited, others))
    return chains


def _cited(revision: Revision, run: Run | None, routine: Run | None) -> Run | None:
    """A run that reached both agents or was checked outranks the latest work session or pull."""
    sends = run.sends if run else []
    checked = any(each.revision_id == revision.id for send in sends for each in send.checks.all())
    return run if checked or sum(bool(send.sent_at) for send in sends) == 2 else routine or run


def full_exercise(chains: list[Chain]) -> bool:
    """Whether a verified revision's memory was updated, and the new revision verified too."""

    def memories(chain: Chain) -> set[tuple[str, str]]:
        return {(each.store_id, each.memory_id) for each in chain.revision.read_backs}

    stored = [chain for chain in chains if chain.revision.read_backs]
    return any(
        new.state == old.state == ChainState.VERIFIED and memories(new) & memories(old)
        for new, old in pairwise(stored)
    )


def _revisions(record_id: str) -> list[Any]:
    live = Q(delivery__sends__abandoned_at=None)
    checks = Q(delivery__sends__checks__revision=F("revision"))
    items = DeliveryItem.objects.filter(revision=OuterRef("id"), left_out=False)
    sent = Send.objects.filter(delivery=OuterRef("delivery"), abandoned_at=None).exclude(
        sent_at=None
    )
    supplies = items.filter(Exists(sent), routine__in=[True]).order_by("-id")
    # The run that got furthest with the revision; of equals, the latest.
    furthest = (
        items.filter(routine__in=[False])
        .annotate(
            checked=Count("delivery__sends", live & checks, distinct=True),
            sent=Count(
                "delivery__sends", live & Q(delivery__sends__sent_at__isnull=False), distinct=True
            ),
        )
        .order_by("-checked", "-sent", "-delivery_id")
    )
    approvals = Approval.objects.select_related("approver", "permission__granted_by")
    read_backs = Receipt.objects.filter(delivery=None).select_related("store__workspace")
    return list(
        with_standing(Revision.objects.filter(record_id=record_id), timezone.now())
        .annotate(deciding_run=Subquery(furthest.values("delivery")[:1]))
        .annotate(last_supply=Subquery(supplies.values("delivery")[:1]))
        .select_related("proposal", "source_revision__source", "scope__workspace")
        .prefetch_related(
            Prefetch("approvals", approvals.order_by("id")),
            Prefetch("receipts", read_backs.order_by("id"), to_attr="read_backs"),
        )
        .order_by("-id")
    )


def _latest_runs(record_id: str) -> dict[str, list[str]]:
    items = DeliveryItem.objects.filter(
        revision__record=record_id, left_out=False, routine__in=[False]
    ).annotate(place=Window(RowNumber(), partition_by="revision", order_by="-delivery_id"))
    latest = defaultdict(list)
    rows = items.filter(place__lte=RUNS_PER_REVISION).values_list("delivery", "revision")
    for delivery_id, revision_id in sorted(rows, reverse=True):
        latest[revision_id].append(delivery_id)
    return latest


def _stops(hold: Hold, revision: Revision) -> bool:
    """A held write also stops the revisions that wait behind it, but not those before it."""
    behind = hold.operation_id is not None and revision.confirmed_at is None
    return behind or hold.revision_id == revision.id


def _chain(
    revision: Any, holds: list[Hold], write: Operation | None, run: Run | None, others: list[Run]
) -> Chain:
    verdicts = [
        check.supported
        for send in (run.sends if run else [])
        for check in send.checks.all()
        if check.revision_id == revision.id
    ]
    supply = [
        *_review_links(revision, list(revision.approvals.all())),
        *_storage_links(revision, holds, write),
        _sessions_link(run),
    ]
    answers = _answers_link(run, verdicts)
    if any(link.state != "done" for link in supply):
        state = ChainState.INCOMPLETE
    elif answers.state == "done":
        state = ChainState.VERIFIED
    else:
        state = ChainState.INCOMPLETE if verdicts else ChainState.SUPPLIED_ONLY
    return Chain(revision, state, [*supply, answers], run, others, holds)


def _review_links(revision: Revision, approvals: list[Approval]) -> list[ChainLink]:
    permission = approvals[0].permission
    source = revision.source_revision
    missing = signatures_of(revision, approvals, revision.scope, keys()).missing
    signers = " and ".join(approval.approver.name for approval in approvals)
    return [
        ChainLink(
            "Permission",
            "done",
            f"Signed by {permission.granted_by.name}"
            + (", and since revoked or reissued." if permission.revoked_at else "."),
            (("Permission", permission.id),),
        ),
        ChainLink(
            "Source revision",
            "done",
            f"{source.label} of {source.source.title}.",
            (("SHA-256", source.sha256),),
        ),
        ChainLink(
            "Approval",
            "missing" if missing else "done",
            f"Signed by {signers}." + (f" The policy needs {missing} more." if missing else ""),
            (("SHA-256", revision.sha256), *(("Approval", each.id) for each in approvals)),
        ),
    ]


def _storage_links(revision: Any, holds: list[Hold], write: Operation | None) -> list[ChainLink]:
    names = ("Write and read-back", "Snapshot")
    if holds:
        blocked = ChainLink(names[0], "failed", holds[0].sentence)
        return [blocked, ChainLink(names[1], "missing", "Waits for the hold to be cleared.")]
    receipt = revision.read_backs[-1] if revision.read_backs else None
    if write or receipt is None:
        state: LinkState = "waiting" if write else "missing"
        sentence = (write.note or "A worker is storing it.") if write else "Not stored."
        return [
            ChainLink(names[0], state, sentence),
            ChainLink(names[1], state, "Frozen once the read-back matches."),
        ]
    return [
        ChainLink(
            names[0],
            "done",
            f"The {receipt.store.workspace.name} workspace returned the approved bytes.",
            (
                ("Store", receipt.store.provider_id),
                ("Path", record_path(revision.record_id)),
                ("Memory", receipt.memory_id),
                ("Version", receipt.version_id),
            ),
        ),
        ChainLink(
            names[1], "done", "Frozen, and hashed again.", (("SHA-256", receipt.snapshot_sha256),)
        ),
    ]


def _session_facts(send: Send) -> list[tuple[str, str]]:
    slot = send.consumer.slot.upper()
    message = "message erased" if send.erased_at else send.message_sha256
    return [(f"Session {slot}", send.session_id), (f"Message {slot}", message)]


def _supply_link(run: Run) -> ChainLink:
    (send,) = run.sends
    if run.delivery.kind == Delivery.Kind.PULL:
        sentence = f"{send.consumer.label} pulled these bytes. Its isolation is {PULL_ISOLATION}."
        return ChainLink("Pull", "done", sentence)
    name, facts = "Work session", (("Session", send.session_id),)
    if send.stop_reason == "alarm":
        return ChainLink(name, "failed", "The session did something unexpected.", facts)
    return ChainLink(name, "done", f"{send.consumer.label} received these bytes.", facts)


def _sessions_link(run: Run | None) -> ChainLink:
    if run and run.delivery.kind != Delivery.Kind.RUN:
        return _supply_link(run)
    name = "Two isolated sessions"
    if run is None:
        return ChainLink(name, "missing", "It has not been sent to the agents.")
    sent = [send for send in run.sends if send.sent_at]
    facts = tuple(fact for send in sent for fact in _session_facts(send))
    if any(send.stop_reason == "alarm" for send in sent):
        return ChainLink(name, "failed", "A session did something unexpected.", facts)
    if len({send.session_id for send in sent}) == 2:
        return ChainLink(name, "done", "Agents A and B received these bytes.", facts)
    sentence = f"Sent to {len(sent)} of 2. The run is: {run.status.label.lower()}."
    return ChainLink(name, "waiting" if run.busy else "failed", sentence, facts)


def _answers_link(run: Run | None, verdicts: list[bool]) -> ChainLink:
    name = "Two checked answers"
    if verdicts == [True, True]:
        return ChainLink(name, "done", "A reviewer found both answers supported by the source.")
    if False in verdicts:
        return ChainLink(name, "failed", "A reviewer found an answer not supported by the source.")
    if run and run.delivery.kind != Delivery.Kind.RUN:
        return ChainLink(name, "missing", "Only a run's answers are checked. None is waiting.")
    if run and run.busy:
        return ChainLink(name, "waiting", "The agents have not answered yet.")
    return ChainLink(name, "missing", f"{len(verdicts)} of 2 answers checked against the source.")
