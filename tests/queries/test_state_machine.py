"""Random histories, judged by what the provider's sessions hold.

The model shares no rule with the product: it remembers what the test did, and nothing else.
"""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from reviewhub.actions import records
from reviewhub.actions.acceptance import acknowledge
from reviewhub.actions.permissions import grant_permission, revoke_permission
from reviewhub.actions.renewals import queue_renewals
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.actions.withdrawals import withdraw_records
from reviewhub.formats.message import read_message
from reviewhub.models import Proposal, Revision
from reviewhub.models.records import Dispute
from reviewhub.queries.refusals import Refusal
from tests.support.clock import Clock
from tests.support.faults import before
from tests.support.world import from_another_thread, work

FRESH_DAYS = 180
LINES = [f"Service {number} is deployed by its own team." for number in range(40)]


@dataclass
class Known:
    revision: Revision
    content: bytes
    source: int
    edition: int
    day: int
    disputed: bool = False
    withdrawn: bool = False
    tampered: bool = False


class Machine:
    def __init__(self, world, clock, seed):
        self.world, self.clock, self.rng = world, clock, random.Random(seed)
        self.sources = [world.add_source(self.text(0)) for _ in range(2)]
        self.editions, self.permitted = [0, 0], [True, True]
        self.unsaid, self.known, self.sessions, self.seen = list(LINES), {}, set(), Counter()

    def text(self, edition):
        # Editions alternate, so a source returns to bytes that it had before.
        return "\n\n".join([*LINES, f"Edition {edition % 2}."])

    def unfit(self, known):
        reasons = {
            "withdrawn": known.withdrawn,
            "disputed": known.disputed,
            "source changed": known.edition != self.editions[known.source],
            "expired": self.clock.day - known.day >= FRESH_DAYS,
            "unpermitted": not self.permitted[known.source],
        }
        return [reason for reason, applies in reasons.items() if applies]

    def pick(self):
        """Mostly a record that may be sent, so that one fault is not hidden behind another."""
        if self.known and self.rng.random() < 0.25:
            return self.rng.choice(list(self.known.values())[-4:])
        fit = [each for each in self.known.values() if not self.unfit(each) and not each.tampered]
        if fit:
            return self.rng.choice(fit)
        self.propose()
        work()
        return self.pick()

    def propose(self):
        source = self.rng.randrange(len(self.sources))
        if not self.permitted[source]:
            self.toggle_permission(source)
        self.approve(self.world.propose(self.unsaid.pop(), source=self.sources[source]))

    def approve(self, proposal=None):
        waiting = Proposal.objects.filter(decided_at=None, purpose__in=["new", "renewal"])
        proposal = proposal or waiting.order_by("proposed_at", "claim").last()
        if proposal is None:
            return
        try:
            revision = self.world.approve(proposal)
        except Refusal:
            return
        with suppress(Refusal):
            acknowledge(self.world.owner, proposal_id=proposal.id)
        source = self.sources.index(proposal.source_revision.source)
        known = Known(revision, revision.content, source, self.editions[source], self.clock.day)
        if old := self.known.pop(revision.record_id, None):
            known.disputed, known.withdrawn = old.disputed, old.withdrawn
            known.tampered = old.tampered
        self.known[revision.record_id] = known

    def change_source(self, known):
        self.editions[known.source] += 1
        upload = Upload(self.text(self.editions[known.source]).encode())
        source_id = self.sources[known.source].id
        revise_source(self.world.contributor, source_id=source_id, upload=upload)

    def expire(self, known):
        self.clock.day += self.rng.choice([170, 185])
        queue_renewals()

    def dispute(self, known):
        record = {"record_id": known.revision.record_id, "reason": "Because."}
        if known.withdrawn:
            return
        if known.disputed:
            latest = Dispute.objects.filter(revision__record=record["record_id"]).latest("id")
            records.dismiss_dispute(self.world.reviewer, dispute_id=latest.id, **record)
        else:
            records.dispute(self.world.contributor, **record)
        known.disputed = not known.disputed

    def withdraw(self, known):
        ids = [known.revision.record_id]
        withdraw_records(self.world.owner, scope_id=self.world.scope.id, record_ids=ids)
        known.withdrawn = True

    def permit(self, known):
        self.toggle_permission(known.source)

    def toggle_permission(self, source):
        scope = {"scope_id": self.world.scope.id}
        permission = grant_permission(self.world.owner, **scope, source_id=self.sources[source].id)
        if self.permitted[source]:
            revoke_permission(self.world.owner, **scope, permission_id=permission.id)
        self.permitted[source] = not self.permitted[source]

    def edit_store(self, known):
        revision = Revision.objects.get(id=known.revision.id)
        if revision.record.memory_id:
            self.world.edit_store(revision, content=known.content.decode().replace("own", "old"))
            known.tampered = True

    def run(self, known, change=None, midway=False):
        """`change` comes after the run was asked for: at once, or once its records are frozen."""
        self.world.provider.reset()
        fit = not self.unfit(known) and not known.tampered
        try:
            self.world.start_run(known.revision)
        except Refusal:
            assert not fit
            return
        if change and midway:
            fault = before(from_another_thread(lambda: change(known)))
            self.world.provider.inject("GET", "/environments/", fault)
        elif change:
            change(known)
        work()
        received = self.judge()
        if fit and not self.unfit(known) and not known.tampered:
            assert received == [known.content] * 2
        elif known.tampered:
            assert received == []
        self.seen[" and ".join(self.unfit(known)) or ("sent" if received else "store edited")] += 1

    def judge(self):
        """The invariant, over what arrived since the last look."""
        sessions = self.world.provider.sdk().beta.sessions
        new = {session.id for session in sessions.list()} - self.sessions
        self.sessions |= new
        received = [
            each.content
            for session_id in new
            for event in sessions.events.list(session_id)
            if event.type == "user.message"
            for each in read_message(event.content[0].text.encode())
        ]
        allowed = {known.content for known in self.known.values() if not self.unfit(known)}
        assert allowed.issuperset(received)
        return received

    def steps(self):
        """Each change at each moment, among proposals, approvals and plain runs."""
        racing = [self.change_source, self.dispute, self.withdraw, self.permit]
        changes = [*racing, self.expire, self.edit_store]
        return [
            *[self.propose] * 4,
            *[self.approve] * 10,
            *[lambda: self.run(self.pick())] * 10,
            *[lambda change=change: change(self.pick()) for change in changes],
            *[lambda change=change: self.run(self.pick(), change) for change in changes * 2],
            *[lambda change=change: self.run(self.pick(), change, True) for change in racing * 2],
        ]


def test_a_session_receives_only_what_was_approved_current_fresh_and_permitted(world, monkeypatch):
    machine = Machine(world, Clock(monkeypatch), seed=1)
    steps = machine.steps()
    machine.rng.shuffle(steps)
    for step in steps:
        step()
        work()
        assert machine.judge() == []
    # Each of these was at some time the only thing wrong with a record.
    alone = {"withdrawn", "disputed", "source changed", "expired", "unpermitted", "store edited"}
    assert set(machine.seen) >= {"sent", *alone}
