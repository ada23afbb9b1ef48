"""Erasing the text that several scopes share."""

from collections.abc import Collection

from reviewhub.actions.change import Change
from reviewhub.models import Send
from reviewhub.models.deliveries import Joint


def erase_joints(change: Change, send_ids: Collection[str]) -> None:
    """Their sessions are deleted by now. The other scopes keep their own parts."""
    live = Send.objects.filter(id__in=send_ids, abandoned_at=None, delivery__joint__isnull=False)
    ids = list(live.values_list("delivery__joint", flat=True))
    Joint.objects.filter(id__in=ids).update(
        task="", message=b"", salt=b"", answer="", tool_events=[], erased_at=change.now
    )
    marked = Send.objects.filter(delivery__joint__in=ids, marked_at__isnull=False)
    marked.filter(ended_at=None).update(ended_at=change.now)
