"""A store's pages, and from "Check now" until the page shows the result."""

from benchmarks.client import POLL_SECONDS, Page, expect
from benchmarks.context import Context, Timings
from benchmarks.server import wait_for


def measure(context: Context) -> Timings:
    timings, client = Timings(), context.client
    path = f"/scopes/{context.seeded.scope_id}/stores/"

    def settled() -> Page | None:
        fresh = client.get(path)
        return None if ">Checking<" in fresh.text else fresh

    for _ in context.rounds:
        with timings.time("stores"):
            listing = client.get(path)
        store = listing.find(r'href="(/stores/\w+/\w+/)"')
        with timings.time("store_folder"):
            folder = client.get(f"{store}?folder=/records/")
        expect("/memories/" in folder.text, "the folder lists no memory")
        with timings.time("drift_check"):
            client.submit(listing, f"{path}check/")
            checked = wait_for(settled, pause=POLL_SECONDS)
        expect("The memory" not in checked.text, "an untouched memory was reported")
    return timings
