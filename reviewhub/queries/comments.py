from django.db.models import QuerySet

from reviewhub.models.comments import Comment


def comments_on(record_id: str) -> QuerySet[Comment]:
    return Comment.objects.filter(proposal__record_key=record_id).order_by("id")
