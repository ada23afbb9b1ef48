"""The journal's pages and proofs. `python -m benchmarks.journal` runs them on a longer journal."""

import json
from urllib.parse import urlencode

from benchmarks.client import expect
from benchmarks.context import PAGE_ROWS, Context, Timings

ROW = r'<td><a href="/journal/(\d+)/'


def measure(context: Context) -> Timings:
    timings, get, seeded = Timings(), context.client.get, context.seeded
    size = json.loads(get("/journal/checkpoint.json").text)["size"]
    middle = get(f"/journal/?after={size // 2}").find(r'<td class="nowrap"><time datetime="(.*?)"')
    # Each with the number of rows that it must show at least.
    pages = {
        "journal_newest": ({}, PAGE_ROWS),
        "journal_deep": ({"after": size // 2}, PAGE_ROWS),
        "journal_by_action": ({"action": "approval.signed"}, PAGE_ROWS),
        "journal_by_outcome": ({"outcome": "pending"}, PAGE_ROWS),
        "journal_by_absent_outcome": ({"outcome": "unsupported"}, 0),
        "journal_by_actor": ({"actor": "system", "scope": seeded.scope_id}, PAGE_ROWS),
        "journal_by_time": ({"until": middle}, PAGE_ROWS),
        "journal_by_record": ({"record": seeded.record_ids[0]}, 4),
        "journal_by_id": ({"q": seeded.record_ids[0]}, 4),
        "journal_by_absent_hash": ({"q": "0" * 64}, 0),
    }
    for turn in context.rounds:
        for name, (query, rows) in pages.items():
            with timings.time(name):
                page = get(f"/journal/?{urlencode(query)}")
            expect(len(page.find_all(ROW)) >= rows, f"{name} has too few rows")
        index = get(f"/journal/?after={size // 2 + turn}").find(ROW)
        with timings.time("entry_with_proof"):
            page = get(f"/journal/{index}/")
        page.find("lead from the entry to the root")
        with timings.time("consistency_proof"):
            page = get(f"/journal/checkpoint.json?since={index}")
        expect(json.loads(page.text)["consistency"], "the proof is empty")
        with timings.time("deliverable_at"):
            page = get(f"/journal/deliverable/?scope={seeded.scope_id}")
        expect(page.text.count(">Deliverable<") == PAGE_ROWS, "records are not deliverable")
    return timings
