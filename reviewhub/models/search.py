"""What is derived from claims and sources to flag and find them. It is deleted with them."""

from django.db import models

from reviewhub.models.fields import IdField
from reviewhub.models.proposals import Proposal
from reviewhub.models.sources import SourceRevision


class ProposalFlag(models.Model):
    """Its sentence may quote this proposal, and never another."""

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="flags")
    code = models.CharField(max_length=20)
    sentence = models.TextField()


class ClaimKey(models.Model):
    """A keyed hash of the scope and one of a claim's `neighbour_keys`."""

    id = models.BigAutoField(primary_key=True)
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="+")
    digest = models.BigIntegerField()
    # Looked up apart, so that no flood of proposals can hide a record.
    signed = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["digest", "signed", "id"], name="claims_by_key")]


class BothHold(models.Model):
    """A reviewer's word that two claims do not contradict. It lasts while both are unchanged."""

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="+")
    other = models.ForeignKey(Proposal, models.CASCADE, related_name="+")


class SearchEntry(models.Model):
    """A proposal, or a passage of a source's head. The full-text index is built on `terms`.

    On SQLite triggers feed that index: a migration that rebuilds this table must restore them.
    """

    id = models.BigAutoField(primary_key=True)
    scope_id = IdField()
    proposal = models.ForeignKey(Proposal, models.CASCADE, null=True, related_name="+")
    source_revision = models.ForeignKey(SourceRevision, models.CASCADE, null=True, related_name="+")
    start = models.PositiveIntegerField(null=True)
    end = models.PositiveIntegerField(null=True)
    terms = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["scope_id", "id"], name="search_entries_of_scope")]
