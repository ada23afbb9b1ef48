"""Log lines that hold IDs, numbers and code, and never a value that someone typed.

Libraries quote paths, rows and documents in their messages, and any exception can. So nothing is
searched for and masked: a line is built from the parts that are known to be safe.
"""

import ast
import linecache
import logging
import os
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structlog.typing import EventDict, WrappedLogger

WITHHELD = "…"
logger = logging.getLogger(__name__)
_about: ContextVar[Mapping[str, str]] = ContextVar("about")


@contextmanager
def about(**ids: str) -> Iterator[None]:
    """Adds these IDs to every line that this thread logs meanwhile."""
    before = _about.set({**_about.get({}), **ids})
    try:
        yield
    finally:
        _about.reset(before)


def log_what_python_would_print() -> None:
    """Warnings and uncaught exceptions otherwise go to stderr with their messages."""

    def crashed(*exc_info: Any) -> None:
        if not issubclass(exc_info[0], SystemExit):
            logger.critical("Nothing caught an exception", exc_info=exc_info)

    sys.excepthook = crashed
    threading.excepthook = lambda e: crashed(e.exc_type, e.exc_value, e.exc_traceback)
    sys.unraisablehook = lambda e: crashed(e.exc_type, e.exc_value, e.exc_traceback)
    logging.captureWarnings(True)
    # Or a line that could not be formatted would be printed with its arguments.
    logging.raiseExceptions = False


class SafeFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        # structlog would render the library's own message, so it is handed a record without one.
        safe = logging.makeLogRecord({"levelname": record.levelname, "safe": _fields(record)})
        return self._structlog.format(safe)

    @cached_property
    def _structlog(self) -> logging.Formatter:
        # On the first line, because it loads rich, and a quiet server or command never logs one.
        import structlog

        renderer = (
            structlog.processors.JSONRenderer()
            if self._as_json
            else structlog.dev.ConsoleRenderer(colors=False, sort_keys=False)
        )
        return structlog.stdlib.ProcessorFormatter(processors=[_safe_fields, renderer])


def _safe_fields(_logger: "WrappedLogger", _level: str, event: "EventDict") -> "EventDict":
    fields: EventDict = event["_record"].safe
    return fields


def _fields(record: logging.LogRecord) -> dict[str, object]:
    is_ours = record.name.startswith("reviewhub.")
    fields: dict[str, object] = {
        "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "event": _message(record, is_ours=is_ours),
        **_about.get({}),
        **(
            getattr(record, "fields", {}) if is_ours else {"at": f"{record.module}:{record.lineno}"}
        ),
    }
    if record.exc_info and record.exc_info[1]:
        fields["exception"] = _traceback(record.exc_info[1])
    return fields


def _message(record: logging.LogRecord, *, is_ours: bool) -> str:
    """Of a library's message, only numbers and the words that stand in its source are kept."""

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return _kind_of(value)
        return value if is_ours or isinstance(value, int | float) else WITHHELD

    if not isinstance(record.msg, str) or not (is_ours or record.msg in _literals(record.pathname)):
        return str(shown(record.msg))
    try:
        if isinstance(record.args, Mapping):
            return record.msg % {name: shown(value) for name, value in record.args.items()}
        return record.msg % tuple(map(shown, record.args)) if record.args else record.msg
    except (TypeError, ValueError, KeyError):
        return record.msg


@cache
def _literals(source_file: str) -> frozenset[str]:
    """A message that is not among these was put together at run time, from who knows what."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(source_file))))
    constants = (each.value for each in nodes if isinstance(each, ast.Constant))
    return frozenset(each for each in constants if isinstance(each, str))


def _traceback(error: BaseException | None) -> str:
    """Each exception of the chain, oldest first, with its frames and without its message."""
    chain: list[BaseException] = []
    while error and not any(error is each for each in chain):
        chain.insert(0, error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\n".join(
        "Traceback (most recent call last):\n"
        f"{''.join(traceback.format_tb(each.__traceback__))}{_kind_of(each)}"
        for each in chain
    )


def _kind_of(error: BaseException) -> str:
    """Its class, and the system's or the database's name for what went wrong."""
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        code = os.strerror(error.errno)
    else:
        code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", "")
    kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return f"{kind} ({code})" if code else kind
