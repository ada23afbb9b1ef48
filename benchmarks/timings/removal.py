"""From confirming a withdrawal until the memory is gone, and an erasure until its receipt."""

from benchmarks.client import expect
from benchmarks.context import Context, Timings

# Each erasure rewrites SQLite's whole file, so there are few of them.
ERASURES = 3


def measure(context: Context) -> Timings:
    timings, client = Timings(warm_up=0), context.owner
    for _ in range(ERASURES):
        # Taken off the list, so that no later timing asks for it.
        base = f"/records/{context.seeded.record_ids.pop()}"
        with timings.time("withdrawal_preview"):
            preview = client.get(f"{base}/withdraw/")
        with timings.time("withdraw_record"):
            client.submit(preview, reason="")
            client.poll(preview.path, "No live memory is left")
        form = client.get(f"{base}/erase/")
        with timings.time("erase_record"):
            begun = client.submit(form, confirmation="erase this record")
            done = client.poll(begun.path, "Download the signed receipt")
        expect("Provider versions redacted" in done.text, "no version was redacted")
    return timings
