"""What to do after a request that did not plainly succeed.

Certainly not applied, or a failed read: back off and try again.
Unknown: inspect the provider. If absent after a quiet period, repeat; after a few tries, hold.
Refused: hold.
"""

import logging
import traceback
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from reviewhub.actions.operations import Later, Stop
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import NotApplied, ProviderError, Refused
from reviewhub.storage.files import Unavailable

logger = logging.getLogger(__name__)

LONGEST_RETRY_AFTER = timedelta(minutes=10)
MAX_CRASHES = 8
MAX_TRIES = 4
# These cost nothing to repeat, and holding one holds a whole batch, or a whole scope.
FREE_TO_REPEAT, MAX_FREE_TRIES = (Operation.Kind.WRITE, Operation.Kind.PROVISION), 8


def after_error(error: ProviderError, *, of_write: bool = False) -> Later | Stop:
    """`of_write`: the error answers the write itself, so it can say that nothing was applied."""
    if isinstance(error, Refused):
        found = {"explanation": error.explanation}
        return Stop(Hold.Reason.PROVIDER_REFUSED, str(error), found, not_applied=of_write)
    delay = (
        min(timedelta(seconds=error.retry_after), LONGEST_RETRY_AFTER)
        if error.retry_after
        else None
    )
    return Later(str(error), delay, not_applied=of_write and isinstance(error, NotApplied))


def after_crash(operation: Operation, error: Exception) -> Later | Stop:
    """An exception's text can quote a record or a reply, so only its type and frames are logged."""
    if isinstance(error, Unavailable):
        return Later(str(error))
    cause = (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Operation %s failed: %s\n%s", operation.id, cause, frames)
    sentence = f"The worker failed ({cause}). The server's log has the details."
    if operation.failures < MAX_CRASHES:
        return Later(sentence)
    return Stop(Hold.Reason.WORKER_FAILED, sentence)


def before_repeating(operation: Operation) -> Later | Stop | None:
    """A request of unknown outcome was not found. None means that it may now be repeated."""
    if operation.unsure_since is None:
        return None
    left = operation.unsure_since + settings.QUIET_PERIOD - timezone.now()
    if left > timedelta(0):
        note = "The provider's reply was lost. Checking whether the request took effect."
        return Later(note, min(left, settings.QUIET_PERIOD / 3))
    most = MAX_FREE_TRIES if operation.kind in FREE_TO_REPEAT else MAX_TRIES
    if operation.tries >= most:
        return Stop(
            Hold.Reason.OUTCOME_UNKNOWN,
            f"After {operation.tries} tries the provider still shows no sign of the request.",
        )
    return None
