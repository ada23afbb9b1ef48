"""The one change that the journal allows: blanking details, on behalf of an erasure."""

from django.db.models import QuerySet

from reviewhub.actions.change import Change
from reviewhub.models import Entry
from reviewhub.models.erasures import Erasure

INDEXES_PER_ENTRY = 1_000
# Who held which right and key must stay provable, and these never quote a claim.
NEVER_BLANKED = ("member", "policy", "permission", "account", "passkey", "key", "token")


def tally(erasure: Erasure, what: str, number: int) -> None:
    if number:
        erasure.counts[what] = erasure.counts.get(what, 0) + number


def blankable(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    filled = entries.filter(detail__isnull=False).exclude(detail=b"{}")
    return filled.exclude(action__regex=rf"^({'|'.join(NEVER_BLANKED)})\.")


def blank(change: Change, erasure: Erasure, entries: QuerySet[Entry]) -> int:
    indexes = sorted(blankable(entries).values_list("index", flat=True))
    for first in range(0, len(indexes), INDEXES_PER_ENTRY):
        chunk = indexes[first : first + INDEXES_PER_ENTRY]
        Entry.objects.filter(index__in=chunk).update(detail=None, salt=None)
        change.log("erasure.blanked", erasure.id, related=[str(each) for each in chunk])
    tally(erasure, "Journal details blanked", len(indexes))
    return len(indexes)
