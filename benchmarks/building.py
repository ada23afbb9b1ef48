"""Real rows, made through the product's actions. Needs Django set up."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from django.utils import timezone

from benchmarks.client import expect
from benchmarks.texts import Text, document
from reviewhub.actions.accounts import accept_invitation
from reviewhub.actions.approvals import approve
from reviewhub.actions.change import CHUNK, scope_change
from reviewhub.actions.drafting import Draft, Drafter
from reviewhub.actions.members import invite
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.actions.runs import check_answers, start_run
from reviewhub.actions.sources import add_source
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Delivery, Kind, Operation, Proposal, Revision, Scope
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.batches import batched
from reviewhub.queries.candidates import build_candidates, reviewable


def token_of(link: str) -> str:
    return link.split("/")[-2]


def work() -> None:
    """Does the worker's part, until nothing is pending."""
    pending = Operation.objects.filter(state=Operation.State.PENDING).order_by("due_at")
    while operation := pending.first():
        expect(not operation.failures, operation.note)
        time.sleep(max((operation.due_at - timezone.now()).total_seconds(), 0))
        run_operation(operation.id)


def join(owner: User, scope: Scope, email: str, role: str, password: str) -> User:
    token = token_of(invite(owner, scope_id=scope.id, email=email, roles=[role]))
    name = email.partition("@")[0].title()
    return User(accept_invitation(token=token, user=None, name=name, password=password), "password")


@dataclass(frozen=True)
class Team:
    """The owner proposes and the reviewer signs. The scope permits all of its sources."""

    scope: Scope
    owner: User
    reviewer: User
    texts: Iterator[Text]

    def propose(self, count: int, per_source: int = 100) -> list[Proposal]:
        """On new sources, one claim for each paragraph."""
        made = []
        for texts in batched(islice(self.texts, count), per_source):
            text, title = document(texts), f"SRC-{self.scope.sources.count():07d}"
            drafter = Drafter(
                add_source(self.owner, scope_id=self.scope.id, title=title, data=text.encode())
            )
            at, proposals = 0, []
            for number, each in enumerate(texts):
                at = text.index(each.quote, at)
                draft = Draft(each.claim, Kind.values[number % len(Kind)], each.quote, near=at)
                proposals.append(drafter.fill(Proposal(), draft))
            for some in batched(proposals, CHUNK):
                with scope_change(self.owner, self.scope.id, Right.PROPOSE) as change:
                    save_proposals(change, some)
            made += proposals
        return made

    def approve(self, proposals: list[Proposal]) -> list[Revision]:
        revisions = []
        for some in batched([each.id for each in proposals], CHUNK):
            now = timezone.now()
            opened = [(each, now) for each in reviewable().filter(id__in=some)]
            candidates = build_candidates(self.reviewer, self.scope, opened)
            tokens = [each.seen.token() for each in candidates]
            revisions += approve(self.reviewer, scope_id=self.scope.id, tokens=tokens)
        return revisions

    def store(self, count: int, per_source: int = 100) -> list[Revision]:
        """Approved, written, read back and frozen."""
        revisions = self.approve(self.propose(count, per_source))
        work()
        return revisions

    def run(self, revisions: list[Revision]) -> Delivery:
        """Asked, answered and checked."""
        record_ids = [each.record_id for each in revisions]
        run = start_run(
            self.reviewer, scope_id=self.scope.id, question="What holds?", record_ids=record_ids
        )
        work()
        verdicts = {send.id: True for send in run.sends.all()}
        check_answers(
            self.reviewer, delivery_id=run.id, revision_ids=[revisions[0].id], verdicts=verdicts
        )
        return run
