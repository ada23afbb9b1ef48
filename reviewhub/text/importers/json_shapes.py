"""What a JSON value means: a row, a whole record, or part of another tool's export."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from reviewhub.formats.record import MAX_CLAIM_CHARS, SCHEMA_VERSION
from reviewhub.text.importers.columns import RepeatedField, find_columns, note_unread
from reviewhub.text.importers.json_values import Object, Value
from reviewhub.text.importers.letta import block_claims
from reviewhub.text.importers.rows import Entry, Findings, listed, shown


def json_entries(values: Iterable[Value], findings: Findings) -> Iterator[Entry]:
    first = True
    for value in values:
        line, data = value.line, value.data
        if value.problem or not isinstance(data, Object):
            problem = value.problem or 'The row is not an object such as {"claim": "…"}.'
            yield Entry(line, {"original": _text(data)}, problem)
        elif value.envelope and "claim" not in data:
            if data.get("next") or data.get("previous"):
                findings.note("This is a partial export: it points to other pages of memories.")
        elif "observations" in data and "claim" not in data:
            findings.format = "mcp-memory"
            yield from _entity(line, data, findings)
        elif "relationType" in data and "claim" not in data:
            findings.format = "mcp-memory"
            yield _relation(line, data)
        elif value.under == "relations":
            findings.note("The graph relations beside the memories are not imported.")
        elif "label" in data and "value" in data and "claim" not in data:
            findings.format = "letta"
            findings.note("Only memory blocks are read, not the prompt, messages or tools.")
            yield from _block(line, data)
        else:
            yield _row(line, data, findings, note_keys=first)
            first = False


def _row(line: int, data: Object, findings: Findings, *, note_keys: bool) -> Entry:
    names, values = list(data), list(data.values())
    try:
        columns = find_columns([*names, *data.repeated])
    except RepeatedField as field:
        return Entry(line, {"original": _text(data)}, f"The {field} is given twice. Keep one.")
    fields = {name: values[at] for name, at in columns.items()}
    if "claim" not in fields:
        problem = f"The row has no claim. Its keys are: {listed(names) or 'none'}."
        return Entry(line, {"original": _text(data)}, problem)
    if names[columns["claim"]] == "memory":
        findings.format = "mem0"
        fields.setdefault("validFrom", data.get("updated_at") or data.get("created_at"))
    elif fields.get("schemaVersion") == SCHEMA_VERSION:
        findings.format = SCHEMA_VERSION
        findings.note("The records' IDs and reviewer fields are dropped: each is reviewed anew.")
    elif note_keys:
        note_unread(names, columns, findings)
    if "user_id" in fields:
        fields["user_id"] = _text(fields["user_id"])
    return _entry(line, fields)


def _entity(line: int, data: Object, findings: Findings) -> Iterator[Entry]:
    name, sort = _name(data.get("name")), _name(data.get("entityType"))
    observations = data["observations"]
    if not name or not isinstance(observations, list):
        problem = "An entity needs a name and a list of observations."
        yield Entry(line, {"original": _text(data)}, problem)
        return
    if not observations:
        findings.note("Entities with no observations are not imported.")
    subject = f"{name} ({sort})" if sort else name
    for observation in observations:
        if isinstance(observation, str) and observation.strip():
            yield Entry(line, {"claim": f"{subject}: {observation.strip()}"})
        else:
            problem = f"An observation of {shown(name)} is blank or is not text."
            yield Entry(line, {"original": f"{subject}: {_text(observation)}"}, problem)


def _relation(line: int, data: Object) -> Entry:
    subject, verb, target = (_name(data.get(key)) for key in ("from", "relationType", "to"))
    if not (subject and verb and target):
        return Entry(line, {"original": _text(data)}, "A relation needs from, relationType and to.")
    return Entry(line, {"claim": f"{subject} {verb.replace('_', ' ')} {target}"})


def _block(line: int, data: Object) -> Iterator[Entry]:
    label, text = _name(data["label"]), data["value"]
    if not label or not isinstance(text, str | None):
        yield Entry(line, {"original": _text(text)}, "A block needs a label and a text value.")
        return
    fields = {"kind": "project_rule" if label.casefold() == "persona" else "fact"}
    personal = label.casefold() == "human"
    if personal:
        # Each agent of a file may serve another person.
        fields["user_id"] = _text(data.get("id")) or label
    for claim in block_claims(text or ""):
        yield Entry(line, {**fields, "claim": f"{label}: {claim}"}, shared=not personal)


def _entry(line: int, fields: dict[str, Any]) -> Entry:
    wrong = [name for name, value in fields.items() if not isinstance(value, str | None)]
    problem = " ".join(f"The {name} is not text. Write it as one string." for name in wrong)
    return Entry(line, {name: _text(value) for name, value in fields.items()}, problem)


def _name(value: object) -> str:
    """Empty unless the value is text that could be part of a claim."""
    return value.strip() if isinstance(value, str) and len(value) < MAX_CLAIM_CHARS else ""


def _text(value: object) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=float)
