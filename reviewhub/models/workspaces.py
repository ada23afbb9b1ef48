from django.db import models
from django.db.models import Q

from reviewhub.models.fields import IdField, NewId


class Workspace(models.Model):
    """A provider account. The database holds the name of its key's variable, never the key."""

    id = IdField(primary_key=True, default=NewId("wsp"))
    name = models.CharField(max_length=100, unique=True)
    is_local = models.BooleanField(default=False)
    key_variable = models.CharField(max_length=100, blank=True)
    provider_id = models.CharField(max_length=200, blank=True)
    allowed_models = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_local"], condition=Q(is_local=True), name="one_local_workspace"
            )
        ]
