"""The queue under filters, skipping, and a part of a document."""

from benchmarks.client import expect
from benchmarks.context import PAGE_ROWS, Context, Timings

ROW = "<li data-row"


def measure(context: Context) -> Timings:
    timings, client, seeded = Timings(), context.client, context.seeded
    source = f"source={seeded.source_ids[-1]}"
    for _ in context.rounds:
        with timings.time("queue_filtered"):
            listed = client.get(f"/review/?scope={seeded.scope_id}&flags=clean&sort=newest")
        expect(listed.text.count(ROW) == PAGE_ROWS, "the filtered page is not full")
        with timings.time("queue_of_source"):
            listed = client.get(f"/review/?{source}")
        expect(ROW in listed.text, "the source has no proposals")
        with timings.time("skip_to_next"):
            skipped_to = client.get(f"/review/next/?after={seeded.proposal_ids[0]}")
        skipped_to.field("candidate")
        with timings.time("document_part"):
            part = client.get(f"/review/batch/{seeded.scope_id}/?{source}")
        expect("<mark>" in part.text, "the document shows no quote")
    return timings
