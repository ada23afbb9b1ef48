from django.db import models

from reviewhub.models.fields import BytesField, IdField, NewId
from reviewhub.models.operations import Operation
from reviewhub.models.people import Person
from reviewhub.models.proposals import Proposal
from reviewhub.models.scopes import Scope


class Import(models.Model):
    """An uploaded file, from its preview to its result. Discarding it leaves only the counts."""

    class State(models.TextChoices):
        CHECKING = "checking", "Checking"
        PREVIEWED = "previewed", "Not imported yet"
        RUNNING = "running", "Importing"
        DONE = "done", "Imported"
        REFUSED = "refused", "Refused"
        STOPPED = "stopped", "Stopped"

    id = IdField(primary_key=True, default=NewId("imp"))
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="imports")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    operation = models.ForeignKey(Operation, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=20, choices=State, default=State.CHECKING)
    uploaded_at = models.DateTimeField()
    # When the file, the bad rows and `details` are deleted. None once they have been.
    kept_until = models.DateTimeField(null=True, db_index=True)
    # All that comes from the file: its name, the choices, notes, a sample, a refusal.
    details = models.JSONField(default=dict)

    total = models.PositiveIntegerField(default=0)
    # Committed with the rows, so that a restarted worker goes on from here.
    done = models.PositiveIntegerField(default=0)
    counts = models.JSONField(default=dict)

    @property
    def is_busy(self) -> bool:
        return self.state in (self.State.CHECKING, self.State.RUNNING)


class ImportProblem(models.Model):
    id = IdField(primary_key=True, default=NewId("imb"))
    upload = models.ForeignKey(Import, models.CASCADE, related_name="problems", db_index=False)
    line = models.PositiveIntegerField()
    sentence = models.TextField()
    # Its line of the download, as bytes since it may hold a NUL. Empty if no fix would help.
    csv = BytesField(default=b"")

    class Meta:
        indexes = [models.Index(fields=["upload", "id"], name="problems_of_import")]


class FormerWording(models.Model):
    """The fingerprint that a proposal had before an edit."""

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="+")
    fingerprint = models.CharField(max_length=64)

    class Meta:
        indexes = [models.Index(fields=["fingerprint"], name="former_wordings")]
