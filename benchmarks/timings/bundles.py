"""Exporting and verifying one record and the whole scope, once each, with process start-up."""

import json

from benchmarks.client import expect
from benchmarks.context import Context, Timings


def measure(context: Context) -> Timings:
    timings, server = Timings(warm_up=0), context.server
    key = server.command("key").stdout.split()[0]
    bundles = {
        "record": ("--record", context.seeded.record_ids[0]),
        "scope": (),
    }
    for name, options in bundles.items():
        with timings.time(f"export_{name}"):
            exported = server.command("export", "--scope", "benchmark", *options, "--out", "b.zip")
        expect(exported.returncode == 0, exported.stderr)
        with timings.time(f"verify_{name}"):
            verified = server.command("verify", "b.zip", "--key", key, "--json")
        found = json.loads(verified.stdout)
        expect(found["ok"], f"the bundle does not verify: {verified.stdout[:300]}")
        expect(len(found["records"]) >= (1 if options else context.size), "records are missing")
    return timings
