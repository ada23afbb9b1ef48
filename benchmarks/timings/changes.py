"""A line is added to a source. It is only staged, so the other timings keep their records."""

from benchmarks.client import expect
from benchmarks.context import Context, Timings

ROUNDS = 3


def measure(context: Context) -> Timings:
    timings, client = Timings(warm_up=0), context.client
    source = client.get(f"/sources/{context.seeded.source_ids[0]}/")
    text = client.get(source.find(r'href="([^"]*/original/)"')).text
    for number in range(ROUNDS):
        form = client.get(f"{source.path}revise/")
        with timings.time("revision_to_reconciled"):
            staged = client.submit(form, text=f"{text}\n\nAddendum {number}.\n", stage="on")
            client.poll(staged.path, "Unchanged</h2>")
        with timings.time("changes_page"):
            changes = client.get(staged.path)
        ticks = changes.find_all('name="candidate" value="([^"]+)"')
        expect(ticks, "no record is offered for renewal")
        with timings.time(f"sign_{len(ticks)}_renewals"):
            signed = client.submit(changes, candidate=ticks)
        signed.find(f"{len(ticks)} records signed")
        client.submit(signed, signed.find(r'action="([^"]*/discard/)"'))
    return timings
