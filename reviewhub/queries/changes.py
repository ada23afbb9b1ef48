"""What a source's revision changed, and what is left to decide about it."""

from dataclasses import dataclass

from django.db.models import Count, F, Q, QuerySet

from reviewhub.models import Proposal, Revision, SourceRevision
from reviewhub.queries.sources import Slices, full_text
from reviewhub.text.diff import Hunk, Piece, source_diff, word_diff

MAX_DIFF_CHARS = 2_000_000
MAX_HUNKS = 200


def stopped_by(revision: SourceRevision) -> QuerySet[Revision]:
    """The heads of the source's records that cite another of its revisions."""
    others = SourceRevision.objects.filter(source=revision.source_id).exclude(id=revision.id)
    return Revision.objects.filter(
        source_revision__in=others,
        record__head=F("id"),
        record__withdrawn_at=None,
        record__erased_at=None,
        record__superseded_by=None,
        source_revision__source__withdrawn_at=None,
        scope__withdrawn_at=None,
    ).exclude(status="superseded")


def _aimed_at(revision: SourceRevision) -> QuerySet[Proposal]:
    return Proposal.objects.filter(source_revision=revision, replaces__isnull=False)


def unreconciled(revision: SourceRevision) -> QuerySet[Revision]:
    answered = _aimed_at(revision).exclude(state=Proposal.State.CLOSED)
    return stopped_by(revision).exclude(id__in=answered.values("replaces"))


def left_behind(revision: SourceRevision) -> QuerySet[Revision]:
    """Stopped, with no open proposal that would start it again."""
    waiting = _aimed_at(revision).filter(decided_at=None)
    return stopped_by(revision).exclude(id__in=waiting.values("replaces"))


@dataclass(frozen=True)
class Progress:
    """The first four count proposals that still lack a signature."""

    changed: int
    new: int
    gone: int
    unchanged: int
    signed: int
    decided: int

    @property
    def to_review(self) -> int:
        return self.changed + self.new + self.gone + self.unchanged


def progress_of(revision: SourceRevision) -> Progress:
    unsigned = Q(decided_at=None, signed_at=None)
    counts = revision.proposals.exclude(state=Proposal.State.CLOSED).aggregate(
        changed=Count("id", filter=unsigned & Q(purpose=Proposal.Purpose.UPDATE)),
        new=Count("id", filter=unsigned & Q(purpose=Proposal.Purpose.NEW)),
        gone=Count("id", filter=unsigned & Q(purpose=Proposal.Purpose.RETIREMENT)),
        unchanged=Count("id", filter=unsigned & Q(purpose=Proposal.Purpose.RENEWAL)),
        signed=Count("signed_at", filter=Q(decided_at=None)),
        decided=Count("decided_at"),
    )
    return Progress(**counts)


@dataclass(frozen=True)
class SourceDiff:
    old: SourceRevision
    new: SourceRevision
    hunks: list[Hunk]
    omitted: int = 0
    too_long: bool = False


def diff_of(old: SourceRevision, new: SourceRevision, about: Proposal | None = None) -> SourceDiff:
    """With `about`, only the changes at that proposal's passage, or else the last before it."""
    if max(old.length, new.length) > MAX_DIFF_CHARS:
        return SourceDiff(old, new, [], too_long=True)
    text = full_text(new.id)
    every = hunks = source_diff(full_text(old.id), text)
    if about and about.replaces and about.quote_start is not None:
        first = text.count("\n", 0, about.quote_start) + 1
        before = [each for each in every if each.line <= first + about.quote.count("\n")]
        at = [each for each in before if each.line + _side(each, "removed").count("\n") > first]
        hunks = at or before[-1:] or every
    elif about and about.replaces:
        line = about.replaces.proposal.quote.partition("\n")[0]
        hunks = [each for each in every if line in _side(each, "added")] or every
    return SourceDiff(old, new, hunks[:MAX_HUNKS], len(every) - len(hunks[:MAX_HUNKS]))


def _side(hunk: Hunk, without: str) -> str:
    return "".join(piece.text for piece in hunk.pieces if piece.op != without)


@dataclass(frozen=True)
class Update:
    """How a proposal differs from the live record: only the fields that do."""

    fields: list[tuple[str, list[Piece]]]
    source: SourceDiff | None


def update_of(proposal: Proposal, live: Revision) -> Update:
    base = live.proposal
    pairs = {
        "Claim": (base.claim, proposal.claim),
        "Kind": (base.get_kind_display(), proposal.get_kind_display()),
        "Status": (live.status, proposal.record_status),
    }
    if proposal.purpose != Proposal.Purpose.RETIREMENT:
        pairs["Quote"] = (base.quote, proposal.quote)
        pairs["Headings"] = (_headings(base), _headings(proposal))
    old, new = live.source_revision, proposal.cited
    return Update(
        [(name, word_diff(*pair)) for name, pair in pairs.items() if pair[0] != pair[1]],
        diff_of(old, new, proposal)
        if old.id != new.id and old.source_id == new.source_id
        else None,
    )


def _headings(proposal: Proposal) -> str:
    if proposal.quote_start is None:
        return ""
    place = (proposal.source_revision_id, proposal.quote_start)
    return " › ".join(Slices([(*place, proposal.quote_start)]).headings(*place))
