from typing import Any

from django import template
from django.db.models import QuerySet

from reviewhub.queries.comments import comments_on
from reviewhub.queries.compiled import compiled

register = template.Library()


@register.simple_tag
def thread_of(record_id: str) -> list[object]:
    """The page that includes the thread has already checked that its reader may see the record."""
    return _thread(record_id)


@compiled
def _thread(record_id: str) -> QuerySet[Any, Any]:
    return comments_on(record_id).values("id", "text", "written_at", "author_id", "author__name")
