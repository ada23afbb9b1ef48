"""The home page, and the owner's plain page."""

from benchmarks.client import expect
from benchmarks.context import PAGE_ROWS, Context, Timings


def measure(context: Context) -> Timings:
    timings, get = Timings(), context.client.get
    for _ in context.rounds:
        with timings.time("home"):
            page = get("/")
        page.find("Proposals to review")
        page.find('aria-label="Age of the queue')

        with timings.time("plain_page"):
            page = get(f"/memory/{context.seeded.scope_id}/")
        rows = set(page.find_all(r'href="/memory/(rec_\w+)/erase/"'))
        expect(len(rows) == PAGE_ROWS, f"the plain page has {len(rows)} rows")
    return timings
