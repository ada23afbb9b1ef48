"""How a request failed, named by what the caller may do next."""


class ProviderError(Exception):
    """Its text is safe to log: it never repeats the request or the server's message."""

    def __init__(
        self,
        summary: str,
        *,
        status: int | None = None,
        type: str = "",  # noqa: A002
        code: str = "",
        request_id: str = "",
        explanation: str = "",
        retry_after: float | None = None,
        memory_id: str = "",
    ) -> None:
        super().__init__(summary)
        self.status = status
        self.type = type
        self.code = code
        self.request_id = request_id
        self.explanation = explanation
        self.retry_after = retry_after
        self.memory_id = memory_id

    def __str__(self) -> str:
        facts = [
            f"HTTP {self.status}" if self.status else "",
            self.type,
            self.code,
            f"request {self.request_id}" if self.request_id else "",
        ]
        known = ", ".join(filter(None, facts))
        return f"{self.args[0]} ({known})." if known else f"{self.args[0]}."


class NotApplied(ProviderError):
    """Nothing changed, so the request may be repeated, after `retry_after` seconds if given."""


class Unknown(ProviderError):
    """A write may or may not have happened. Read the provider's state before doing more."""


class Refused(ProviderError):
    """A definite no. `explanation` is the server's message, which can quote the request."""


class NotFound(Refused):
    """The object does not exist, or this key cannot see it."""


class PathTaken(Refused):
    """Another memory is at or around the path. `memory_id` names it, if the server did."""


class PreconditionFailed(Refused):
    """The memory's content is not what the caller expected."""
