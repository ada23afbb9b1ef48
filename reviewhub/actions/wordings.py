from reviewhub.models import Proposal
from reviewhub.models.imports import FormerWording


def keep_wording(edited: Proposal) -> None:
    """Before an edit is saved, so that the file it came from does not bring it back as new."""
    stored = Proposal.objects.filter(id=edited.id).exclude(fingerprint=edited.fingerprint)
    for fingerprint in stored.values_list("fingerprint", flat=True):
        FormerWording.objects.get_or_create(proposal=edited, fingerprint=fingerprint)
