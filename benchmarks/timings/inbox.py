"""An inbox's page, and from starting a session until its note is a proposal."""

from functools import partial

from benchmarks.client import POLL_SECONDS, Client, Page
from benchmarks.context import Context, Timings
from benchmarks.server import wait_for


def _with_proposals(client: Client, path: str) -> Page | None:
    page = client.get(path)
    return page if ">1 proposal<" in page.text else None


def measure(context: Context) -> Timings:
    timings, client = Timings(), context.owner
    scope = f"/scopes/{context.seeded.scope_id}/"
    for number in context.rounds:
        store = client.submit(client.get(f"{scope}stores/"), name=f"Inbox {number}")
        store_id = store.find(r'href="/inboxes/(\w+)/"')
        path = f"/inboxes/{store_id}/"
        form = client.get(f"{scope}inbox-sessions/new/")
        fields = {"agent": "new", f"access_{store_id}": "read_write"}
        with timings.time("inbox_session_to_proposal"):
            client.submit(form, task=f"Remember that desk {number} is by the window.", **fields)
            wait_for(partial(_with_proposals, client, path), pause=POLL_SECONDS)
        with timings.time("inbox"):
            client.get(path)
    return timings
