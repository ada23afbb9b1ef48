"""Turning a source's new revision into proposals. Every step may be repeated."""

from collections.abc import Sequence
from contextlib import suppress

from django.db.models import QuerySet

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.drafting import Draft, Drafter, rule_draft, successor_of
from reviewhub.actions.operations import finish
from reviewhub.actions.proposal_rows import carry_over, close_proposals, save_proposals
from reviewhub.actions.proposals import MAX_RULE_FILE_CHARS, unseen
from reviewhub.models import Operation, Proposal, Record, Revision, SourceRevision
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import SYSTEM, Actor
from reviewhub.queries.changes import left_behind
from reviewhub.queries.claims import LAPSED, Past, histories
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import full_text, head_revisions
from reviewhub.text.locate import Span
from reviewhub.text.reconcile import Fate, reconcile
from reviewhub.text.rules import Rule

RETIRED_POINTER = "Retired: this revision of the source no longer supports the claim."
Purpose = Proposal.Purpose


def _span(proposal: Proposal) -> Span | None:
    start = proposal.quote_start
    return None if start is None else Span(start, start + len(proposal.quote))


class Comparison:
    """The fates of cited passages in one revision. It is slow, so it is made before any lock.

    Each passage is compared from the revision that it cites, however many have come since.
    """

    def __init__(self, revision: SourceRevision, citing: QuerySet[Proposal]) -> None:
        self.revision = revision
        self.drafter = Drafter(revision)
        cited: dict[str, dict[str, Span]] = {}
        for proposal in citing.only("source_revision", "quote", "quote_start").iterator():
            if span := _span(proposal):
                cited.setdefault(proposal.source_revision_id, {})[str(span)] = span
        self._fates = {
            old: reconcile(full_text(old), self.drafter.text, spans).fates
            for old, spans in cited.items()
        }

    def fate_of(self, proposal: Proposal) -> Fate | None:
        """None for a pointer, which only a person can follow."""
        return self._fates.get(proposal.source_revision_id, {}).get(str(_span(proposal)))

    def aim(self, proposal: Proposal) -> bool:
        """Makes the proposal cite this revision, unless nothing in it can be cited."""
        fate = self.fate_of(proposal)
        claims, valid_from = [proposal.claim], None
        quote, near = proposal.quote, None
        if fate and fate.span:
            quote, near = self.drafter.text[fate.span.start : fate.span.end], fate.span.start
        elif not proposal.is_pointer:
            return False
        if fate and fate.state == "unchanged":
            valid_from = proposal.valid_from
        else:
            proposal.purpose = Purpose.UPDATE if proposal.replaces_id else Purpose.NEW
            # A claim that someone worded is theirs to reword.
            follows = fate and fate.old_rule and fate.old_rule.claim == proposal.claim
            if follows and fate and fate.new_rule and self._free(proposal, fate.new_rule.claim):
                claims.insert(0, fate.new_rule.claim)
        for claim in claims:
            with suppress(Refusal):
                draft = Draft(claim, proposal.kind, quote, near is None, near, valid_from)
                self.drafter.fill(proposal, draft)
                return True
        return False

    def _free(self, proposal: Proposal, claim: str) -> bool:
        fingerprint = self.drafter.fingerprint(claim)
        history = histories(
            proposal.scope_id, [fingerprint], stage=self.drafter.stage, ignoring=proposal.record_key
        ).get(fingerprint)
        return history is None or history.past in (*LAPSED, Past.REJECTED)

    def successor(self, head: Revision) -> Proposal:
        proposal = successor_of(head, Purpose.RENEWAL)
        return proposal if self.aim(proposal) else self.retirement(head)

    def retirement(self, head: Revision) -> Proposal:
        proposal = successor_of(head, Purpose.RETIREMENT)
        draft = Draft(proposal.claim, proposal.kind, RETIRED_POINTER, is_pointer=True)
        return self.drafter.fill(proposal, draft)

    def without_open_twins(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """A claim may be open only once."""
        fingerprints = [each.fingerprint for each in proposals]
        rivals = Proposal.objects.filter(fingerprint__in=fingerprints, decided_at=None)
        rivals = rivals.filter(stage__in=[self.drafter.stage, self.revision.id])
        others = rivals.exclude(id__in=[each.id for each in proposals])
        taken = dict(others.values_list("fingerprint", "id"))
        return [
            each for each in proposals if taken.setdefault(each.fingerprint, each.id) == each.id
        ]


def carry_proposals(change: Change, comparison: Comparison, proposals: Sequence[Proposal]) -> None:
    """Proposals still open on an older revision follow their passage, or end."""
    aimed = [each for each in proposals if _worth_carrying(each) and comparison.aim(each)]
    kept = comparison.without_open_twins(aimed)
    kept_ids = {each.id for each in kept}
    ended = [each for each in proposals if each.id not in kept_ids]
    close_proposals(change, ended, "The source changed before this was decided.")
    carry_over(change, kept)


def _worth_carrying(proposal: Proposal) -> bool:
    """What nobody has touched is better derived again, from the record itself."""
    untouched = proposal.proposed_by == SYSTEM.id and not proposal.edited_by and not proposal.reason
    return proposal.purpose != Purpose.RETIREMENT and not (proposal.replaces_id and untouched)


def propose_successors(change: Change, comparison: Comparison, heads: Sequence[Revision]) -> None:
    successors = [comparison.successor(head) for head in heads]
    save_proposals(change, comparison.without_open_twins(successors))


def added_rules(comparison: Comparison) -> list[Rule] | None:
    """Those that the last split revision lacks and no proposal cites. None if never split."""
    revision = comparison.revision
    split = revision.source.revisions.filter(is_split=True, number__isnull=False)
    baseline = split.exclude(id=revision.id).order_by("-number").first()
    if baseline is None or revision.length > MAX_RULE_FILE_CHARS:
        return None
    cited = bytearray(revision.length)
    citing = revision.proposals.exclude(state=Proposal.State.CLOSED)
    for span in filter(None, map(_span, citing)):
        cited[span.start : span.end] = b"\1" * (span.end - span.start)
    rules = reconcile(full_text(baseline.id), comparison.drafter.text, {}).new_rules
    return [rule for rule in rules if cited.find(1, rule.start, rule.end) < 0]


def propose_added(change: Change, comparison: Comparison, rules: Sequence[Rule]) -> list[Rule]:
    """Returns the rules that cannot be records, as when one is too long."""
    drafter, proposals, unfit = comparison.drafter, [], []
    for rule in rules:
        try:
            proposals.append(drafter.fill(Proposal(), rule_draft(drafter.text, rule)))
        except Refusal:
            unfit.append(rule)
    save_proposals(change, unseen(change, proposals, drafter.stage, allowing=LAPSED))
    return unfit


def reopen(actor: Actor, *, record_id: str, retire: bool) -> Proposal:
    """For a record that a source change stopped, and whose proposal was rejected."""
    record, _ = find(actor, Record.objects.all(), record_id, Right.PROPOSE)
    if (head := record.head) is None:
        raise Stale("This record has no approved revision.")
    revision = head_revisions().select_related("source").get(source=head.source_revision.source_id)
    comparison = Comparison(revision, Proposal.objects.filter(id=head.proposal_id))
    with scope_change(actor, head.scope_id, Right.PROPOSE) as change:
        still_head = head_revisions().filter(id=revision.id).exists()
        if not still_head or not left_behind(revision).filter(id=head.id).exists():
            raise Stale("This record no longer needs a new proposal.")
        proposal = comparison.retirement(head) if retire else comparison.successor(head)
        if not comparison.without_open_twins([proposal]):
            raise Stale("The same claim is already waiting for review. Decide that one first.")
        save_proposals(change, [proposal])
    return proposal


def finish_reconciling(
    change: Change, operation: Operation, revision: SourceRevision, unfit: list[Rule] | None
) -> None:
    """`unfit` is None if the source is not split into rules."""
    row = SourceRevision.objects.filter(id=revision.id)
    row.update(reconciling=False)
    if unfit is not None:
        row.update(is_split=True, unfit_rules=len(unfit))
    if not revision.discarded_at:
        change.log("source.reconciled", revision.source_id, related=[revision.id])
    finish(change, [operation])
