from collections.abc import Collection

from reviewhub.models import Proposal
from reviewhub.models.imports import FormerWording
from reviewhub.queries.claims import History, Past, histories


def histories_through_edits(
    scope_id: str, fingerprints: Collection[str], *, stage: str = ""
) -> dict[str, History]:
    """As `histories`, but a claim that someone reworded has the history of its new wording."""
    known = histories(scope_id, fingerprints, stage=stage)
    unknown = [
        each for each in fingerprints if each not in known or known[each].past == Past.CLOSED
    ]
    former = FormerWording.objects.filter(fingerprint__in=unknown).exclude(
        proposal__state=Proposal.State.CLOSED
    )
    if now := dict(former.values_list("fingerprint", "proposal__fingerprint")):
        later = histories(scope_id, set(now.values()), stage=stage)
        known |= {old: later[new] for old, new in now.items() if new in later}
    return known
