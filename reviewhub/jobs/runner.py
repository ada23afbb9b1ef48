"""Runs one operation under a lease, and commits what came of it."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import assert_never

from django.conf import settings
from django.db import DatabaseError, connection

from reviewhub.actions.operations import Later, LeaseLost, Stop, claim, extend_lease, settle_alone
from reviewhub.actions.sends import confirm_discarded, send_of, settle_delivery
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.outcomes import after_error
from reviewhub.jobs.provision import provision
from reviewhub.jobs.retrieve import retrieve
from reviewhub.jobs.send import send_message
from reviewhub.jobs.sessions import delete_session
from reviewhub.jobs.write import write_batch
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import ProviderError

logger = logging.getLogger(__name__)

MAX_CRASHES = 8


def run_operation(operation_id: str) -> None:
    """Harmless to repeat: an operation that is not due, or is leased, is left alone."""
    operations = claim(operation_id)
    if not operations:
        return
    lease = operations[0].lease
    try:
        with _keeping_lease(operations, lease):
            outcome = _perform(operations)
    except LeaseLost:
        return
    except ProviderError as error:
        outcome = after_error(error)
    except Exception as error:
        logger.exception("Operation %s failed", operation_id)
        outcome = _after_crash(operations[0], error)
        # Whatever a failed transaction set on these objects was never committed.
        ids = [each.id for each in operations]
        operations = list(Operation.objects.filter(id__in=ids, lease=lease))
    if outcome is None:
        return
    for operation in operations:
        with suppress(LeaseLost):
            if operation.delivery_id:
                settle_delivery(operation, outcome)
            else:
                settle_alone(operation, outcome)


def _perform(operations: Sequence[Operation]) -> Later | Stop | None:
    """None means that the job has committed its own outcome."""
    operation = operations[0]
    provider = provider_for(operation.scope.workspace)
    kind = Operation.Kind(operation.kind)
    match kind:
        case Operation.Kind.PROVISION:
            return provision(provider, operation)
        case Operation.Kind.WRITE:
            write_batch(provider, operations)
            return None
        case Operation.Kind.RETRIEVE:
            return retrieve(provider, operation)
        case Operation.Kind.SEND:
            return send_message(provider, operation)
        case Operation.Kind.DISCARD_SESSION:
            if wait := delete_session(provider, send_of(operation).session_id):
                return wait
            confirm_discarded(operation)
            return None
        case _:
            assert_never(kind)


def _after_crash(operation: Operation, error: Exception) -> Later | Stop:
    cause = error.strerror if isinstance(error, OSError) else type(error).__name__
    sentence = f"The worker failed ({cause}). The server's log has the details."
    if operation.failures < MAX_CRASHES:
        return Later(sentence)
    return Stop(Hold.Reason.WORKER_FAILED, sentence)


@contextmanager
def _keeping_lease(operations: Sequence[Operation], lease: str) -> Iterator[None]:
    """Renews the lease for as long as this process is alive and working on it."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.LEASE.total_seconds() / 3):
            with suppress(DatabaseError):
                extend_lease(operations, lease)
            connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()
