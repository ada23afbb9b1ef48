"""The memory record: its one encoding and its strict validator."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reviewhub.formats.times import format_time, parse_time

SCHEMA_VERSION = "memory-record/v1"
KINDS = ("fact", "preference", "project_rule")
STATUSES = ("active", "disputed", "superseded")
RECORDS_PREFIX = "/records/"
MAX_RECORD_BYTES = 102_400
# Limits on proposals. The validator limits only the whole record's bytes.
MAX_CLAIM_CHARS = 4000
MAX_QUOTE_CHARS = 16_000

# JSON key to attribute, in the order written after schemaVersion.
_ATTRIBUTES = {
    "recordId": "record_id",
    "ownerScopeId": "owner_scope_id",
    "kind": "kind",
    "claim": "claim",
    "sourceId": "source_id",
    "sourceRevision": "source_revision",
    "sourceQuoteOrPointer": "quote",
    "validFrom": "valid_from",
    "checkedAt": "checked_at",
    "status": "status",
    "reviewerId": "reviewer_id",
    "reviewedAt": "reviewed_at",
}
_KEYS = ("schemaVersion", *_ATTRIBUTES)
_TIMES = ("validFrom", "checkedAt", "reviewedAt")
_CHOICES = {"schemaVersion": (SCHEMA_VERSION,), "kind": KINDS, "status": STATUSES}
# As `indent=2` for a flat object, which would turn off the C encoder.
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",\n  ", ": "))
_SURROGATE = re.compile("[\ud800-\udfff]")


class InvalidRecord(ValueError):
    """Carries every problem found. None of them quotes a field's value."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "; ".join(self.problems)


@dataclass(frozen=True)
class MemoryRecord:
    record_id: str
    owner_scope_id: str
    kind: str
    claim: str
    source_id: str
    source_revision: str
    quote: str
    valid_from: datetime
    checked_at: datetime
    status: str
    reviewer_id: str
    reviewed_at: datetime


def record_path(record_id: str) -> str:
    return f"{RECORDS_PREFIX}{record_id}.json"


def text_problem(text: str, limit: int | None = None) -> str | None:
    """Why a record cannot hold this text, as a phrase that follows the field's name."""
    if limit is not None and len(text) > limit:
        return f"has {len(text):,} characters; the limit is {limit:,}"
    if not text.strip():
        return "is blank"
    if "\0" in text:
        return "contains a NUL character"
    if not text.isascii() and _SURROGATE.search(text):
        return "contains a lone surrogate"
    return None


def encode_record(record: MemoryRecord) -> bytes:
    """The bytes to approve. Times are cut to whole seconds; text is left exactly as it is."""
    fields = {"schemaVersion": SCHEMA_VERSION}
    problems = []
    for key, attribute in _ATTRIBUTES.items():
        value = getattr(record, attribute)
        try:
            fields[key] = format_time(value) if isinstance(value, datetime) else value
            _read_field(key, fields[key])
        except ValueError as problem:
            problems.append(f"{key} {problem}")
    if problems:
        raise InvalidRecord(problems)
    data = f"{{\n  {_ENCODER.encode(fields)[1:-1]}\n}}".encode()
    _check_size(data)
    return data


def parse_record(data: bytes) -> MemoryRecord:
    """Validate record bytes. The result is for reading: only the bytes are ever passed on."""
    _check_size(data)
    problems = []
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise InvalidRecord([f"the record is not UTF-8 (byte {error.start})"]) from None
    if text.startswith("\ufeff"):
        problems.append("the record starts with a byte order mark (BOM)")
    if "\0" in text:
        raise InvalidRecord([*problems, "the record contains a NUL character"])
    try:
        pairs = _read_pairs(text.removeprefix("\ufeff"))
    except ValueError as problem:
        raise InvalidRecord([*problems, f"the record {problem}"]) from None

    values = {}
    for key, value in pairs:
        if key not in _KEYS:
            problems.append(f"{json.dumps(key[:60])} is an unknown key")
            continue
        try:
            values[key] = _read_field(key, value)
        except ValueError as problem:
            problems.append(f"{key} {problem}")
    counts = Counter(key for key, _ in pairs)
    problems += [f"{key} is repeated" for key in _KEYS if counts[key] > 1]
    problems += [f"{key} is missing" for key in _KEYS if not counts[key]]
    if problems:
        raise InvalidRecord(list(dict.fromkeys(problems)))
    return MemoryRecord(**{attribute: values[key] for key, attribute in _ATTRIBUTES.items()})


def _check_size(data: bytes) -> None:
    if len(data) > MAX_RECORD_BYTES:
        raise InvalidRecord(
            [f"the record is {len(data):,} bytes; the limit is {MAX_RECORD_BYTES:,} bytes"]
        )


def _read_pairs(text: str) -> tuple[tuple[str, object], ...]:
    try:
        # Pairs keep repeated keys. No number is valid, and float reads any length quickly.
        document = json.loads(text, object_pairs_hook=tuple, parse_int=float)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"is not JSON ({error.msg}: {where})") from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if not isinstance(document, tuple):
        raise ValueError("is not a JSON object")
    return document


def _read_field(key: str, value: object) -> Any:
    if not isinstance(value, str):
        raise ValueError("is not a string")
    if problem := text_problem(value):
        raise ValueError(problem)
    if key in _CHOICES and value not in _CHOICES[key]:
        raise ValueError(f"must be {' or '.join(_CHOICES[key])}")
    return parse_time(value) if key in _TIMES else value
