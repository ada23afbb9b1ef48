"""The evidence chain of a revision, from permission to checked answers."""

from dataclasses import dataclass
from typing import Literal

from django.db import models
from django.db.models import Count, Q

from reviewhub.formats.record import record_path
from reviewhub.models import Approval, Delivery, Hold, Operation, Receipt, Revision, Send
from reviewhub.queries.deliveries import Run, run_of, runs
from reviewhub.queries.installation import keys
from reviewhub.queries.signatures import signatures_of
from reviewhub.queries.standing import holds_on

LinkState = Literal["done", "waiting", "missing", "failed"]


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
    state: ChainState
    links: list[ChainLink]
    # The run whose sessions and answers the chain cites.
    run: Run | None
    holds: list[Hold]

    @property
    def gap(self) -> ChainLink | None:
        return next((link for link in self.links if link.state != "done"), None)

    @property
    def busy(self) -> bool:
        return any(link.state == "waiting" for link in self.links)


def chain_of(revision: Revision) -> Chain:
    approvals = list(revision.approvals.select_related("approver", "permission__granted_by"))
    holds = list(holds_on(revision.id, revision.record_id))
    run = _deciding_run(revision)
    sends = run.sends if run else []
    verdicts = [
        check.supported
        for send in sends
        for check in send.checks.all()
        if check.revision_id == revision.id
    ]
    supply = [
        *_review_links(revision, approvals),
        *_storage_links(revision, holds),
        _sessions_link(run),
    ]
    answers = _answers_link(run, verdicts)
    if any(link.state != "done" for link in supply):
        state = ChainState.INCOMPLETE
    elif answers.state == "done":
        state = ChainState.VERIFIED
    else:
        state = ChainState.INCOMPLETE if verdicts else ChainState.SUPPLIED_ONLY
    return Chain(state, [*supply, answers], run, holds)


def _deciding_run(revision: Revision) -> Run | None:
    """The run that got furthest with this revision; of equals, the latest."""
    live = Q(sends__abandoned_at=None)
    best = (
        Delivery.objects.filter(items__revision=revision, items__left_out=False)
        .annotate(
            checked=Count("sends", live & Q(sends__checks__revision=revision), distinct=True),
            sent=Count("sends", live & Q(sends__sent_at__isnull=False), distinct=True),
        )
        .order_by("-checked", "-sent", "-id")
        .values_list("id", flat=True)
        .first()
    )
    return run_of(runs().get(id=best)) if best else None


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
            + (", and since revoked." if permission.revoked_at else "."),
            (("Permission", permission.id),),
        ),
        ChainLink(
            "Source revision",
            "done",
            f"Revision {source.number} of {source.source.title}.",
            (("SHA-256", source.sha256),),
        ),
        ChainLink(
            "Approval",
            "missing" if missing else "done",
            f"Signed by {signers}." + (f" The policy needs {missing} more." if missing else ""),
            (("SHA-256", revision.sha256), *(("Approval", each.id) for each in approvals)),
        ),
    ]


def _storage_links(revision: Revision, holds: list[Hold]) -> list[ChainLink]:
    names = ("Write and read-back", "Snapshot")
    if holds:
        blocked = ChainLink(names[0], "failed", holds[0].sentence)
        return [blocked, ChainLink(names[1], "missing", "Waits for the hold to be cleared.")]
    receipts = Receipt.objects.filter(revision=revision, delivery=None)
    receipt = receipts.select_related("store__workspace").order_by("-id").first()
    write = revision.operations.filter(state=Operation.State.PENDING).first()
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
    return [(f"Session {slot}", send.session_id), (f"Message {slot}", send.message_sha256)]


def _sessions_link(run: Run | None) -> ChainLink:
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
    if run and run.busy:
        return ChainLink(name, "waiting", "The agents have not answered yet.")
    return ChainLink(name, "missing", f"{len(verdicts)} of 2 answers checked against the source.")
