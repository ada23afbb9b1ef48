from reviewhub.actions.operations import Later, Stop
from reviewhub.models import Operation


def run_import(operation: Operation) -> Later | Stop | None:
    raise NotImplementedError
