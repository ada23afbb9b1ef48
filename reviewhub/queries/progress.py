"""How far a scope has come on the way from a first source to a verified chain."""

from dataclasses import dataclass

from reviewhub.models import AnswerCheck, Scope


@dataclass(frozen=True)
class Progress:
    has_source: bool
    has_proposal: bool
    has_record: bool
    has_run: bool
    has_check: bool


def progress_of(scope: Scope) -> Progress:
    return Progress(
        scope.sources.exists(),
        scope.proposals.exists(),
        scope.revisions.exists(),
        scope.deliveries.exists(),
        AnswerCheck.objects.filter(send__scope=scope).exists(),
    )
