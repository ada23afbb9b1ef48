from typing import ClassVar
from urllib.parse import urlsplit

from django.conf import settings
from django.db import models

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.people import Person


def relying_party_id() -> str:
    """The site that passkeys belong to. Never the request's Host header."""
    return str(urlsplit(settings.PUBLIC_URL).hostname)


class PasskeyManager(models.Manager["Passkey"]):
    def usable(self) -> models.QuerySet["Passkey"]:
        return self.filter(removed_at=None, rp_id=relying_party_id())


class Passkey(models.Model):
    """Outlives allauth's row, which a person can delete, because their approvals still name it."""

    id = IdField(primary_key=True, default=NewId("psk"))
    person = models.ForeignKey(Person, models.PROTECT, related_name="passkeys")
    credential_id = BytesField()
    rp_id = models.CharField(max_length=253)
    # As `verify --reviewer-key` takes it.
    key = models.TextField()
    # The installation's signed word that this key is this person's.
    envelope = BytesField()
    enrolled_at = models.DateTimeField()
    removed_at = models.DateTimeField(null=True)

    objects: ClassVar[PasskeyManager] = PasskeyManager()
