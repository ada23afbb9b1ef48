"""The checks that every format's entries go through."""

from contextlib import suppress
from datetime import UTC, datetime

from reviewhub.formats.record import (
    KINDS,
    MAX_CLAIM_CHARS,
    MAX_QUOTE_CHARS,
    SCHEMA_VERSION,
    text_problem,
)
from reviewhub.text.importers.columns import bare
from reviewhub.text.importers.dates import BadDate, DateOrder, read_date
from reviewhub.text.importers.rows import BadRow, Entry, Row, shown

_LIMITS = {"claim": MAX_CLAIM_CHARS, "quote": MAX_QUOTE_CHARS, "source": 200}
_KINDS = {bare(kind): kind for kind in KINDS} | {"rule": "project_rule", "pref": "preference"}
# Outside a whole record, a status column may be the sheet's own, such as "done".
_INACTIVE = {"disputed", "superseded", "expired", "withdrawn", "rejected", "inactive", "deleted"}


def check(entry: Entry, order: DateOrder) -> Row | BadRow:
    fields = {name: text for name, value in entry.fields.items() if (text := value.strip())}
    problems = [*_text_problems(fields), *_standing_problems(fields)]
    kind = _KINDS.get(bare(fields.get("kind", "fact")).removesuffix("s"), "")
    if not kind:
        problems.append(f"The kind {shown(fields['kind'])} is not one of {', '.join(KINDS)}.")
    dates = {}
    for name in ("validFrom", "expiration_date"):
        try:
            if name in fields:
                dates[name] = read_date(fields[name], order)
        except BadDate as problem:
            problems.append(f"On line {entry.line}, {name} {shown(fields[name])} {problem}")
    with suppress(KeyError):
        if dates["expiration_date"] <= datetime.now(UTC):
            problems.append(
                f"The memory expired on {dates['expiration_date'].date()}. "
                "If it still holds, clear its expiration_date."
            )
    if entry.problem or problems:
        # A bad row leaves the column that settled its date order, so it takes the date along.
        fields |= {name: date.isoformat().replace("+00:00", "Z") for name, date in dates.items()}
        return BadRow(entry.line, entry.problem or " ".join(problems), fields)
    quote, source = fields.get("quote", ""), fields.get("source", "")
    return Row(entry.line, fields["claim"], kind, quote, source, dates.get("validFrom"))


def _text_problems(fields: dict[str, str]) -> list[str]:
    problems = []
    for name, limit in _LIMITS.items():
        text = fields.get(name, "")
        if (text or name == "claim") and (problem := text_problem(text, limit)):
            problems.append(f"The {name} {problem}.")
    return problems


def _standing_problems(fields: dict[str, str]) -> list[str]:
    version, status = fields.get("schemaVersion"), fields.get("status", "active")
    if version not in (None, SCHEMA_VERSION):
        return [f"The schemaVersion is {shown(fields['schemaVersion'])}, not {SCHEMA_VERSION}."]
    if status.casefold() in _INACTIVE or (version and status.casefold() != "active"):
        return [f"The status is {shown(status)}. If the claim still holds, make it active."]
    return []
