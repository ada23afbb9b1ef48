from django.db import models

from reviewhub.models.fields import IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.proposals import Proposal
from reviewhub.models.scopes import Scope


class Comment(models.Model):
    """Shown with every proposal of its record, and erased with the one it was written beside."""

    id = IdField(primary_key=True, default=NewId("cmt"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+", db_index=False)
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="comments")
    text = models.TextField()
    author = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    written_at = models.DateTimeField()
