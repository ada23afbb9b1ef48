import re
from pathlib import Path

from reviewhub.models import Hold
from reviewhub.queries.holds import Remedy

RUNBOOK = (Path(__file__).parents[2] / "docs" / "runbook.md").read_text()
ENTRIES = dict(re.findall(r"^## `(\w+)`\n(.*?)(?=^## |\Z)", RUNBOOK, re.DOTALL | re.MULTILINE))


def test_every_hold_reason_has_a_whole_entry():
    assert set(ENTRIES) == set(Hold.Reason.values)
    for reason, entry in ENTRIES.items():
        assert re.findall(r"^- (\w+): \S", entry, re.MULTILINE) == ["Means", "Check", "Clear"], (
            reason
        )


def test_it_names_every_button_as_the_page_does():
    named = set(re.findall(r"\*\*(.+?)\*\*", " ".join(RUNBOOK.split())))
    assert set(Remedy.labels) <= named
