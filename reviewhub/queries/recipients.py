"""Who received a record, by a delivery of any kind."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet

from reviewhub.models import Consumer, DeliveryItem, Revision, Send
from reviewhub.queries.deliveries import NOT_SENT

LATEST = 10


def sends_of(record_ids: Collection[str]) -> QuerySet[Send]:
    """An abandoned send may date from before its delivery left the record out."""
    return Send.objects.filter(
        Q(delivery__items__left_out=False) | Q(abandoned_at__isnull=False),
        delivery__items__revision__record__in=record_ids,
        marked_at__isnull=False,
    ).exclude(stop_reason=NOT_SENT)


def recipients_of(record_ids: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """By record ID: each consumer, how often it received the record, and when it last did."""
    pairs = sends_of(record_ids).values_list("delivery__items__revision__record", "consumer")
    rows = list(pairs.annotate(Count("id"), Max("marked_at")).order_by("consumer"))
    consumers = Consumer.objects.defer("pinned").in_bulk({row[1] for row in rows})
    found = defaultdict(list)
    for record_id, consumer_id, times, last in rows:
        found[record_id].append({"consumer": consumers[consumer_id], "times": times, "last": last})
    return found


def latest_sends(revisions: Sequence[Revision]) -> QuerySet[Any]:
    """Of one record's revisions, newest first. Each has the `number` of the one that it carried."""
    latest = Q(pk__in=[])
    # The end of each range of the index, however many deliveries there have been.
    for revision, routine in product(revisions[:LATEST], (False, True)):
        items = revision.delivery_items.filter(routine__in=[routine]).order_by("-id")
        latest |= Q(id__in=items.values("id")[:LATEST])
    deliveries = list(DeliveryItem.objects.filter(latest).values_list("delivery", flat=True))
    sends = sends_of([revisions[0].record_id]).filter(delivery__in=deliveries)
    rows = sends.annotate(number=F("delivery__items__revision__number")).order_by("-id")
    return rows.select_related("consumer", "delivery").defer("message", "answer")[:LATEST]
