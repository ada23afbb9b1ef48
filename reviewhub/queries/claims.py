"""What became of a claim that a scope has seen before."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from django.db.models import QuerySet

from reviewhub.models import Proposal, Record
from reviewhub.models.erasures import ErasedFingerprint
from reviewhub.queries.compiled import compiled


class Past(Enum):
    """Where several apply, the first decides. Each value ends the sentence "This claim …"."""

    ERASED = "was erased, and cannot be proposed again"
    OPEN = "is already waiting for review"
    LIVE = "was approved before"
    WITHDRAWN = "was withdrawn. Only an owner can bring it back"
    REJECTED = "was rejected before"
    SUPERSEDED = "was superseded or retired"
    REPLACED = "was replaced by a newer revision of its record"
    CLOSED = "was proposed before, and closed without a decision"


# Nobody decided against such a claim as such, so a source that states it anew may propose it.
LAPSED = (Past.SUPERSEDED, Past.REPLACED, Past.CLOSED)
_RANK = {past: rank for rank, past in enumerate(Past)}


@dataclass(frozen=True)
class History:
    past: Past
    # None once erased.
    proposal: Proposal | None


def histories(
    scope_id: str, fingerprints: Collection[str], *, stage: str = "", ignoring: str = ""
) -> dict[str, History]:
    """By fingerprint. Leaves out other stages' open proposals, and the record `ignoring`."""
    proposals = _holding(fingerprints, ignoring)
    records = Record.objects.select_related("head").defer("head__content")
    by_id = records.in_bulk({each.record_key for each in proposals})
    found: dict[str, History] = {}
    for proposal in proposals:
        cited = proposal.source_revision
        if proposal.is_open and cited and not cited.number and proposal.stage != stage:
            continue
        past = _past(proposal, by_id.get(proposal.record_key))
        known = found.get(proposal.fingerprint)
        if known is None or _RANK[past] < _RANK[known.past]:
            found[proposal.fingerprint] = History(past, proposal)
    for fingerprint in _erased(scope_id, fingerprints):
        # A record that still holds the claim is not the one that was erased.
        if fingerprint not in found or found[fingerprint].past != Past.LIVE:
            found[fingerprint] = History(Past.ERASED, None)
    return found


@compiled
def _holding(fingerprints: Collection[str], ignoring: str) -> QuerySet[Proposal]:
    rows = Proposal.objects.filter(fingerprint__in=fingerprints).exclude(record_key=ignoring)
    return rows.select_related("source_revision__source").order_by("-id")


@compiled
def _erased(scope_id: str, fingerprints: Collection[str]) -> QuerySet[ErasedFingerprint, str]:
    erased = ErasedFingerprint.objects.filter(scope_id=scope_id, fingerprint__in=fingerprints)
    return erased.values_list("fingerprint", flat=True)


def _past(proposal: Proposal, record: Record | None) -> Past:
    if proposal.is_open:
        return Past.OPEN
    if proposal.state == Proposal.State.REJECTED:
        return Past.REJECTED
    if proposal.state == Proposal.State.CLOSED or record is None:
        return Past.CLOSED
    if record.withdrawn_at or proposal.cited.source.withdrawn_at:
        return Past.WITHDRAWN
    if record.superseded_by_id or (record.head and record.head.status == "superseded"):
        return Past.SUPERSEDED
    return Past.LIVE if record.head and record.head.proposal_id == proposal.id else Past.REPLACED
