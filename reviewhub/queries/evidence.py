"""The journal entries and files of a bundle.

The journal never changes below a checkpoint, and the rows that it names change only by erasure. So
reading what the entries name gives a consistent view without holding a transaction open.
"""

from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Q

from reviewhub.formats import bundle
from reviewhub.formats.bundle import JournalLine
from reviewhub.formats.canonical import dump_object, load_object, to_object
from reviewhub.formats.verifier.history import EVIDENCE
from reviewhub.models import Approval, Entry, Permission, Proposal, Send, SourceRevision
from reviewhub.models.scopes import Extension
from reviewhub.queries.batches import batched
from reviewhub.queries.installation import files, source_folder
from reviewhub.queries.proofs import inclusion_proofs
from reviewhub.storage.files import Damaged, Missing


def _selections(scope_id: str, record_id: str | None) -> list[Q]:
    """Each is answered from one index."""
    if record_id is None:
        return [Q(scope_id=scope_id)]
    approvals = Approval.objects.filter(revision__record=record_id)
    subjects = [
        approvals.values("permission"),
        Extension.objects.filter(scope=scope_id).values("id"),
        Proposal.objects.filter(record_key=record_id).values("source_revision__source"),
        Send.objects.filter(delivery__items__revision__record=record_id).values("id"),
    ]
    return [
        Q(record_id=record_id),
        Q(action__in=["erasure.blanked", "scope.withdrawn"]),
        *(Q(subject_id__in=each) for each in subjects),
    ]


class Evidence:
    """Read `journal` to its end first: it finds out which `files` there are."""

    def __init__(self, scope_id: str, record_id: str | None, size: int) -> None:
        self._size = size
        columns = ("index", "action", "scope_id")
        self._indexes = sorted(
            {
                index
                for selection in _selections(scope_id, record_id)
                for index, action, scope in Entry.objects.filter(selection)
                .values_list(*columns)
                .iterator()
                if index < size and action in EVIDENCE and scope == scope_id
            }
        )
        self._approvals: list[str] = []
        self._extensions: list[str] = []
        self._with_passkey: set[str] = set()

    def journal(self) -> Iterator[bytes]:
        for indexes in batched(self._indexes):
            proofs = inclusion_proofs(indexes, self._size)
            entries = Entry.objects.filter(index__in=indexes).order_by("index")
            rows = entries.values_list("index", "action", "subject_id", "header", "detail", "salt")
            # In small pieces, because a detail can hold a whole message.
            for index, action, subject_id, header, detail, salt in rows.iterator(chunk_size=50):
                text = None if detail is None else bytes(detail)
                self._note(action, subject_id, text)
                line = JournalLine(
                    header.decode(errors="replace"),
                    None if text is None else text.decode(errors="replace"),
                    None if salt is None else salt.hex(),
                    tuple(each.hex() for each in proofs[index]),
                )
                yield dump_object(to_object(line)) + b"\n"

    def _note(self, action: str, subject_id: str, detail: bytes | None) -> None:
        if detail is None:
            return
        if action == "approval.signed":
            self._approvals.append(subject_id)
        if action == "permission.extended":
            self._extensions.append(subject_id)
        # A detail that is not JSON is for the verifier to name.
        with suppress(ValueError):
            if action.startswith("approval.") and load_object(detail).get("assertion_sha256"):
                self._with_passkey.add(subject_id)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """As they are stored: what is damaged or missing is for the verifier to name."""
        revisions, permissions, sources = set(), set(), set()
        for ids in batched(self._approvals):
            for approval in Approval.objects.filter(id__in=ids).select_related("revision"):
                revision = approval.revision
                yield bundle.approval_file(approval.id), approval.envelope
                if approval.id in self._with_passkey:
                    yield bundle.assertion_file(approval.id), approval.assertion
                if revision.id not in revisions:
                    yield bundle.record_file(revision.record_id, revision.id), revision.content
                revisions.add(revision.id)
                permissions.add(approval.permission_id)
                sources.add(revision.source_revision_id)
        for model, wanted in ((Permission, sorted(permissions)), (Extension, self._extensions)):
            for ids in batched(wanted):
                for key, envelope in model.objects.filter(id__in=ids).values_list("id", "envelope"):
                    yield bundle.permission_file(key), envelope
        for ids in batched(sorted(sources)):
            for source in SourceRevision.objects.filter(id__in=ids):
                try:
                    data = files().read(source_folder(source.source_id), source.sha256)
                except Damaged as damaged:
                    data = damaged.found
                except Missing:
                    continue
                yield bundle.source_file(source.id), data
