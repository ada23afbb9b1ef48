"""Runs the steps in order. One that fails stops only those that need its objects."""

from collections.abc import Callable

from reviewhub.formats.diagnosis import Check
from reviewhub.provider.errors import ProviderError
from reviewhub.provider.trial import sessions, stores
from reviewhub.provider.trial.cleanup import clean_up
from reviewhub.provider.trial.scratch import NotTried, Scratch, Untrue

ASSUMPTIONS = stores.ASSUMPTIONS | sessions.ASSUMPTIONS
MISREAD = "Keep real records out of this workspace, and report this line with the SDK's version."
AGAIN = "This proves nothing either way. Run the trial again."
ACCOUNT = "Check the key, its workspace and the account's billing and limits."
REFUSED = (
    "If the message is about the model or about access, use --model or --no-dream. "
    "Otherwise report this line with the SDK's version."
)


def run_trial(scratch: Scratch, report: Callable[[Check], None]) -> None:
    try:
        for sentence, step in ASSUMPTIONS.items():
            report(_judge(sentence, step, scratch))
    except KeyboardInterrupt:
        report(Check("Trial", "failed", "Interrupted. Cleaning up.", "Run it again to the end."))
    finally:
        for check in clean_up(scratch):
            report(check)


def _judge(sentence: str, step: Callable[[Scratch], str | None], scratch: Scratch) -> Check:
    try:
        return Check(sentence, "ok", step(scratch) or "")
    except NotTried as reason:
        return Check(sentence, "skipped", str(reason))
    except Untrue as untrue:
        return Check(sentence, "failed", str(untrue), MISREAD)
    except ProviderError as error:
        # The explanation can quote the request, which here holds only the trial's own text.
        return Check(sentence, "failed", f"{error} {error.explanation}".strip(), _fix(error))


def _fix(error: ProviderError) -> str:
    if error.status in (401, 402) or error.code.endswith("spend_limit_reached"):
        return ACCOUNT
    if error.status is None or error.status in (408, 429) or error.status >= 500:
        return AGAIN
    return REFUSED if error.status in (400, 403, 404) else MISREAD
