"""What an erasure deletes from the database and the file store, a chunk at a time."""

from collections.abc import Sequence

from django.db.models import CASCADE, Q, QuerySet

from reviewhub.actions.blanking import blank, blankable, tally
from reviewhub.actions.change import CHUNK, Change
from reviewhub.actions.erasures import tombstone
from reviewhub.actions.imports import discard
from reviewhub.actions.joints import erase_joints
from reviewhub.formats.entry import Header
from reviewhub.models import (
    AnswerCheck,
    Approval,
    Chunk,
    DeliveryItem,
    Entry,
    Hold,
    Operation,
    Proposal,
    Receipt,
    Record,
    Revision,
    Send,
    Source,
    SourceRevision,
)
from reviewhub.models.erasures import Erasure
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.installation import files, source_folder
from reviewhub.queries.removal import proposals_of

_BLANK_SEND = {"prompt": "", "message": b"", "message_sha256": "", "answer": "", "tool_events": []}


def purge_sends(change: Change, erasure: Erasure, sends: Sequence[Send]) -> None:
    """The rows stay, so that other records of these messages keep their chain."""
    ids = [send.id for send in sends]
    erase_joints(change, ids)
    rows = Send.objects.filter(id__in=ids)
    rows.exclude(problem="").update(problem="The reason was erased with the message.")
    rows.update(erased_at=change.now, **_BLANK_SEND)
    for relation in Send._meta.related_objects:
        if relation.on_delete is CASCADE:
            children = relation.field.model._default_manager
            children.filter(**{f"{relation.field.name}__in": ids}).delete()
    purge_holds(change, erasure, Hold.objects.filter(operation__send__in=ids))
    blank(change, erasure, Entry.objects.filter(subject_id__in=ids))
    for send in sends:
        change.log("send.erased", send.id, related=[send.delivery_id, erasure.id])
    tally(erasure, "Sessions deleted", sum(bool(send.session_id) for send in sends))
    tally(erasure, "Questions, messages and answers deleted", len(sends))


def purge_holds(change: Change, erasure: Erasure, holds: QuerySet[Hold]) -> None:
    # An open hold on work that is still wanted is the only way to resume that work.
    ids = list(
        holds.exclude(cleared_at=None, operation__state=Operation.State.HELD).values_list(
            "id", flat=True
        )
    )
    blank(change, erasure, Entry.objects.filter(subject_id__in=ids))
    Hold.objects.filter(id__in=ids).delete()
    tally(erasure, "Holds deleted", len(ids))


def purge_items(change: Change, erasure: Erasure, ids: Sequence[str]) -> None:
    """Leaves each record's row as a tombstone, and nothing else."""
    cites = dict(proposals_of(ids).values_list("id", "source_revision"))
    revisions = list(Revision.objects.filter(proposal__in=cites).values_list("id", flat=True))
    approvals = list(Approval.objects.filter(revision__in=revisions).values_list("id", flat=True))
    erasure.cited = sorted({*erasure.cited, *filter(None, cites.values())})

    runs = DeliveryItem.objects.filter(revision__in=revisions).values("delivery")
    for holds in (Q(revision__in=revisions), Q(target_id__in=ids), Q(operation__delivery__in=runs)):
        purge_holds(change, erasure, Hold.objects.filter(holds))
    blank(change, erasure, Entry.objects.filter(record_id__in=ids))
    blank(change, erasure, Entry.objects.filter(subject_id__in=[*cites, *revisions, *approvals]))

    Record.objects.filter(id__in=ids).update(head=None, store=None, memory_id="")
    Operation.objects.filter(revision__in=revisions).update(revision=None)
    # Each points at a revision that is deleted with it, and would protect that one.
    Proposal.objects.filter(id__in=cites).update(replaces=None)
    Revision.objects.filter(id__in=revisions).update(replaces=None)
    AnswerCheck.objects.filter(revision__in=revisions).delete()
    DeliveryItem.objects.filter(revision__in=revisions).delete()
    receipts, _ = Receipt.objects.filter(revision__in=revisions).delete()
    Approval.objects.filter(id__in=approvals).delete()
    Revision.objects.filter(id__in=revisions).delete()
    Proposal.objects.filter(id__in=cites).delete()
    tally(erasure, "Proposals deleted", len(cites))
    tally(erasure, "Revisions deleted", len(revisions))
    tally(erasure, "Approvals deleted", len(approvals))
    tally(erasure, "Retrieval receipts deleted", receipts)


def purge_imports(change: Change, erasure: Erasure) -> None:
    """All that the scope still keeps: a file may hold the text in any encoding or wording."""
    kept = list(change.scope.imports.exclude(kept_until=None))
    for upload in kept:
        discard(change, upload)
    tally(erasure, "Import files and their reports deleted", len(kept))


def sources_of(erasure: Erasure) -> QuerySet[Source]:
    if erasure.kind == Erasure.Kind.SCOPE:
        return Source.objects.filter(scope=erasure.scope_id)
    cited = SourceRevision.objects.filter(id__in=erasure.cited).values("source")
    return Source.objects.filter(Q(id__in=cited) | Q(id=erasure.target_id))


def purge_source(change: Change, erasure: Erasure, source: Source) -> None:
    """All of it unless it is in use. Otherwise only old revisions that the erased alone cited."""
    held = change.scope.legal_holds.filter(target_id__in=[source.id, source.scope_id]).exists()
    entries = Entry.objects.filter(subject_id=source.id)
    # The end of a record's retention is nobody's decision to destroy a live document.
    unchosen = erasure.requested_by == SYSTEM.id and not (
        source.withdrawn_at or change.scope.withdrawn_at or source.is_statement
    )
    if held and not source.erased_at:
        erasure.shared_sources.append(source.id)
    elif unchosen or Proposal.objects.filter(source_revision__source=source).exists():
        erasure.shared_sources.append(source.id)
        old = source.revisions.filter(
            id__in=erasure.cited, number__lt=source.head_number, proposals=None
        )
        gone = set(old.values_list("id", flat=True))
        about = [
            index
            for index, header in blankable(entries).values_list("index", "header")
            if gone.intersection(Header.decode(header).related)
        ]
        blank(change, erasure, Entry.objects.filter(index__in=about))
        _purge_source_revisions(change, erasure, source, old)
    else:
        tombstone(change, erasure, Source, source.id)
        Source.objects.filter(id=source.id).update(
            title=f"Erased {source.id}", heartbeat_every=None, heartbeat_due_at=None
        )
        blank(change, erasure, entries)
        purge_holds(change, erasure, Hold.objects.filter(target_id=source.id))
        _purge_source_revisions(change, erasure, source, source.revisions.all())
        files().remove_folder(source_folder(source.id))
        erasure.erased_sources.append(source.id)


def _purge_source_revisions(
    change: Change, erasure: Erasure, source: Source, revisions: QuerySet[SourceRevision]
) -> None:
    hashes = dict(revisions.values_list("id", "sha256"))
    blank(change, erasure, Entry.objects.filter(subject_id__in=hashes))
    Chunk.objects.filter(revision__in=hashes).delete()
    SourceRevision.objects.filter(id__in=hashes).delete()
    # Two revisions with the same bytes share one file.
    for sha256 in set(hashes.values()).difference(
        source.revisions.values_list("sha256", flat=True)
    ):
        files().remove(source_folder(source.id), sha256)
    tally(erasure, "Source revisions deleted", len(hashes))


def purge_rest_of_scope(change: Change, erasure: Erasure) -> bool:
    """The next chunk of what belongs to no record or source. False once nothing is left."""
    purge_holds(change, erasure, Hold.objects.filter(scope=change.scope))
    entries = Entry.objects.filter(scope_id=change.scope_id, index__gt=int(erasure.cursor or -1))
    chunk = list(entries.order_by("index").values_list("index", flat=True)[: 5 * CHUNK])
    blank(change, erasure, Entry.objects.filter(index__in=chunk))
    erasure.cursor = str(chunk[-1]) if chunk else ""
    return len(chunk) == 5 * CHUNK
