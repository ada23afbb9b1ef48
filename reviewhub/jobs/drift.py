from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.models import Operation

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def check_drift(provider: "Provider", operation: Operation) -> Later | Stop | None:
    raise NotImplementedError
