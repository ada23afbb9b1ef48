from django.db import models

from reviewhub.models.fields import IdField, NewId
from reviewhub.models.people import Person
from reviewhub.models.scopes import Consumer, Scope


class TokenRight(models.TextChoices):
    READ = "read", "Read status: IDs, states, holds and the feed, but no claim or source text"
    PROPOSE = "propose", "Propose claims"
    PUSH = "push", "Also push sources, which then count as evidence. For CI, not for an agent"
    PULL = "pull", "Search and fetch reviewed records, as one named consumer"
    DELIVER = "deliver", "Start work sessions"
    WITHDRAW = "withdraw", "Withdraw on the owner's behalf"
    CREATE_SCOPES = "create_scopes", "Create scopes from this one as a template, and act in those"


class ApiToken(models.Model):
    """Only the hash of its secret is kept. Revoked, never deleted: the journal names its ID."""

    id = IdField(primary_key=True, default=NewId("tok"))
    secret_hash = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=100)
    rights = models.JSONField(default=list)
    # None for a token made on the command line.
    made_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="tokens")
    made_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    paused_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)


class Grant(models.Model):
    """A scope in which a token acts, or its template."""

    token = models.ForeignKey(ApiToken, models.PROTECT, related_name="grants", db_index=False)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="grants")
    # Who it pulls as in this scope.
    consumer = models.ForeignKey(Consumer, models.PROTECT, null=True, related_name="+")
    # The token created the scope, so it needs its maker to be an admin instead of a member.
    created_scope = models.BooleanField(default=False)
    # The token copies this scope's set-up to those it creates, and can do nothing in it.
    is_template = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["token", "scope"], name="one_grant_per_scope")
        ]


class IdempotencyKey(models.Model):
    """Remembers what a request made by its ID alone, so erasure has nothing to remove here."""

    token = models.ForeignKey(ApiToken, models.PROTECT, related_name="+", db_index=False)
    # Both are keyed by the token's secret, which the server does not keep.
    key_mac = models.CharField(max_length=64)
    request_mac = models.CharField(max_length=64)
    begun_at = models.DateTimeField(db_index=True)
    # IDs, numbers and fixed words. None while the request runs.
    reply = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["token", "key_mac"], name="one_request_per_key")
        ]
