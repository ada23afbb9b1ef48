"""The installations that are timed. Each function fills an empty one, and needs Django set up."""

import secrets

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from benchmarks import texts
from benchmarks.building import Team, join, token_of, work
from benchmarks.client import expect
from benchmarks.context import OWNER, REVIEWER, Seeded
from benchmarks.filler import id_prefixes, multiply, rows_of, stamps, without_indexes
from benchmarks.filler_journal import append_copies
from benchmarks.stage import progress
from reviewhub.actions.accounts import create_first_account, issue_sign_in_link
from reviewhub.actions.members import set_roles
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.scopes import create_scope
from reviewhub.actions.workspaces import local_workspace
from reviewhub.models import (
    Entry,
    JournalHead,
    Membership,
    Operation,
    Record,
    Revision,
    Role,
    Scope,
    Store,
)
from reviewhub.models.stores import StoreState
from reviewhub.queries.actors import COMMAND, User

BLOCK, BLOCK_PENDING, BLOCK_RUNS = 1_000, 200, 6
TINY, TINY_PENDING = 10, 2
RECORDS_PER_SCOPE, MOST_MEMBERSHIPS = 100, 500
# The way from each model to its scope: for what a scope gathers, and for what it has once.
_CONTENT = {
    **dict.fromkeys(("Store", "Source", "Proposal", "Record", "Revision"), "scope"),
    **dict.fromkeys(("Delivery", "Send", "Operation"), "scope"),
    **dict.fromkeys(("Approval", "Receipt", "DeliveryItem", "AnswerCheck"), "revision__scope"),
    **dict.fromkeys(("ClaimKey", "ProposalFlag"), "proposal__scope"),
    "SourceRevision": "source__scope",
    "Chunk": "revision__source__scope",
    "SearchEntry": "scope_id",
}
_SET_UP = {"Scope": "id", **dict.fromkeys(("Membership", "Consumer", "Permission"), "scope")}
# Of a record's entries, the copies get these. Those of its write would double the seeding time.
_COPIED_ACTIONS = ("proposal.made", "approval.signed", "record.retrieved")


def _begin() -> tuple[Team, str]:
    """Two people and an empty scope."""
    # For this connection only: nothing is timed here, and a crash loses only made-up data.
    for setting in {
        "sqlite": ["PRAGMA synchronous = OFF", "PRAGMA cache_size = -1000000"],
        "postgresql": ["SET synchronous_commit = off", "SET maintenance_work_mem = '1GB'"],
    }[connection.vendor]:
        connection.cursor().execute(setting)
    password, token = secrets.token_urlsafe(), token_of(issue_sign_in_link(COMMAND))
    first = create_first_account(token=token, name="Owner", email=OWNER, password=password)
    owner = User(first, "password")
    scope = create_scope(owner, name="benchmark", workspace=local_workspace(owner))
    reviewer = join(owner, scope, REVIEWER, "reviewer", password)
    work()
    grant_permission(owner, scope_id=scope.id, source_id=None)
    return Team(scope, owner, reviewer, texts.mixed("huge")), password


def _end(team: Team, password: str, written: list[Revision], waiting: list[str]) -> Seeded:
    if connection.vendor == "postgresql":
        # Autovacuum would do this in the middle of the timings.
        connection.cursor().execute("VACUUM ANALYZE")
    sources = {each.source_revision.source_id: None for each in written[::100]}
    record_ids = [each.record_id for each in reversed(written)]
    return Seeded(password, team.scope.id, list(sources), record_ids, waiting)


def empty(_: int) -> Seeded:
    team, password = _begin()
    return _end(team, password, [], [])


def one_source(size: int) -> Seeded:
    """All real: `size` stored records, on one source."""
    team, password = _begin()
    return _end(team, password, team.store(size, per_source=size), [])


def pending(size: int) -> Seeded:
    """All real: `size` proposals, on 50 sources."""
    team, password = _begin()
    return _end(team, password, [], [each.id for each in team.propose(size, size // 50)])


def signed(size: int) -> Seeded:
    """`size` records with real signatures, for work that checks them. They are in no store."""
    team, password = _begin()
    for _ in range(size // BLOCK):
        ids, now = [each.id for each in team.approve(team.propose(BLOCK, BLOCK))], timezone.now()
        with transaction.atomic():
            Revision.objects.filter(id__in=ids).update(confirmed_at=now)
            writes = Operation.objects.filter(revision__in=ids)
            writes.update(state=Operation.State.CONFIRMED, finished_at=now)
    return _end(team, password, [], [])


def seed(size: int) -> Seeded:
    """Nine tenths of the records in one scope, and the rest in scopes of ten."""
    team, password = _begin()
    block_start = JournalHead.objects.get().size
    written = team.store(BLOCK)
    for number in range(BLOCK_RUNS):
        team.run(written[number * 10 : number * 10 + 10])
    waiting = [each.id for each in team.propose(BLOCK_PENDING)]
    block_end = JournalHead.objects.get().size
    tiny = _tiny_scope(team, password)

    scopes = max(size // RECORDS_PER_SCOPE, 1)
    blocks = max((size - scopes * TINY) // BLOCK, 1)
    real_stores = list(Store.objects.values_list("id", flat=True))
    entries = Entry.objects.filter(Q(record_id="") | Q(action__in=_COPIED_ACTIONS))
    in_block = entries.filter(index__gte=block_start, index__lt=block_end)
    of_block, of_tiny = rows_of(team.scope.id, _CONTENT), rows_of(tiny.id, _CONTENT | _SET_UP)
    of_tiny.append(rows_of(tiny.id, {"Person": "memberships__scope"})[0].distinct())
    families = [
        (team.scope, of_block, in_block, stamps(blocks - 1, skip=scopes)),
        (tiny, of_tiny, entries.filter(scope_id=tiny.id), stamps(scopes - 1)),
    ]
    with without_indexes():
        # The real entries are read before the journal grows, while a scan of it is short.
        ready = [
            (list(found.order_by("index")), id_prefixes(rows)) for _, rows, found, _ in families
        ]
        for scope, rows, _, copies in reversed(families):
            progress(f"copying {scope.name} {len(copies):,} times")
            multiply(rows, copies, scope.id)
        progress("extending the journal")
        for (*_, copies), (originals, prefixes) in zip(families, ready, strict=True):
            append_copies(originals, copies, prefixes)

    # The provider knows nothing of the copied stores, so nothing may look for them there.
    copied = Store.objects.exclude(id__in=real_stores).values_list("id", flat=True)
    now = timezone.now()
    StoreState.objects.bulk_create(StoreState(store_id=each, deleted_at=now) for each in copied)
    others = Scope.objects.exclude(id=team.scope.id).values_list("id", flat=True)
    Membership.objects.bulk_create(
        Membership(scope_id=scope_id, person=user.person, role=role)
        for scope_id in others.order_by("-id")[: min(scopes // 2, MOST_MEMBERSHIPS - 1)]
        for user, role in ((team.reviewer, Role.REVIEWER), (team.owner, Role.OWNER))
    )
    expect(Record.objects.count() == blocks * BLOCK + scopes * TINY, "records are missing")
    return _end(team, password, written, waiting)


def _tiny_scope(site: Team, password: str) -> Scope:
    """One person's, who does everything in it."""
    user = join(site.owner, site.scope, "person@example.com", "contributor", password)
    set_roles(site.owner, scope_id=site.scope.id, person_id=user.id, roles=[])
    scope = create_scope(COMMAND, name="tiny", workspace=site.scope.workspace, owner=user.person)
    work()
    grant_permission(user, scope_id=scope.id, source_id=None)
    team = Team(scope, user, user, texts.mixed("tiny"))
    stored = team.approve(team.propose(TINY + TINY_PENDING)[:TINY])
    work()
    team.run(stored[:2])
    return scope
