"""Fills an empty installation through the product's actions. Needs Django set up."""

import random
import secrets
from collections.abc import Iterator
from itertools import product

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.client import expect
from benchmarks.context import OWNER, REVIEWER, Seeded
from reviewhub.actions.accounts import accept_invitation, create_first_account, issue_sign_in_link
from reviewhub.actions.approvals import approve
from reviewhub.actions.change import CHUNK, scope_change
from reviewhub.actions.members import invite
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.proposals import Draft, Drafter, save_proposals
from reviewhub.actions.scopes import create_scope
from reviewhub.actions.sources import add_source
from reviewhub.actions.workspaces import local_workspace
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Operation, Proposal, Record, Revision, Scope, Store
from reviewhub.models.stores import StoreState
from reviewhub.queries.access import Right
from reviewhub.queries.actors import COMMAND, User
from reviewhub.queries.candidates import build_candidates, reviewable

WRITTEN = 1_000
PER_SOURCE = 1_000
SYLLABLES = [consonant + vowel for consonant in "bdklmnrstv" for vowel in "aeiou"]
WORDS = random.Random(1).sample(["".join(each) for each in product(SYLLABLES, repeat=3)], 5_000)


def seed(size: int) -> Seeded:
    """`size` records and as many pending proposals, in one scope."""
    if connection.vendor == "sqlite":
        # For this connection only: nothing is timed here, and a crash loses only made-up data.
        for pragma in ("synchronous = OFF", "cache_size = -1000000", "wal_autocheckpoint = 100000"):
            connection.cursor().execute(f"PRAGMA {pragma}")
    password = secrets.token_urlsafe()
    token = _token(issue_sign_in_link(COMMAND))
    first = create_first_account(token=token, name="Owner", email=OWNER, password=password)
    owner = User(first, "password")
    scope = create_scope(owner, name="benchmark", workspace=local_workspace(owner))
    token = _token(invite(owner, scope_id=scope.id, email=REVIEWER, roles=["reviewer"]))
    invited = accept_invitation(token=token, user=None, name="Reviewer", password=password)
    reviewer = User(invited, "password")
    _work()

    rng = random.Random(1)
    for batch in _propose(owner, scope, rng, max(size - WRITTEN, 0)):
        _mark_stored(_approve(reviewer, scope, batch))
    _fill_imaginary_stores(scope)
    written = []
    for batch in _propose(owner, scope, rng, min(size, WRITTEN)):
        written += [each.record_id for each in _approve(reviewer, scope, batch)]
        _work()
    pending = [each for batch in _propose(owner, scope, rng, size) for each in batch]

    expect(scope.revisions.exclude(confirmed_at=None).count() == size, "records are missing")
    if connection.vendor == "postgresql":
        # Autovacuum would do this in the middle of the timings.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    return Seeded(
        password=password,
        scope_id=scope.id,
        source_ids=list(scope.sources.values_list("id", flat=True)),
        record_ids=written[::-1],
        # The head of the queue is left to the timings that decide.
        proposal_ids=rng.sample(pending[size // 2 :], 100),
    )


def _token(link: str) -> str:
    return link.split("/")[-2]


def _work() -> None:
    pending = Operation.objects.filter(state=Operation.State.PENDING).order_by("due_at")
    while operation := pending.first():
        expect(not operation.failures, operation.note)
        run_operation(operation.id)


def _propose(owner: User, scope: Scope, rng: random.Random, count: int) -> Iterator[list[str]]:
    """A 12-word claim on each 40-word paragraph of new sources. Yields IDs, a batch at a time."""
    for first in range(0, count, PER_SOURCE):
        text, drafts = "# Handbook\n\n", []
        for _ in range(min(PER_SOURCE, count - first)):
            words = rng.choices(WORDS, k=40)
            claim, quote = " ".join(words[:12]), " ".join(words)
            drafts.append(Draft(claim, "fact", quote, near=len(text)))
            text += f"{quote}\n\n"
        title = f"SRC-{scope.sources.count():07d}"
        revision = add_source(owner, scope_id=scope.id, title=title, data=text.encode())
        grant_permission(owner, scope_id=scope.id, source_id=revision.source_id)
        drafter = Drafter(revision)
        for start in range(0, len(drafts), CHUNK):
            proposals = [drafter.fill(Proposal(), each) for each in drafts[start : start + CHUNK]]
            with scope_change(owner, scope.id, Right.PROPOSE) as change:
                save_proposals(change, proposals)
            yield [each.id for each in proposals]


def _approve(reviewer: User, scope: Scope, proposal_ids: list[str]) -> list[Revision]:
    now = timezone.now()
    opened = [(each, now) for each in reviewable().filter(id__in=proposal_ids)]
    tokens = [each.seen.token() for each in build_candidates(reviewer, scope, opened)]
    return approve(reviewer, scope_id=scope.id, tokens=tokens)


@transaction.atomic
def _mark_stored(revisions: list[Revision]) -> None:
    """In place of the write and the read-back, which would make seeding many times slower."""
    now, ids = timezone.now(), [each.id for each in revisions]
    Revision.objects.filter(id__in=ids).update(confirmed_at=now)
    Operation.objects.filter(revision__in=ids).update(
        state=Operation.State.CONFIRMED, finished_at=now
    )


def _fill_imaginary_stores(scope: Scope) -> None:
    """Gives the scope its true number of full stores. The provider knows nothing of these."""
    ids = list(scope.records.values_list("id", flat=True))
    capacity = settings.STORE_CAPACITY
    # What would not fill a store is left out, so that no new record is ever placed in one.
    for end in range(capacity, len(ids) + 1, capacity):
        store = Store.objects.create(
            # Sorts before the real store, as a store that was filled earlier does.
            id=f"sto_{end:026d}",
            scope=scope,
            workspace_id=scope.workspace_id,
            provider_id=f"memstore_imaginary{end}",
        )
        # Marked as gone, so that the drift check does not look for it.
        StoreState.objects.create(store=store, deleted_at=timezone.now())
        Record.objects.filter(id__in=ids[end - capacity : end]).update(store=store)
