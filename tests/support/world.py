"""A scope with a person in each role, built through the product's own actions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from time import time
from types import SimpleNamespace

import pytest
from allauth.account.internal.flows.login import record_authentication
from django.db import connection
from django.test import Client
from django.utils import timezone

from reviewhub import tasks
from reviewhub.actions.acceptance import acknowledge
from reviewhub.actions.accounts import (
    accept_invitation,
    create_first_account,
    invite_to_site,
    issue_sign_in_link,
)
from reviewhub.actions.approvals import approve
from reviewhub.actions.change import scope_change
from reviewhub.actions.confirmations import confirm_account
from reviewhub.actions.drafting import Draft, Drafter, successor_of
from reviewhub.actions.holds import apply_remedy
from reviewhub.actions.members import invite, set_roles
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.places import mark_places
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.actions.proposals import propose
from reviewhub.actions.runs import check_answers, start_run
from reviewhub.actions.scopes import create_scope, set_policy
from reviewhub.actions.sources import add_source
from reviewhub.actions.workspaces import local_workspace
from reviewhub.broker import RUN_OPERATION
from reviewhub.formats.message import read_message
from reviewhub.jobs import gathering
from reviewhub.jobs.connections import local_api_key
from reviewhub.models import Entry, Hold, Operation, Person, Proposal, Revision
from reviewhub.queries.access import Right
from reviewhub.queries.actors import COMMAND, User
from reviewhub.queries.candidates import build_candidates, reviewable
from reviewhub.queries.deliveries import run_of, runs
from reviewhub.queries.holds import Remedy
from reviewhub.queries.standing import with_standing
from tests.support.faults import FaultyProvider

PASSWORD = "correct horse battery"
RULES = """# Handbook

## Deploys

- Deploy only from main.
- Never deploy on a Friday.

## Code

- Type checking uses MyPy.
"""


def token_of(link):
    return link.rstrip("/").rpartition("/")[2]


def work(rounds=30):
    """Runs the Celery task for each pending operation, skipping its waits, until none is left."""
    for _ in range(rounds):
        pending = Operation.objects.filter(state=Operation.State.PENDING)
        ids = list(pending.order_by("id").values_list("id", flat=True))
        if not ids:
            return
        pending.update(due_at=timezone.now())
        for operation_id in ids:
            gathering.pauses.clear()
            tasks.app.tasks[RUN_OPERATION](operation_id)


def at_once(*calls):
    """Starts the calls together, each on its own connection. An exception is its result."""
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def from_another_thread(call):
    """Wraps a database call for a provider fault, which runs in the server's thread."""

    def run():
        try:
            call()
        finally:
            connection.close()

    return run


def actions(**filters):
    return list(Entry.objects.filter(**filters).order_by("index").values_list("action", flat=True))


def open_holds():
    return list(Hold.objects.filter(cleared_at=None).order_by("id"))


def standing_of(revision):
    return with_standing(Revision.objects.filter(id=revision.id), timezone.now()).get().standing


def client_of(user, recent=True):
    client = Client(headers={"host": "localhost"})
    person = Person.objects.get(id=user.id)
    client.force_login(person)
    browser = SimpleNamespace(session=client.session)
    # Dated ahead, so that however slowly a test runs, it is not asked to prove itself again.
    record_authentication(browser, person, "link", at=time() + (3600 if recent else -3600))
    browser.session.save()
    return client


class World:
    """`admin` has the site role only. The others each have the one role they are named for."""

    def __init__(self, provider, admin=None, name="handbook"):
        self.provider = provider
        self._numbers = count(1)
        self.admin = admin or self._first_account()
        self.scope = create_scope(self.admin, name=name, workspace=local_workspace(self.admin))
        self.owner = self.member("owner", by=self.admin)
        set_roles(self.owner, scope_id=self.scope.id, person_id=self.admin.id, roles=[])
        self.reviewer = self.member("reviewer")
        self.contributor = self.member("contributor")
        self.auditor = self.member("auditor")
        self.source = self.add_source(RULES, "HANDBOOK.md")
        work()
        self.scope.refresh_from_db()
        provider.reset()

    def _first_account(self):
        token = token_of(issue_sign_in_link(COMMAND))
        person = create_first_account(
            token=token, name="Admin", email="admin@example.com", password=PASSWORD
        )
        return User(person, "password")

    def _accept(self, link, name):
        person = accept_invitation(token=token_of(link), user=None, name=name, password=PASSWORD)
        confirm_account(COMMAND, person_id=person.id)
        person.refresh_from_db()
        return User(person, "password")

    def member(self, *roles, by=None):
        email = f"{roles[0]}{next(self._numbers)}@{self.scope.id[4:12]}.example.com"
        link = invite(by or self.owner, scope_id=self.scope.id, email=email, roles=list(roles))
        return self._accept(link, roles[0].title())

    def site_auditor(self):
        link = invite_to_site(self.admin, email="site-auditor@example.com", roles=["auditor"])
        return self._accept(link, "Site auditor")

    def another(self, name="elsewhere"):
        """Another scope, with other people."""
        return World(self.provider, self.admin, name)

    def policy(self, **policy):
        set_policy(self.owner, scope_id=self.scope.id, policy=policy)
        self.scope.refresh_from_db()

    def add_source(self, text, title=None, permit=True):
        title = title or f"Source {next(self._numbers)}"
        revision = add_source(
            self.contributor, scope_id=self.scope.id, title=title, data=text.encode()
        )
        if permit:
            grant_permission(self.owner, scope_id=self.scope.id, source_id=revision.source_id)
        return revision.source

    def propose(
        self, claim="Deploy only from main.", quote=None, *, source=None, by=None, **fields
    ):
        draft = Draft(claim, fields.pop("kind", "project_rule"), quote or claim, **fields)
        return propose(by or self.contributor, source_id=(source or self.source).id, draft=draft)

    def open(self, proposal, by=None):
        """The candidate that a review page shows."""
        self.scope.refresh_from_db()
        opened = [(reviewable().get(id=proposal.id), timezone.now())]
        return build_candidates(by or self.reviewer, self.scope, opened)[0]

    def approve(self, proposal, by=None):
        token = self.open(proposal, by).seen.token()
        return approve(by or self.reviewer, scope_id=self.scope.id, tokens=[token])[0]

    def stored(self, *claim, **options):
        """A revision that has been approved, written and read back."""
        revision = self.approve(self.propose(*claim, **options))
        work()
        return Revision.objects.select_related("record__store").get(id=revision.id)

    def successor(self, revision, claim="Deploy from main alone."):
        """An approved next revision of the record, not yet written."""
        draft = Draft(claim, revision.kind, revision.proposal.quote)
        proposal = successor_of(revision, Proposal.Purpose.UPDATE)
        Drafter(revision.source_revision).fill(proposal, draft)
        with scope_change(self.contributor, self.scope.id, Right.PROPOSE) as change:
            save_proposals(change, [proposal])
        signed = self.approve(proposal)
        if signed.accepted_at is None:
            acknowledge(self.owner, proposal_id=proposal.id)
        return Revision.objects.get(id=signed.id)

    def start_run(self, *revisions, question="What is the rule?", **options):
        ids = [revision.record_id for revision in revisions]
        return start_run(
            self.reviewer, scope_id=self.scope.id, question=question, record_ids=ids, **options
        )

    def run(self, *revisions, **options):
        delivery = self.start_run(*revisions, **options)
        work()
        return delivery

    def check(self, delivery, revision, a=True, b=True):
        sends = delivery.sends.filter(abandoned_at=None).order_by("consumer__slot")
        verdicts = {send.id: verdict for send, verdict in zip(sends, (a, b), strict=True)}
        check_answers(
            self.reviewer, delivery_id=delivery.id, revision_ids=[revision.id], verdicts=verdicts
        )

    def received(self):
        """Read from the provider's side: each session's messages, as bytes."""
        sessions = self.provider.sdk().beta.sessions
        return {
            session.id: [
                event.content[0].text.encode()
                for event in sessions.events.list(session.id)
                if event.type == "user.message"
            ]
            for session in sessions.list()
        }

    def messages(self):
        return [message for messages in self.received().values() for message in messages]

    def memories(self):
        """Read from the provider's side: path to bytes, over all of the scope's stores."""
        memories = self.provider.sdk().beta.memory_stores.memories
        return {
            memory.path: memory.content.encode()
            for store in self.scope.stores.all()
            for memory in memories.list(store.provider_id, view="full")
        }

    def edit_store(self, revision, **changes):
        """Changes a record's memory behind ReviewHub's back; with no changes, deletes it."""
        memories = self.provider.sdk().beta.memory_stores.memories
        record = revision.record
        call = memories.update if changes else memories.delete
        return call(record.memory_id, memory_store_id=record.store.provider_id, **changes)


@pytest.fixture
def provider(settings, tmp_path):
    """The Local provider on loopback, behind the fault wrapper."""
    with FaultyProvider(tmp_path / "provider.sqlite3", local_api_key()) as served:
        settings.LOCAL_PROVIDER_URL = settings.ANTHROPIC_URL = served.url
        settings.DATA_DIR = tmp_path / "data"
        mark_places()
        yield served


@pytest.fixture
def world(db, provider, caplog):
    yield World(provider)
    crashes = [
        each for each in caplog.get_records("call") if each.name.startswith("reviewhub.jobs")
    ]
    assert not crashes, "A job crashed. A test that expects it must call caplog.clear()."


def remedy(world, reason, choice):
    """Clears the first open hold with this reason, and lets the worker go on."""
    held = next(each for each in open_holds() if each.reason == reason)
    user = world.reviewer if choice == Remedy.SEND_WITHOUT else world.owner
    apply_remedy(user, hold_id=held.id, remedy=Remedy(choice))
    work()


def reasons():
    return [held.reason for held in open_holds()]


def status_of(delivery):
    return run_of(runs().get(id=delivery.id)).status


def supplied(world):
    """Read from the provider's side: the record bytes in each message."""
    return [[each.content for each in read_message(message)] for message in world.messages()]
