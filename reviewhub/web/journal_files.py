"""The journal as streamed CSV or JSONL, newest entry first."""

import csv
import io
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator

from reviewhub.formats.times import format_instant
from reviewhub.models import Entry
from reviewhub.queries.batches import batched
from reviewhub.queries.journal import Filter, Reader, search_all
from reviewhub.queries.wording import Worded, worded

_COLUMNS = (
    "index", "time", "actorId", "actor", "action", "outcome", "scopeId", "scope", "recordId",
    "subjectId", "related", "sentence", "note", "detail",
)  # fmt: skip


def _batches(reader: Reader, wanted: Filter) -> Iterator[list[Worded]]:
    for batch in batched(search_all(reader, wanted), 200):
        yield worded(reader, batch)


def _fields(row: Worded) -> dict[str, object]:
    line = row.line
    values = (
        *(line.index, format_instant(line.time), line.actor_id, row.actor, line.action),
        *(line.outcome, line.scope_id, row.scope, line.record_id, line.subject_id, line.related),
        *(row.sentence, row.note, line.detail),
    )
    return dict(zip(_COLUMNS, values, strict=True))


def as_jsonl(reader: Reader, wanted: Filter) -> Iterator[str]:
    for rows in _batches(reader, wanted):
        entries = Entry.objects.filter(index__in=[row.line.index for row in rows])
        headers = dict(entries.values_list("index", "header"))
        yield "".join(
            json.dumps({**_fields(row), "leaf": b64encode(headers[row.line.index]).decode()}) + "\n"
            for row in rows
        )


def as_csv(reader: Reader, wanted: Filter) -> Iterator[str]:
    # Excel reads UTF-8 only after a byte order mark.
    yield "\ufeff" + _csv([_COLUMNS])
    for rows in _batches(reader, wanted):
        yield _csv(map(_cell, _fields(row).values()) for row in rows)


def _csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from reading text as a formula."""
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    return (
        f"'{value}" if value.lstrip().startswith((*"=+-@", *"\uff1d\uff0b\uff0d\uff20")) else value
    )
