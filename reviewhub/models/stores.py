from django.db import models

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.records import Revision
from reviewhub.models.scopes import Store


class StoreState(models.Model):
    """What has been learned about a store since it was registered."""

    store = models.OneToOneField(Store, models.CASCADE, primary_key=True, related_name="state")
    # A full store takes no new record. A closed one is archived or going, so its records leave.
    full_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)
    # By the provider's clock: every earlier version has been judged and kept.
    watermark = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)


class KeptVersion(models.Model):
    """A version of a reviewed store, kept after the provider has forgotten it."""

    id = IdField(primary_key=True, default=NewId("kpt"))
    store = models.ForeignKey(Store, models.CASCADE, related_name="kept", db_index=False)
    # Erasing the revision erases this row. A row without one has no path, text or hash.
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    version_id = models.CharField(max_length=200)
    memory_id = models.CharField(max_length=200)
    operation = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    created_by = models.TextField(blank=True)
    redacted = models.BooleanField(default=False)
    path = models.TextField(blank=True)
    content = BytesField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["store", "version_id"], name="kept_once")]
        indexes = [models.Index(fields=["store", "memory_id"], name="kept_of_memory")]
