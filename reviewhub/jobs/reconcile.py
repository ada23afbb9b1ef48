"""Compares a source's revision with what cites it, a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from django.db.models import F, Model, Q, QuerySet

from reviewhub.actions.acceptance import accept_waiting
from reviewhub.actions.change import CHUNK, Change
from reviewhub.actions.operations import Later, Stop, finish, leased_change
from reviewhub.actions.proposal_rows import close_proposals
from reviewhub.actions.reconciliation import (
    Comparison,
    added_rules,
    carry_proposals,
    finish_reconciling,
    propose_added,
    propose_successors,
)
from reviewhub.models import Operation, Proposal, SourceRevision
from reviewhub.queries.batches import batched
from reviewhub.queries.candidates import reviewable
from reviewhub.queries.changes import unreconciled
from reviewhub.text.rules import Rule

Row = TypeVar("Row", bound=Model)


class Overtaken(Exception):
    """The source has moved on. Whatever moved it has queued its own operation."""


def reconcile(operation: Operation) -> Later | Stop | None:
    revisions = SourceRevision.objects.select_related("source")
    if revision := revisions.filter(id=operation.plan["revision"]).first():
        with suppress(Overtaken):
            _Reconciler(operation, revision).run()
            return None
    with leased_change(operation) as change:
        finish(change, [operation], Operation.State.CANCELLED)
    return None


class _Reconciler:
    def __init__(self, operation: Operation, revision: SourceRevision) -> None:
        self.operation, self.revision = operation, revision
        self.open = reviewable().filter(decided_at=None)

    def run(self) -> None:
        revision, unfit = self.revision, None
        mine = self.open.filter(source_revision=revision)
        if revision.discarded_at:
            for rows in _chunks(mine):
                with self._change() as change:
                    close_proposals(change, list(rows), "Its staged revision did not take effect.")
        elif revision.is_head or revision.is_staged:
            # What was signed ahead goes first: the agents are without it until then.
            if revision.is_head:
                for rows in _chunks(mine.filter(signed_at__isnull=False)):
                    with self._change() as change:
                        accept_waiting(change, list(rows))
            unfit = self._propose()
        else:
            raise Overtaken
        with self._change() as change:
            finish_reconciling(change, self.operation, revision, unfit)

    def _propose(self) -> list[Rule] | None:
        revision = self.revision
        older = revision.source.revisions.filter(number__isnull=False).exclude(id=revision.id)
        citing = Proposal.objects.filter(source_revision__in=older).filter(
            Q(decided_at=None) | Q(revision__record__head=F("revision"))
        )
        comparison = Comparison(revision, citing)
        if revision.is_head:
            for proposals in _chunks(self.open.filter(source_revision__in=older)):
                with self._change() as change:
                    carry_proposals(change, comparison, list(proposals))
        for heads in _chunks(unreconciled(revision).select_related("proposal")):
            with self._change() as change:
                propose_successors(change, comparison, list(heads))
        rules = added_rules(comparison)
        if rules is None:
            return None
        unfit = []
        for chunk in batched(rules, CHUNK):
            with self._change() as change:
                unfit += propose_added(change, comparison, chunk)
        return unfit

    @contextmanager
    def _change(self) -> Iterator[Change]:
        revision = self.revision
        with leased_change(self.operation) as change:
            as_found = SourceRevision.objects.filter(
                id=revision.id,
                number=revision.number,
                discarded_at=revision.discarded_at,
                source__withdrawn_at=None,
                source__erased_at=None,
                source__scope__withdrawn_at=None,
            )
            if revision.number:
                as_found = as_found.filter(source__head_number=revision.number)
            if not as_found.exists():
                raise Overtaken
            yield change


def _chunks(rows: QuerySet[Row]) -> Iterator[QuerySet[Row]]:
    """Each chunk is a query, so that it is read under the lock and holds only what still fits."""
    ids = list(rows.order_by("pk").values_list("pk", flat=True))
    for chunk in batched(ids, CHUNK):
        yield rows.filter(pk__in=chunk).order_by("pk")
