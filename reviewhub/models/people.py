from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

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
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name


class Link(models.Model):
    """A one-time link. Only the hash of its token is kept."""

    class Purpose(models.TextChoices):
        FIRST_ACCOUNT = "first_account"
        INVITATION = "invitation"
        CUSTOMER = "customer"
        SIGN_IN = "sign_in"

    id = IdField(primary_key=True, default=NewId("lnk"))
    token_hash = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=20, choices=Purpose)
    email = models.EmailField(blank=True)
    scope = models.ForeignKey("Scope", models.PROTECT, null=True, related_name="invitations")
    # Scope roles with a scope; site roles without one.
    roles = models.JSONField(default=list)
    roles_end_at = models.DateTimeField(null=True)
    # A person or a token.
    inviter_id = IdField(blank=True, default="")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    @property
    def is_invitation(self) -> bool:
        return self.purpose in (self.Purpose.INVITATION, self.Purpose.CUSTOMER)
