"""ReviewHub's side: start, import, start again, review."""

import csv
import gzip
import io
import json
import os
import random
import time
from contextlib import closing
from itertools import groupby
from typing import Any
from urllib.parse import urljoin

from benchmarks.client import Client, Page, expect
from benchmarks.context import PAGE_ROWS, REVIEWER, WARM_UP, Seeded, Timings, shown_sha256
from benchmarks.memory import resident_mib, watching
from benchmarks.server import Server
from benchmarks.stage import in_django, scratch_server, seconds_to_first_page, sign_in
from benchmarks.texts import WORDS, Text, document
from benchmarks.versus.records import records

PROPOSAL_LINK = r'href="/review/(prp_\w+)/'
BYTES = 'id="bytes">(.*?)</pre>'
# A browser asks far less often, and each request takes time from the import.
IMPORT_POLL_SECONDS = 0.1


def measure(size: int, samples: int) -> dict[str, Any]:
    rows = records(size)
    with scratch_server() as server:
        figures: dict[str, Any] = {"first_start_s": seconds_to_first_page(server)}
        server.stop()
        seeded: Seeded = in_django(server, "benchmarks.seed:empty", 0)
        server.start()
        with closing(sign_in(server, REVIEWER, seeded.password)) as client:
            with watching(_pids(server)) as peak:
                figures |= _import(client, seeded.scope_id, rows)
            figures["import_peak_mib"] = peak.mib
        server.stop()
        os.sync()
        server.start()
        figures["later_start_s"] = seconds_to_first_page(server)
        with closing(sign_in(server, REVIEWER, seeded.password)) as client:
            figures["latency_ms"] = _review(client, rows, samples).percentiles()
            figures["memory_mib"] = resident_mib(_pids(server))
            figures["assets_kb"] = _assets_kb(client, client.get("/review/next/"))
        expect("Traceback" not in server.log, server.log)
    return figures


def _pids(server: Server) -> list[int]:
    return [each.pid for each in server.processes]


def _import(client: Client, scope_id: str, rows: list[dict[str, str]]) -> dict[str, float]:
    began, form = time.perf_counter(), client.get(f"/scopes/{scope_id}/sources/new/")
    for title, some in groupby(rows, lambda row: row["source_id"]):
        text = document([Text(row["claim"], row["quote"]) for row in some])
        expect(client.submit(form, title=title, text=text).path != form.path, "no source was added")
    sources_s = time.perf_counter() - began

    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    form, data = client.get(f"/scopes/{scope_id}/import/"), table.getvalue().encode()
    began = time.perf_counter()
    path = client.upload(form, "claims.csv", data).path
    preview = client.poll(path, 'name="confirm"', pause=IMPORT_POLL_SECONDS)
    confirmed = time.perf_counter()
    client.submit(preview, confirm=preview.field("confirm"))
    done = client.poll(path, "Import another file", pause=IMPORT_POLL_SECONDS)
    ended = time.perf_counter()
    expect(f"{len(rows):,}</strong></dt><dd>New" in done.text, "not every row was imported")
    expect("Find the evidence" not in done.text, "a quote was not found in its source")
    return {
        "import_per_s": round(len(rows) / (ended - began)),
        "import_after_preview_per_s": round(len(rows) / (ended - confirmed)),
        "adding_sources_s": round(sources_s, 2),
    }


def _review(client: Client, rows: list[dict[str, str]], samples: int) -> Timings:
    timings, rng = Timings(), random.Random(1)
    quotes = {row["claim"]: row["quote"] for row in rows}
    review = client.get("/review/next/")
    for _ in range(WARM_UP + samples):
        # The session, the person and every middleware, and then a view that answers nothing.
        with timings.time("empty_view"):
            client.request("GET", "/journal/audit/", accept=[405])
        with timings.time("empty_page"):
            page = client.get("/review/?state=rejected")
        page.find("None here")

        with timings.time("queue"):
            page = client.get("/review/")
        listed = sorted(set(page.find_all(PROPOSAL_LINK)))
        expect(len(listed) == PAGE_ROWS, f"the queue has {len(listed)} rows")

        with timings.time("open"):
            page = client.get(f"/review/{rng.choice(listed)}/")
        shown_sha256(page)
        quote = quotes[page.find('class="claim">(.*?)<')]
        expect(page.find("<mark[^>]*>(.*?)</mark>") == quote, "the highlight is wrong")

        review = _approve(client, review, timings)

        word = rng.choice(WORDS)
        with timings.time("search"):
            page = client.get(f"/search/?q={word}")
        wanted = min(PAGE_ROWS, sum(word in row["quote"] for row in rows))
        hits = set(page.find_all(r'href="/(?:review|records)/((?:prp|rec)_\w+)/'))
        expect(len(hits) == wanted, f"the search has {len(hits)} hits, not {wanted}")
        expect(set(page.find_all("<mark>(.*?)</mark>")) == {word}, "another word is marked")
    return timings


def _approve(client: Client, review: Page, timings: Timings) -> Page:
    """Returns the page that follows, once the worker is idle again."""
    digest, token = shown_sha256(review), review.field("candidate")
    record_id = json.loads(review.find(BYTES))["recordId"]
    with timings.time("approval_to_snapshot"):
        with timings.time("decision"):
            following = client.submit(review, decision="approve", candidate=token)
        chain = client.poll(f"/records/{record_id}/", ">Current<")
    following.find(r">Signed\.<")
    expect(record_id not in following.find(BYTES), "a decided proposal was offered again")
    expect(chain.text.count('<li class="done"') == 5, "the chain does not end at the snapshot")
    chain.find(digest)
    return following


def _assets_kb(client: Client, page: Page) -> float:
    """What the page names, and every module that those import."""
    waiting = page.find_all(r'(?:src|href)="([^"]+\.(?:js|css))"')
    sizes: dict[str, int] = {}
    for path in waiting:
        if path not in sizes:
            asset = client.get(path)
            sizes[path] = len(gzip.compress(asset.text.encode(), 6))
            waiting += [urljoin(path, each) for each in asset.find_all(r'"(\./[\w/-]+\.js)"')]
    return round(sum(sizes.values()) / 1000, 1)
