"""Signing, and the write, read-back and snapshot that follow. Each round finds the worker idle."""

import json

from benchmarks.client import expect
from benchmarks.context import Context, Timings, shown_sha256

STORED = ">Current<"


def measure(context: Context) -> Timings:
    timings, review = Timings(), context.client.get("/review/next/")
    for _ in context.rounds:
        digest = shown_sha256(review)
        record_id = json.loads(review.find('id="bytes">(.*?)</pre>'))["recordId"]
        with timings.time("approval_to_snapshot"):
            with timings.time("decision_to_next"):
                following = context.approve(review)
            chain = context.poll(f"/records/{record_id}/", STORED)
        following.find(r">Signed\.<")
        expect(following.path != review.path, "a decided proposal was offered again")
        expect(chain.text.count('<li class="done"') == 5, "the chain does not end at the snapshot")
        chain.find(digest)
        review = following
    return timings
