from typing import ClassVar, Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewhub.models.fields import IdField, NewId


class Person(AbstractBaseUser):
    """Deactivated, never deleted: approvals and journal entries name this ID."""

    id = IdField(primary_key=True, default=NewId("usr", ordered=False))
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=100)
    is_active = models.BooleanField(default=True)
    is_admin = models.BooleanField(default=False)
    is_auditor = models.BooleanField(default=False)
    # Invited as a customer and never as a colleague: they see one plain page, and no tools.
    is_customer = models.BooleanField(default=False)
    # IDs of those who held the link that made this account, and so could be behind it: the
    # inviter, then whoever vouched for them. Empty once it is confirmed to be its named person's.
    vouched_by = models.JSONField(default=list)
    # Raising it ends every browser session.
    session_generation = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name

    @property
    def possible_holders(self) -> set[str]:
        return {self.id, *self.vouched_by}

    def get_session_auth_hash(self) -> str:
        """Django ends a session at its next request once this has changed."""
        basis = f"{self.password} {self.session_generation} {settings.PASSWORDS}"
        return salted_hmac("reviewhub.session", basis, algorithm="sha256").hexdigest()


class Identity(models.Model):
    """Who a person is at the single sign-on provider. An address never stands in for this."""

    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="+")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")
        ]


class Link(models.Model):
    """A one-time link. Only the hash of its token is kept."""

    class Purpose(models.TextChoices):
        FIRST_ACCOUNT = "first_account"
        INVITATION = "invitation"
        CUSTOMER = "customer"
        SIGN_IN = "sign_in"
        KEY_ROTATION = "key_rotation"

    id = IdField(primary_key=True, default=NewId("lnk"))
    token_hash = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=20, choices=Purpose)
    email = models.EmailField(blank=True)
    scope = models.ForeignKey("Scope", models.PROTECT, null=True, related_name="invitations")
    # Scope roles with a scope; site roles without one.
    roles = models.JSONField(default=list)
    roles_end_at = models.DateTimeField(null=True)
    # Who issued it: a person, a token, the command line or, for a mailed one, the system.
    inviter_id = IdField(blank=True, default="")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    @property
    def is_invitation(self) -> bool:
        return self.purpose in (self.Purpose.INVITATION, self.Purpose.CUSTOMER)

    @property
    def landing(self) -> str:
        return f"/memory/{self.scope_id}/" if self.purpose == self.Purpose.CUSTOMER else "/"
