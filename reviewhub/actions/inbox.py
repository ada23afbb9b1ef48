"""Reading inbox stores: when each is due, and turning a version's claims into proposals."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, fingerprint
from reviewhub.actions.evidence import unsourced_proposals
from reviewhub.actions.operations import (
    UNFINISHED,
    add_operations,
    finish,
    leased_change,
    resume,
)
from reviewhub.actions.placement import note_state
from reviewhub.models import Kind, Operation, Proposal, Store
from reviewhub.models.inbox import Inbox, InboxVersion, Origin
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import SYSTEM, Actor
from reviewhub.queries.inbox import DREAMING, inbox_stores
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Refusal

SCHEDULED_AT_ONCE = 100
# Each read that finds nothing doubles the wait, so an idle inbox costs little.
SHORTEST_WAIT = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=15)


def open_inbox(change: Change, store: Store, *, paused: bool = False) -> None:
    when = {"paused_at" if paused else "next_read_at": change.now}
    Inbox.objects.create(store=store, opened_at=change.now, **when)


def schedule_inbox_reads() -> None:
    due = Inbox.objects.filter(next_read_at__lte=timezone.now())
    due = due.exclude(operation__state__in=UNFINISHED).order_by("next_read_at")
    for store_id, scope_id in due.values_list("store", "store__scope")[:SCHEDULED_AT_ONCE]:
        with scope_change(SYSTEM, scope_id, None) as change:
            if due.filter(store=store_id).exists():  # another scheduler may have come first
                queue_read(change, store_id)


def queue_read(change: Change, store_id: str) -> None:
    inbox = Inbox.objects.select_related("operation").get(store=store_id)
    inbox.next_read_at = None
    if inbox.paused_at or change.scope.withdrawn_at:
        pass
    elif inbox.operation is None:
        inbox.operation = Operation(kind=Operation.Kind.INBOX, plan={"read": store_id})
        add_operations(change, [inbox.operation])
    elif inbox.operation.state in UNFINISHED:
        # The read that is under way may have listed the store already, so another follows it.
        inbox.next_read_at = change.now
    else:
        resume(change, inbox.operation)
    inbox.save()


def read_now(actor: Actor, *, store_id: str) -> None:
    store, _ = find(actor, inbox_stores(), store_id, Right.OPERATE)
    with scope_change(actor, store.scope_id, Right.OPERATE) as change:
        require_open(change)
        if not Inbox.objects.filter(store=store, paused_at=None).update(idle_reads=0):
            raise Refusal("This inbox is paused. Resume it first.")
        change.log("inbox.read_requested", store.id)
        queue_read(change, store.id)


def pause_inbox(actor: Actor, *, store_id: str, paused: bool) -> None:
    """What is written meanwhile is read once it is resumed."""
    store, _ = find(actor, inbox_stores(), store_id, Right.OPERATE)
    with scope_change(actor, store.scope_id, Right.OPERATE) as change:
        if change.scope.dreams.filter(output=store, status__in=DREAMING).exists():
            raise Refusal("A dream is still writing this store. It is read when the dream ends.")
        set_paused(change, store.id, paused)


def set_paused(change: Change, store_id: str, paused: bool) -> None:
    inbox = Inbox.objects.filter(store=store_id, paused_at__isnull=paused)
    if inbox.update(paused_at=change.now if paused else None, idle_reads=0):
        change.log("inbox.paused" if paused else "inbox.resumed", store_id)
        queue_read(change, store_id)


def require_open(change: Change) -> None:
    if change.scope.withdrawn_at or change.scope.erased_at:
        raise Refusal("The scope has been withdrawn.")


def _row(store: Store, version: MemoryVersion) -> InboxVersion:
    return InboxVersion(
        store=store,
        version_id=version.id,
        memory_id=version.memory_id,
        created_at=version.created_at,
        author=version.created_by[:300],
    )


def skip_versions(operation: Operation, store: Store, versions: Sequence[MemoryVersion]) -> None:
    rows = [_row(store, version) for version in versions]
    for row in rows:
        row.skipped = row.finished = True
    with leased_change(operation):
        InboxVersion.objects.bulk_create(rows, ignore_conflicts=True)


def take_claims(
    operation: Operation,
    store: Store,
    version: MemoryVersion,
    claims: Sequence[str],
    *,
    added: int,
    unusable_lines: Sequence[int],
    last: bool,
) -> bool:
    """Commits some of a version's claims. Safe to repeat. False if reading has been stopped."""
    secret = keys().secret("fingerprint")
    marks = {claim: fingerprint(secret, store.scope_id, claim) for claim in claims}
    with leased_change(operation) as change:
        if change.scope.withdrawn_at or Inbox.objects.get(store=store).paused_at:
            return False
        row = store.read_versions.filter(version_id=version.id).first() or _row(store, version)
        # These were proposed once, whatever a person has made of their words since.
        origins = Origin.objects.filter(fingerprint__in=marks.values())
        known = set(origins.values_list("fingerprint", flat=True))
        kind = Kind.PREFERENCE if change.scope.personal else Kind.FACT
        drafts = [Draft(claim, kind, "") for claim in claims if marks[claim] not in known]
        results = unsourced_proposals(change, drafts, proposed_by=store.id) if drafts else []
        made = [each for each in results if isinstance(each, Proposal)]
        row.added, row.unusable_lines, row.finished = added, [*unusable_lines] or None, last
        row.proposed += len(made)
        row.save()
        Origin.objects.bulk_create(
            Origin(proposal=each, version=row, fingerprint=each.fingerprint) for each in made
        )
        if last:
            change.log(
                "inbox.version_read",
                store.id,
                version=version.id,
                author=row.author,
                proposed=row.proposed,
                unusable=len(unusable_lines),
            )
    return True


def finish_read(
    operation: Operation, store: Store, *, watermark: datetime | None, idle: bool
) -> None:
    """With no watermark, the read was stopped before its end."""
    with leased_change(operation) as change:
        inbox = Inbox.objects.get(store=store)
        asked_again = inbox.next_read_at is not None
        if watermark:
            inbox.watermark, inbox.read_at = watermark, change.now
        inbox.idle_reads = min(inbox.idle_reads + 1, 10) if idle else 0
        if not inbox.paused_at:
            inbox.next_read_at = change.now + min(SHORTEST_WAIT * 2**inbox.idle_reads, LONGEST_WAIT)
        inbox.save()
        finish(change, [operation])
        if asked_again:
            queue_read(change, store.id)


def close_inbox(operation: Operation, store: Store) -> None:
    """Its store has been deleted."""
    with leased_change(operation) as change:
        note_state(store, "closed_at", change.now)
        if note_state(store, "deleted_at", change.now):
            change.log("store.closed", store.id, deleted=True)
        Inbox.objects.filter(store=store).update(next_read_at=None)
        finish(change, [operation])
