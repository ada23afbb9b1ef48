"""Previewing and importing a table of claims, from the click until the page shows the end."""

import secrets

from benchmarks.client import expect
from benchmarks.context import Context, Timings

ROWS, FILES = 1_000, 3
BOUNDARY = "reviewhub-benchmark"


def measure(context: Context) -> Timings:
    timings, client = Timings(warm_up=0), context.client
    for _ in range(FILES):
        form = client.get(f"/scopes/{context.seeded.scope_id}/import/")
        rows = (f"Order {secrets.token_hex(6)} ships from depot {at}." for at in range(ROWS))
        body = (
            f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="claims.csv"'
            "\r\n\r\nclaim\n" + "\n".join(rows) + f"\r\n--{BOUNDARY}--\r\n"
        )
        headers = {
            "Content-Type": f"multipart/form-data; boundary={BOUNDARY}",
            "X-CSRFToken": form.field("csrfmiddlewaretoken"),
        }
        with timings.time("preview_1000_rows"):
            begun = client.request("POST", form.path, body.encode(), headers)
            preview = context.poll(begun.path, 'name="confirm"')
        with timings.time("import_1000_rows"):
            client.submit(preview, confirm=preview.field("confirm"))
            done = context.poll(begun.path, "Import another file")
        expect(f"{ROWS:,}</strong></dt><dd>New" in done.text, "not every row was imported")
    return timings
