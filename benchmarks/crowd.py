"""Fifty reviewers at once, each deciding one proposal every five seconds."""

import random
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.client import Client, expect
from benchmarks.context import OWNER, WARM_UP, Seeded, Timings, shown_sha256
from benchmarks.report import Report, Row
from benchmarks.server import Server, wait_for
from benchmarks.stage import in_django, progress, seeded_server, sign_in

REVIEWERS, EVERY_SECONDS, P95_MS = 50, 5, 250
PROPOSALS = 10_000
REJECTED = 0.2


@dataclass
class Tally:
    timings: Timings = field(default_factory=lambda: Timings(warm_up=0))
    # Each proposal's state and who decided it, as the server confirmed them.
    decisions: dict[str, tuple[str, str]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


def measure(seconds: int, keep: Path | None) -> Report:
    tally = Tally()
    with seeded_server("pending", PROPOSALS, keep) as (server, seeded), ExitStack() as stack:
        server.start()
        owner = stack.enter_context(closing(sign_in(server, OWNER, seeded.password)))
        sources = owner.get(f"/scopes/{seeded.scope_id}/sources/").find_all(r'"/sources/(\w+)/"')
        people = {f"reviewer{at}@example.com": each for at, each in enumerate(sorted(set(sources)))}
        expect(len(people) == REVIEWERS, "there is not one source for each reviewer")
        clients = [stack.enter_context(closing(_join(server, owner, seeded, e))) for e in people]
        _warm_up(owner, seeded)

        progress(f"{REVIEWERS} reviewers for {seconds} s")
        began = time.monotonic()
        with ThreadPoolExecutor(REVIEWERS) as pool:
            for client, (email, source_id) in zip(clients, people.items(), strict=True):
                pool.submit(_review, client, email, source_id, began, seconds, tally)
        lost = in_django(server, _lost, tally.decisions)
        if "Traceback" in server.log:
            tally.errors.append(server.log[-2_000:])
        audit = server.command("audit")
        if audit.returncode:
            tally.errors.append(audit.stdout + audit.stderr)

    latency, count = tally.timings.percentiles()["decision"], len(tally.decisions)
    kept_pace = count == REVIEWERS * (seconds // EVERY_SECONDS)
    row = Row(
        f"{REVIEWERS} reviewers for {seconds} s",
        f"{count:,} decisions, p50 {latency['p50']:g} ms, p95 {latency['p95']:g} ms, "
        f"{len(tally.errors)} errors, {len(lost)} lost",
        f"no error, none lost, p95 under {P95_MS} ms",
        kept_pace and not tally.errors and not lost and latency["p95"] < P95_MS,
    )
    figures = {"decisions": count, "latency_ms": latency, "errors": tally.errors, "lost": lost}
    return Report([row], figures)


def _join(server: Server, owner: Client, seeded: Seeded, email: str) -> Client:
    form = owner.get(f"/scopes/{seeded.scope_id}/members/")
    link = owner.submit(form, email=email, roles="reviewer").find(r"/link/[\w-]+/")
    client = Client(server.url)
    client.submit(client.get(link), name=email, password=secrets.token_urlsafe())
    return client


def _warm_up(owner: Client, seeded: Seeded) -> None:
    """The first write loads the SDK, which a server does once in its life."""
    for proposal_id in seeded.proposal_ids[-WARM_UP:]:
        page = owner.get(f"/review/{proposal_id}/")
        record_id = page.find(r"rec_[0-9a-f]{24}")
        owner.submit(page, decision="approve", candidate=page.field("candidate"))
        owner.poll(f"/records/{record_id}/", ">Current<")


def _review(
    client: Client, email: str, source_id: str, began: float, seconds: int, tally: Tally
) -> None:
    """At a random moment of each five seconds, so that decisions also come in bunches."""
    rng, page = random.Random(email), None
    for turn in range(seconds // EVERY_SECONDS):
        try:
            time.sleep(max(began + (turn + rng.random()) * EVERY_SECONDS - time.monotonic(), 0))
            page = page or client.get(f"/review/next/?source={source_id}")
            shown_sha256(page)
            proposal_id, rejects = page.path.split("/")[2], rng.random() < REJECTED
            fields = {"decision": "reject", "reason": "No."} if rejects else {"decision": "approve"}
            with tally.timings.time("decision"):
                page = client.submit(page, candidate=page.field("candidate"), **fields)
            expect(proposal_id not in page.path, f"{proposal_id} was not decided")
            tally.decisions[proposal_id] = ("rejected" if rejects else "approved", email)
        except Exception as error:
            tally.errors.append(f"{email}: {error!r}")
            client.close()
            page = None


def _lost(decisions: dict[str, tuple[str, str]]) -> list[str]:
    """Those that the database lacks, or whose record is not stored once the worker is idle."""
    from reviewhub.models import Operation, Proposal

    wait_for(lambda: not Operation.objects.filter(state=Operation.State.PENDING).exists())
    rows = Proposal.objects.exclude(decided_at=None).values_list(
        "id", "state", "decided_by__email", "revision__confirmed_at"
    )
    kept = {key: (state, by) for key, state, by, stored in rows if stored or state == "rejected"}
    return [key for key, decision in decisions.items() if kept.get(key) != decision]
