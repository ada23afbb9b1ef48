"""Which records a delivery takes from one scope."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Sum
from django.db.models.functions import Length

from reviewhub.formats.message import MAX_MESSAGE_BYTES
from reviewhub.models import Revision
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.standing import (
    RETIRED,
    chosen_records,
    head_revisions_of,
    heads_of,
    with_standing,
)

MAX_RECORDS = 1_000


@dataclass(frozen=True)
class Selection:
    """The chosen records, or with none chosen, the set of the scope, source or kind."""

    scope_id: str
    record_ids: Collection[str] = ()
    source_id: str = ""
    kind: str = ""


def members_of(selection: Selection, now: datetime) -> dict[str, str]:
    """Revision ID to record ID. A set keeps its held members, so that the gate names them."""
    members, chosen = head_revisions_of(selection.scope_id), set(selection.record_ids)
    require_few(chosen)
    if chosen:
        members = heads_of(chosen_records(selection.scope_id, chosen).filter(erased_at=None))
    else:
        members = with_standing(members, now).exclude(standing__in=RETIRED)
        if selection.source_id:
            members = members.filter(source_revision__source_id=selection.source_id)
        if selection.kind:
            members = members.filter(kind=selection.kind)
    found = dict(members.values_list("id", "record")[: MAX_RECORDS + 1])
    if chosen and len(found) != len(chosen):
        raise Refusal("One of the chosen records is not an approved record of this scope.")
    return found


def require_few(ids: Collection[str]) -> None:
    if len(ids) > MAX_RECORDS:
        raise Refusal(f"A delivery holds at most {MAX_RECORDS:,} records. Choose fewer.")


def require_one_message(revision_ids: Collection[str]) -> None:
    require_few(revision_ids)
    if not revision_ids:
        raise Refusal("There is no approved record to send.")
    rows = Revision.objects.filter(id__in=list(revision_ids))
    size = rows.aggregate(total=Sum(Length("content")))["total"]
    if size > MAX_MESSAGE_BYTES:
        raise Refusal(
            f"These records are {size:,} bytes; a message holds {MAX_MESSAGE_BYTES:,}. Send fewer."
        )
