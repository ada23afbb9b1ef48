"""One line of a 200-rule document changes: comparing, the changes page, and the batch."""

from benchmarks.client import Page, expect
from benchmarks.context import Context, Timings

RULES = 200
ROUNDS = 3


def _document(port: int) -> str:
    lines = [f"- Service {n} listens on port {port if n == 0 else n}.\n" for n in range(RULES)]
    return "# Ports\n\n" + "".join(lines)


def _ticks(page: Page) -> list[str]:
    return page.find_all('name="candidate" value="([^"]+)"')


def measure(context: Context) -> Timings:
    timings, client, scope_id = Timings(warm_up=0), context.client, context.seeded.scope_id
    form = client.get(f"/scopes/{scope_id}/sources/new/")
    source = client.submit(form, title="Ports", text=_document(8000), permit="on")
    batch = client.submit(source, f"{source.path}split/")
    client.submit(batch, candidate=_ticks(batch))
    for number in range(1, ROUNDS + 1):
        form = client.get(f"{source.path}revise/")
        with timings.time("revision_to_reconciled_200"):
            changes = client.submit(form, text=_document(8000 + number))
            context.poll(changes.path, "Unchanged</h2>")
        with timings.time("changes_page_200"):
            changes = client.get(changes.path)
        ticks = _ticks(changes)
        expect(len(ticks) == RULES - 1, "the unchanged rules are not one batch")
        with timings.time("renew_batch_199"):
            signed = client.submit(changes, candidate=ticks)
        signed.find(f"{RULES - 1} records signed")
    return timings
