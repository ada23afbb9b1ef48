from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.models import Operation

if TYPE_CHECKING:
    pass


def reconcile(operation: Operation) -> Later | Stop | None:
    raise NotImplementedError
