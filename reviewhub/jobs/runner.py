"""Runs one operation under a lease, and commits what came of it."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import assert_never

from django.conf import settings
from django.db import Error, connection

from reviewhub import logs
from reviewhub.actions.leases import booked_calls, claim, end_attempt, extend_lease
from reviewhub.actions.operations import (
    Later,
    LeaseLost,
    Stop,
    settle_alone,
)
from reviewhub.actions.sends import settle_delivery
from reviewhub.actions.withdrawals import fan_out
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.deletion import delete_withdrawn
from reviewhub.jobs.drift import check_drift
from reviewhub.jobs.erase import run_erasure
from reviewhub.jobs.imports import run_import
from reviewhub.jobs.inbox import run_inbox
from reviewhub.jobs.later_sessions import after_restore
from reviewhub.jobs.metering import spending
from reviewhub.jobs.move import move
from reviewhub.jobs.outcomes import after_crash, after_error
from reviewhub.jobs.provision import provision
from reviewhub.jobs.reconcile import reconcile
from reviewhub.jobs.retrieve import retrieve
from reviewhub.jobs.send import send_message
from reviewhub.jobs.sessions import discard, interrupt
from reviewhub.jobs.write import write_batch
from reviewhub.models import Operation
from reviewhub.provider.deadline import Deadline, current_deadline
from reviewhub.provider.errors import ProviderError
from reviewhub.queries.allowance import account_of
from reviewhub.queries.operations import queue_of

logger = logging.getLogger(__name__)


def run_operation(operation_id: str) -> None:
    """Harmless to repeat: an operation that is not due, or is leased, is left alone."""
    operations = claim(operation_id)
    if not operations:
        return
    first, lease = operations[0], operations[0].lease
    account, booked = account_of(first.scope.workspace), booked_calls(first) * len(operations)
    with logs.about(operation_id=first.id), spending(queue_of(first.kind), account, booked):
        try:
            _attempt(operations, lease)
        finally:
            end_attempt(operations, lease)
        fields = {"kind": first.kind, "operations": len(operations)}
        logger.info("Attempt ended", extra={"fields": fields})


def _attempt(operations: list[Operation], lease: str) -> None:
    try:
        with _keeping_lease(operations, lease):
            outcome = _perform(operations)
    except LeaseLost:
        return
    except ProviderError as error:
        outcome = after_error(error)
    except Exception as error:
        outcome = after_crash(operations[0], error)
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
    if wait := after_restore(operation):
        return wait
    # Not every job needs the key of the scope's present workspace.
    provider = partial(provider_for, operation.scope.workspace)
    kind = Operation.Kind(operation.kind)
    match kind:
        case Operation.Kind.PROVISION:
            return provision(provider(), operation)
        case Operation.Kind.WRITE:
            write_batch(provider(), operations)
            return None
        case Operation.Kind.RETRIEVE:
            return retrieve(provider(), operation)
        case Operation.Kind.SEND:
            return send_message(provider(), operation)
        case Operation.Kind.DISCARD_SESSION:
            return discard(operation)
        case Operation.Kind.INTERRUPT:
            return interrupt(operation)
        case Operation.Kind.ERASE:
            return run_erasure(operation)
        case Operation.Kind.WITHDRAW:
            while fan_out(operation):
                pass
            return None
        case Operation.Kind.DELETE_MEMORY:
            delete_withdrawn(operations)
            return None
        case Operation.Kind.RECONCILE:
            return reconcile(operation)
        case Operation.Kind.CHECK_DRIFT:
            return check_drift(operation)
        case Operation.Kind.MOVE:
            return move(operation)
        case Operation.Kind.IMPORT:
            return run_import(operation)
        case Operation.Kind.INBOX:
            return run_inbox(operation)
        case _:
            assert_never(kind)


@contextmanager
def _keeping_lease(operations: Sequence[Operation], lease: str) -> Iterator[None]:
    """Renews the lease for as long as this process is alive and working on it."""
    done, deadline = threading.Event(), Deadline(operations[0].due_at.timestamp())

    def renew() -> None:
        while not done.wait(settings.LEASE.total_seconds() / 3):
            with suppress(Error), closing(connection):
                asked = time.time()
                if extend_lease(operations, lease):
                    deadline.extend(asked + settings.LEASE.total_seconds())

    renewer = threading.Thread(target=renew, name="lease", daemon=True)
    renewer.start()
    before = current_deadline.set(deadline)
    try:
        yield
    finally:
        current_deadline.reset(before)
        done.set()
        renewer.join()
