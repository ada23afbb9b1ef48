"""Hands a moved scope's records to the usual write and read-back, a chunk at a time."""

from datetime import timedelta
from typing import TYPE_CHECKING

from reviewhub.actions.moves import move_next_records
from reviewhub.actions.operations import UNFINISHED, Later
from reviewhub.models import Operation

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def move(provider: "Provider", operation: Operation) -> Later | None:
    if operation.scope.operations.filter(
        kind=Operation.Kind.PROVISION, state__in=UNFINISHED
    ).exists():
        return Later("Waiting for the new workspace to be set up.", timedelta(seconds=1))
    # Each chunk is a task of its own, so that other scopes' work gets its turn.
    return Later("Moving the records.", timedelta(0)) if move_next_records(operation) else None
