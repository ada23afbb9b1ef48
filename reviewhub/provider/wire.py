"""Makes one request, once, and turns each way it can fail into one of our errors."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import anthropic
import httpx2
from anthropic import APIResponse, Omit, omit

from reviewhub.provider.errors import (
    NotApplied,
    NotFound,
    PathTaken,
    PreconditionFailed,
    ProviderError,
    Refused,
    Unknown,
)
from reviewhub.provider.replies import BrokenReply, optional, required

T = TypeVar("T")
Request = Callable[[], APIResponse[Any]]

PAGE_SIZE = 100
FULL_PAGE_SIZE = 20
MAX_EMPTY_PAGES = 1000
UNSTATED_PAUSE = 1
SPEND_LIMITS = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


def read(request: Request, parse: Callable[[Any], T]) -> T:
    return _call(request, parse, in_doubt=NotApplied)


def write(request: Request, parse: Callable[[Any], T]) -> T:
    return _call(request, parse, in_doubt=Unknown)


def pages(request: Callable[..., APIResponse[Any]], parse: Callable[[Any], T]) -> Iterator[T]:
    """Every item of a list. Only a null cursor ends it; a short or empty page does not."""

    def parse_page(reply: Any) -> tuple[list[T], str | None]:
        items = [parse(item) for item in required(reply, "data", list)]
        return items, optional(reply, "next_page", str)

    cursor: str | None = None
    seen: set[str] = set()
    empty_in_a_row = 0
    while True:
        items, cursor = read(partial(request, page=given(cursor)), parse_page)
        yield from items
        if not cursor:
            return
        empty_in_a_row = 0 if items else empty_in_a_row + 1
        if cursor in seen or empty_in_a_row > MAX_EMPTY_PAGES:
            raise NotApplied("The provider's list does not come to an end")
        seen.add(cursor)


def given(value: T | None) -> T | Omit:
    """Leaves an argument out of the request, where the SDK would send None as null."""
    return omit if value is None else value


def _call(request: Request, parse: Callable[[Any], T], in_doubt: type[ProviderError]) -> T:
    # The SDK's exceptions can quote the request, so none is chained or turned into text.
    try:
        response = request()
    except anthropic.APIStatusError as error:
        raise _from_status(error, in_doubt) from None
    except anthropic.APIConnectionError as error:
        if isinstance(error.__cause__, NEVER_SENT):
            raise NotApplied("No connection to the provider could be made") from None
        raise in_doubt("No complete reply came from the provider") from None
    except ValueError:
        raise Refused("The request was not sent: an ID is empty or a text is not UTF-8") from None
    try:
        return parse(_decode(response))
    except BrokenReply as problem:
        raise in_doubt(
            f"The provider's reply {problem}",
            status=response.status_code,
            request_id=response.request_id or "",
        ) from None


def _decode(response: APIResponse[Any]) -> object:
    try:
        return response.json()
    except (ValueError, RecursionError):
        raise BrokenReply("is not JSON") from None


def _from_status(error: anthropic.APIStatusError, in_doubt: type[ProviderError]) -> ProviderError:
    status = error.status_code
    body = error.body.get("error") if isinstance(error.body, dict) else None
    occupant = body.get("conflicting_memory_id") if isinstance(body, dict) else None
    facts: dict[str, Any] = {
        "status": status,
        "type": _text(error.type),
        "code": _text(error.error_code),
        "request_id": _text(error.request_id),
        "explanation": _text(error.api_message),
    }
    match status, facts["type"]:
        case 404, "not_found_error":  # a proxy's 404 is no evidence that something is gone
            return NotFound("The provider has no such object", **facts)
        case 409, "memory_path_conflict_error":
            return PathTaken("Another memory holds this path", memory_id=_text(occupant), **facts)
        case 409, "memory_precondition_failed_error":
            return PreconditionFailed("The memory has changed at the provider", **facts)
        case 429, _ if facts["code"] in SPEND_LIMITS:
            return Refused("The provider's spend limit has been reached", **facts)
        case 429, _:
            wait = _seconds(error.response.headers.get("retry-after", ""))
            return NotApplied("The provider's rate limit was reached", retry_after=wait, **facts)
        case _ if 400 <= status < 499 and status not in (408, 409):
            return Refused("The provider refused the request", **facts)
        case _:
            return in_doubt("The provider gave no definite answer", **facts)


def pause_asked(response: httpx2.Response) -> float | None:
    """How long a 429 asks the account to wait. A spend limit ends with a person, not with time."""
    if response.status_code != 429 or any(code in response.text for code in SPEND_LIMITS):
        return None
    return _seconds(response.headers.get("retry-after", "")) or UNSTATED_PAUSE


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _seconds(header: str) -> float | None:
    try:
        seconds = float(header)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None
