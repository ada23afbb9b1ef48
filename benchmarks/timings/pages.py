"""The pages that a reviewer reads."""

from benchmarks.client import expect
from benchmarks.context import PAGE_ROWS, Context, Timings, shown_sha256


def measure(context: Context) -> Timings:
    timings, get, seeded = Timings(), context.client.get, context.seeded
    for turn in context.rounds:
        with timings.time("empty_view"):
            page = get("/review/?state=rejected")
        page.find("None here")

        with timings.time("queue"):
            page = get("/review/")
        rows = set(page.find_all(r'href="/review/(prp_\w+)/"'))
        expect(len(rows) == PAGE_ROWS, f"the queue has {len(rows)} rows")

        with timings.time("review_page"):
            page = get(f"/review/{seeded.proposal_ids[turn % len(seeded.proposal_ids)]}/")
        shown_sha256(page)
        quote = page.find('id="bytes">(.*?)</pre>')
        expect(f'"{page.find("<mark[^>]*>(.*?)</mark>")}"' in quote, "the highlight is wrong")

        with timings.time("records_page"):
            page = get(f"/scopes/{seeded.scope_id}/")
        rows = set(page.find_all(r'href="/records/(rec_\w+)/"'))
        expect(len(rows) == PAGE_ROWS, f"the records page has {len(rows)} rows")

        with timings.time("record_chain"):
            page = get(f"/records/{seeded.record_ids[turn]}/")
        expect(page.text.count('<li class="done"') >= 5, "the chain ends before the snapshot")

        with timings.time("journal_page"):
            page = get("/journal/")
        expect(page.text.count("<tr") == 1 + PAGE_ROWS, "the journal page is not full")
    return timings
