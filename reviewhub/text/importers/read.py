"""Reading an imported file: one pass to judge it as a whole, and one to hand out its rows."""

from dataclasses import dataclass, field
from pathlib import Path

from reviewhub.text.importers.checks import check
from reviewhub.text.importers.dates import DateOrder, order_shown_by
from reviewhub.text.importers.detect import RULES, choose_reader
from reviewhub.text.importers.rows import (
    MAX_IMPORT_BYTES,
    MAX_ROWS,
    BadRow,
    ChoosePerson,
    Entry,
    Findings,
    Reader,
    Reading,
    Row,
    UnreadableImport,
    listed,
    shown,
)
from reviewhub.text.importers.textfile import NOT_TEXT

__all__ = [
    "BadRow",
    "ChoosePerson",
    "Reading",
    "Row",
    "UnreadableImport",
    "read_file",
]


@dataclass
class _Survey:
    total: int = 0
    chosen: int = 0
    people: set[str] = field(default_factory=set)
    orders: set[DateOrder] = field(default_factory=set)


def read_file(path: Path, name: str, *, date_order: DateOrder = "", person: str = "") -> Reading:
    """Any refusal is raised here, before the first row. The file must outlive the rows."""
    if (size := path.stat().st_size) > MAX_IMPORT_BYTES:
        raise UnreadableImport(
            f"The file has {size:,} bytes; the limit is {MAX_IMPORT_BYTES // 10**6} MB. Split it."
        )
    findings = Findings("")
    try:
        reader = choose_reader(path, name, findings)
        survey = _survey(reader, person, findings)
    except UnicodeError:
        raise UnreadableImport(NOT_TEXT) from None
    if not survey.total:
        raise UnreadableImport("The file holds no claims. Add at least one row or rule.")
    _check_people(survey.people, person)
    if left_out := survey.total - survey.chosen:
        findings.note(f"Rows left out because they are not those of {shown(person)}: {left_out:,}.")
    if not date_order and len(survey.orders) == 1:
        (date_order,) = survey.orders
        first = "day" if date_order == "dmy" else "month"
        findings.note(f"Dates are read with the {first} first, as some of them must be.")
    rows = (check(entry, date_order) for entry in reader() if _is_chosen(entry, person))
    return Reading(findings.format, findings.format == RULES, rows, findings.notes, survey.chosen)


def _survey(reader: Reader, person: str, findings: Findings) -> _Survey:
    survey = _Survey()
    for entry in reader():
        survey.total += 1
        if survey.total > MAX_ROWS:
            raise UnreadableImport(f"The file has more than {MAX_ROWS:,} rows. Split it.")
        if owner := _owner(entry):
            survey.people.add(owner)
        if order := order_shown_by(entry.fields.get("validFrom", "").strip()):
            survey.orders.add(order)
        if _is_chosen(entry, person):
            survey.chosen += 1
            if entry.fields.get("expiration_date"):
                findings.note("Expiry dates are not kept: the scope's freshness limit applies.")
    return survey


def _check_people(people: set[str], person: str) -> None:
    names = listed(sorted(people))
    if person and not people:
        raise UnreadableImport("The file does not say whose rows these are. Choose no person.")
    if person and person not in people:
        raise ChoosePerson(f"No row is of {shown(person)}. Choose one of: {names}.", people)
    if not person and len(people) > 1:
        raise ChoosePerson(
            f"The file mixes the memories of {len(people):,} people: {names}. "
            "Choose the person whose scope this is.",
            people,
        )


def _owner(entry: Entry) -> str:
    return entry.fields.get("user_id", "").strip()


def _is_chosen(entry: Entry, person: str) -> bool:
    """A row too broken to name its person is reported, whoever is chosen, but not its text."""
    if not person or entry.shared or _owner(entry) == person:
        return True
    if entry.problem and not _owner(entry):
        entry.fields.clear()
        return True
    return False
