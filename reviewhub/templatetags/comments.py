from django import template

from reviewhub.queries.comments import comments_on

register = template.Library()


@register.simple_tag
def thread_of(record_id: str) -> list[object]:
    """The page that includes the thread has already checked that its reader may see the record."""
    fields = ("id", "text", "written_at", "author_id", "author__name")
    return list(comments_on(record_id).values(*fields))
