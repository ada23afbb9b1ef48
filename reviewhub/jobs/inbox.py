"""The three jobs of an inbox operation."""

from reviewhub.actions.operations import Later, Stop
from reviewhub.jobs.dreams import run_dream
from reviewhub.jobs.inbox_reads import read_inbox
from reviewhub.jobs.inbox_sessions import run_inbox_session
from reviewhub.models import Operation


def run_inbox(operation: Operation) -> Later | Stop | None:
    if "session" in operation.plan:
        return run_inbox_session(operation)
    if "dream" in operation.plan:
        return run_dream(operation)
    read_inbox(operation)
    return None
