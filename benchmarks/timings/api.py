"""The JSON API, with a token made on the scope's page."""

import json
from typing import Any

from benchmarks.client import expect
from benchmarks.context import PAGE_ROWS, Context, Timings


def measure(context: Context) -> Timings:
    timings, client, scope = Timings(), context.client, f"/scopes/{context.seeded.scope_id}"
    form = client.get(f"{scope}/tokens/")
    made = client.submit(form, name="Benchmark", rights=["read", "propose"], days="1")
    secret = made.find('id="new-token">(.*?)<')
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}

    def call(method: str, route: str, body: str = "") -> Any:
        path = f"/api/v1{scope}/{route}"
        return json.loads(client.request(method, path, body.encode(), headers).text)

    for turn in context.rounds:
        with timings.time("api_records"):
            records = call("GET", "records")
        with timings.time("api_proposals"):
            proposals = call("GET", "proposals?state=pending")
        with timings.time("api_propose"):
            proposed = call("POST", "proposals", json.dumps({"claim": f"Agent note {turn}."}))
        expect(0 < len(records["items"]) <= PAGE_ROWS, "the page of records has the wrong size")
        expect(proposals["items"][0]["state"] == "pending", "the filter was ignored")
        expect(proposed["created"], "a new claim was taken for a repeat")
    return timings
