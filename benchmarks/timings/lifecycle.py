"""Filtering the records by standing, and stopping and resuming one record."""

from benchmarks.client import expect
from benchmarks.context import PAGE_ROWS, Context, Timings


def measure(context: Context) -> Timings:
    timings, client, seeded = Timings(), context.client, context.seeded
    for turn in context.rounds:
        with timings.time("records_current"):
            page = client.get(f"/scopes/{seeded.scope_id}/?standing=current")
        rows = set(page.find_all(r'href="/records/(rec_\w+)/"'))
        expect(len(rows) == PAGE_ROWS, f"the filtered list has {len(rows)} rows")

        url = f"/records/{seeded.record_ids[turn]}/"
        form = client.get(f"{url}dispute/")
        with timings.time("dispute"):
            page = client.submit(form, reason="Out of date.")
        page.find("Disputed: it is not delivered")

        with timings.time("records_disputed"):
            page = client.get(f"/scopes/{seeded.scope_id}/?standing=disputed")
        expect(page.find_all(r'href="(/records/rec_\w+/)"') == [url], "the filter is wrong")

        form = client.get(f"{url}dismiss/")
        client.submit(form, reason="It holds.", dispute=form.field("dispute")).find(">Current<")
    return timings
