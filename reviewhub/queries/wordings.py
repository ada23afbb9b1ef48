from collections.abc import Collection

from django.db.models import QuerySet

from reviewhub.models import Proposal
from reviewhub.models.imports import FormerWording
from reviewhub.queries.claims import History, Past, histories
from reviewhub.queries.compiled import compiled


@compiled
def _reworded(fingerprints: list[str]) -> QuerySet[FormerWording, tuple[str, str]]:
    former = FormerWording.objects.filter(fingerprint__in=fingerprints)
    unclosed = former.exclude(proposal__state=Proposal.State.CLOSED)
    return unclosed.values_list("fingerprint", "proposal__fingerprint")


def histories_through_edits(
    scope_id: str, fingerprints: Collection[str], *, stage: str = ""
) -> dict[str, History]:
    """As `histories`, but a claim that someone reworded has the history of its new wording."""
    known = histories(scope_id, fingerprints, stage=stage)
    unknown = [
        each for each in fingerprints if each not in known or known[each].past == Past.CLOSED
    ]
    if now := dict(_reworded(unknown)):
        later = histories(scope_id, set(now.values()), stage=stage)
        known |= {old: later[new] for old, new in now.items() if new in later}
    return known
