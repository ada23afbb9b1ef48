"""What a withdrawal or an erasure would reach, and who already received it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.db.models.lookups import IsNull

from reviewhub.formats.entry import Header
from reviewhub.models import (
    Delivery,
    DeliveryItem,
    Entry,
    Operation,
    Proposal,
    Record,
    Revision,
    Send,
    Source,
)
from reviewhub.models.erasures import Erasure, LegalHold
from reviewhub.queries.deliveries import NOT_SENT

Row = TypeVar("Row", bound=Model)


def _any_of(first: QuerySet[Row], *others: QuerySet[Row]) -> QuerySet[Row]:
    """Given OR between subqueries, PostgreSQL reads the whole table."""
    if not others:
        return first
    ids = first.values("pk").union(*(each.values("pk") for each in others), all=True)
    return first.model._default_manager.filter(pk__in=ids)


def proposals_of(target_ids: Collection[str]) -> QuerySet[Proposal]:
    """Each ID is a record's, standing for all its proposals, or a single proposal's."""
    return Proposal.objects.filter(Q(record_key__in=target_ids) | Q(id__in=target_ids))


def twins_of(scope_id: str, going: QuerySet[Proposal]) -> QuerySet[Proposal]:
    """Other proposals of the same claims that never took effect, such as rejected ones."""
    same = Proposal.objects.filter(fingerprint__in=going.values("fingerprint"))
    # Read apart: in one query with the rest, PostgreSQL reads every proposal.
    ids = {*same.values_list("id", flat=True)} - {*going.values_list("id", flat=True)}
    others = Proposal.objects.filter(id__in=ids)
    surviving = others.filter(revision__accepted_at__isnull=False).values("fingerprint")
    held = LegalHold.objects.filter(scope=scope_id).values("target_id")
    return (
        others.filter(revision__accepted_at=None)
        .filter(Q(replaces=None) | ~Q(fingerprint__in=surviving))
        .exclude(record_key__in=held)
        .exclude(source_revision__source__in=held)
    )


def sends_with(revisions: QuerySet[Revision]) -> QuerySet[Send]:
    """An abandoned send may date from before its run left the revision out."""
    items = DeliveryItem.objects.filter(revision__in=revisions)
    return _any_of(
        Send.objects.filter(delivery__in=items.filter(left_out=False).values("delivery")),
        Send.objects.filter(delivery__in=items.values("delivery"), abandoned_at__isnull=False),
    )


def item_for(proposal: Proposal) -> str:
    """Erasing a proposal takes its record too, unless the record stands without it."""
    stands = Record.objects.filter(id=proposal.record_key, head__isnull=False).exists()
    accepted = Revision.objects.filter(proposal=proposal, accepted_at__isnull=False).exists()
    return proposal.id if stands and not accepted else proposal.record_key


@dataclass(frozen=True)
class Target:
    """The given items, or with none a source, or with neither the whole scope."""

    kind: Erasure.Kind
    id: str
    scope_id: str
    items: Sequence[str] = ()

    @classmethod
    def of(cls, row: Any) -> Self:
        match row:
            case Record():
                return cls(Erasure.Kind.RECORD, row.id, row.scope_id, [row.id])
            case Proposal():
                return cls(Erasure.Kind.PROPOSAL, row.id, row.scope_id, [item_for(row)])
            case Source():
                return cls(Erasure.Kind.SOURCE, row.id, row.scope_id)
            case _:
                return cls(Erasure.Kind.SCOPE, row.id, row.id)

    @property
    def confirmation(self) -> str:
        """What an owner types to erase it."""
        return f"erase this {self.kind}"

    def proposals(self) -> QuerySet[Proposal]:
        return _any_of(*self._proposals())

    def _proposals(self) -> list[QuerySet[Proposal]]:
        if self.items:
            return [proposals_of(self.items)]
        of_scope = Proposal.objects.filter(scope=self.scope_id)
        if self.kind == Erasure.Kind.SOURCE:
            signed = Revision.objects.filter(source_revision__source=self.id).values("record")
            return [
                of_scope.filter(source_revision__source=self.id),
                of_scope.filter(record_key__in=signed),
            ]
        return [of_scope]

    def erased_proposals(self) -> QuerySet[Proposal]:
        own = self.proposals()
        if self.kind == Erasure.Kind.SCOPE:
            return own
        # Read now: nested in a preview's queries, this is deeper than SQLite can parse.
        twins = list(twins_of(self.scope_id, own).values_list("id", flat=True))
        return _any_of(*self._proposals(), Proposal.objects.filter(id__in=twins)) if twins else own

    def revisions(self) -> QuerySet[Revision]:
        return Revision.objects.filter(proposal__in=self.proposals())

    def records(self) -> QuerySet[Record]:
        if self.kind == Erasure.Kind.SCOPE:
            accepted = Revision.objects.filter(record=OuterRef("id"), accepted_at__isnull=False)
            return Record.objects.filter(Exists(accepted), scope=self.id)
        return Record.objects.filter(
            id__in=self.revisions().exclude(accepted_at=None).values("record")
        )

    def sources(self) -> QuerySet[Source]:
        if self.kind == Erasure.Kind.SCOPE:
            return Source.objects.filter(scope=self.id, erased_at=None)
        cited = self.erased_proposals().values("source_revision__source")
        return _any_of(Source.objects.filter(id__in=cited), Source.objects.filter(id=self.id))

    def shared_sources(self) -> QuerySet[Source]:
        """Those that something else cites, so that their text stays."""
        if self.kind == Erasure.Kind.SCOPE:
            return Source.objects.none()
        others = Proposal.objects.filter(source_revision__source=OuterRef("id"))
        return self.sources().filter(Exists(others.exclude(id__in=self.erased_proposals())))

    def recipients(self) -> QuerySet[Send]:
        if self.kind == Erasure.Kind.SCOPE:
            items = DeliveryItem.objects.filter(delivery=OuterRef("delivery"))
            carried = Q(left_out=False) | IsNull(OuterRef("abandoned_at"), False)
            sends = Send.objects.filter(Exists(items.filter(carried)), scope=self.id)
        else:
            sends = sends_with(self.revisions())
        return sends.exclude(marked_at=None).exclude(stop_reason=NOT_SENT)

    def running(self) -> QuerySet[Send]:
        """A work session stays open after its first answer, until it has been interrupted."""
        interrupted = Operation.objects.filter(
            send=OuterRef("id"), kind=Operation.Kind.INTERRUPT, state=Operation.State.CONFIRMED
        )
        at_work = Q(~Exists(interrupted), delivery__kind=Delivery.Kind.WORK)
        return self.recipients().filter(
            Q(ended_at=None) | at_work,
            abandoned_at=None,
            erased_at=None,
            delivery__joint__erased_at=None,
        )

    def is_settling(self) -> bool:
        """A send was marked, and it is not yet known whether it arrived."""
        return self.running().filter(sent_at=None, ended_at=None).exists()

    def unfinished_work(self) -> QuerySet[Operation]:
        """What a withdrawal still has to do."""
        deletions, interrupts = (
            Q(kind=Operation.Kind.DELETE_MEMORY),
            Q(kind=Operation.Kind.INTERRUPT),
        )
        if self.kind != Erasure.Kind.SCOPE:
            deletions &= Q(record__in=self.records())
            interrupts &= Q(send__in=self.recipients())
        mine = deletions | interrupts
        if not self.items:
            mine |= Q(kind=Operation.Kind.WITHDRAW)
        states = (Operation.State.PENDING, Operation.State.HELD)
        return Operation.objects.filter(mine, scope=self.scope_id, state__in=states)

    def legal_holds(self) -> QuerySet[LegalHold]:
        holds = LegalHold.objects.filter(scope=self.scope_id)
        if self.kind == Erasure.Kind.SCOPE:
            return holds
        return holds.filter(
            Q(target_id__in=[self.scope_id, self.id])
            | Q(target_id__in=self.proposals().values("record_key"))
            | Q(target_id__in=self.proposals().values("source_revision__source"))
        )


def erasure_of(target_id: str) -> Erasure | None:
    """The erasure that named this record, proposal, source or scope, or took it along."""
    named = Erasure.objects.filter(target_id=target_id).first()
    entries = Entry.objects.filter(subject_id=target_id, action="erasure.requested")
    if named or not (entry := entries.order_by("index").first()):
        return named
    return Erasure.objects.get(id=Header.decode(entry.header).related[0])
