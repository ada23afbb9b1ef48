"""Proposing claims, and editing them while they are open."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.drafting import Draft, Drafter, rule_draft
from reviewhub.actions.proposal_rows import save_edit, save_proposals
from reviewhub.models import Proposal, SourceRevision
from reviewhub.queries.access import Right, access_of, find
from reviewhub.queries.actors import Actor
from reviewhub.queries.batches import batched
from reviewhub.queries.candidates import decided_sentence, require_evidence, reviewable
from reviewhub.queries.claims import LAPSED, History, Past, histories
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal, Stale
from reviewhub.queries.sources import head_revisions, stages
from reviewhub.queries.wordings import histories_through_edits
from reviewhub.text.rules import split_rules

MAX_RULE_FILE_CHARS = 2_000_000


class Repeated(Refusal):
    """The scope has seen this claim before."""

    def __init__(self, history: History, *, may_repeat: bool = False) -> None:
        super().__init__(f"This claim {history.past.value}.", field="claim")
        self.earlier, self.may_repeat = history.proposal, may_repeat


@dataclass
class Split:
    created: list[Proposal] = field(default_factory=list)
    repeated: int = 0
    problems: list[str] = field(default_factory=list)


def _head_of(actor: Actor, source_id: str) -> SourceRevision:
    revision = head_revisions().select_related("source").filter(source_id=source_id).first()
    if revision is None:
        raise NotVisible
    access_of(actor, revision.source.scope_id).require(Right.PROPOSE)
    return revision


def require_still_head(change: Change, revision: SourceRevision) -> None:
    live = (head_revisions() | stages()).filter(id=revision.id, source__withdrawn_at=None)
    if change.scope.withdrawn_at or not live.exists():
        raise Stale("The source has changed or was withdrawn. Open it again.")


def unseen(
    change: Change, proposals: Sequence[Proposal], stage: str, allowing: Collection[Past]
) -> list[Proposal]:
    """One proposal for each claim that is new to the scope, or has one of these pasts."""
    known = histories_through_edits(
        change.scope.id, [each.fingerprint for each in proposals], stage=stage
    )
    first: dict[str, Proposal] = {}
    for each in proposals:
        if each.fingerprint not in known or known[each.fingerprint].past in allowing:
            first.setdefault(each.fingerprint, each)
    return list(first.values())


def propose(actor: Actor, *, source_id: str, draft: Draft, again: bool = False) -> Proposal:
    """`again` knowingly brings back a claim that was rejected or has lapsed."""
    revision = _head_of(actor, source_id)
    proposal = Drafter(revision).fill(Proposal(), draft)
    with scope_change(actor, proposal.scope_id, Right.PROPOSE) as change:
        require_still_head(change, revision)
        if history := histories(change.scope.id, [proposal.fingerprint]).get(proposal.fingerprint):
            may_repeat = history.past in (*LAPSED, Past.REJECTED) or (
                history.past == Past.WITHDRAWN and access_of(actor, change.scope.id)["own"]
            )
            if not (again and may_repeat):
                raise Repeated(history, may_repeat=may_repeat)
        save_proposals(change, [proposal])
    return proposal


def propose_rules(actor: Actor, *, source_id: str) -> Split:
    """One proposal per rule of a Markdown rule file. A second time adds nothing."""
    revision = _head_of(actor, source_id)
    if revision.length > MAX_RULE_FILE_CHARS:
        raise Refusal(
            f"A source of more than {MAX_RULE_FILE_CHARS:,} characters cannot be split into "
            "rules. Select the passages that you need instead."
        )
    drafter = Drafter(revision)
    split = Split()
    for some in batched(split_rules(drafter.text), CHUNK):
        proposals = []
        for rule in some:
            try:
                proposals.append(drafter.fill(Proposal(), rule_draft(drafter.text, rule)))
            except Refusal as refusal:
                line = drafter.text.count("\n", 0, rule.start) + 1
                split.problems.append(f"Line {line}: {refusal}")
        with scope_change(actor, revision.source.scope_id, Right.PROPOSE) as change:
            require_still_head(change, revision)
            new = unseen(change, proposals, "", allowing=[Past.CLOSED])
            SourceRevision.objects.filter(id=revision.id).update(is_split=True)
            save_proposals(change, new)
        split.created += new
        split.repeated += len(proposals) - len(new)
    return split


def open_proposal(proposal_id: str, version: int) -> Proposal:
    """Read under the scope lock: the proposal, if it is still as the page showed it."""
    proposal = reviewable().get(id=proposal_id)
    if not proposal.is_open:
        raise Stale(decided_sentence(proposal))
    if proposal.version != version:
        raise Stale("The proposal was edited after you opened it.")
    return proposal


def editable_proposal(actor: Actor, proposal_id: str) -> Proposal:
    proposal, access = find(actor, reviewable(), proposal_id, Right.PROPOSE)
    if Right.REVIEW not in access.rights and proposal.proposed_by != actor.id:
        raise Forbidden("Only a reviewer or whoever proposed it can edit a proposal.")
    return proposal


def quotable_revision(proposal: Proposal) -> SourceRevision:
    require_evidence([proposal])
    cited = proposal.cited
    return cited if cited.is_staged else head_revisions().get(source_id=cited.source_id)


def edit_proposal(actor: Actor, *, proposal_id: str, version: int, draft: Draft) -> None:
    """Makes a new candidate, quoted from the source's latest revision or its own stage."""
    edited = editable_proposal(actor, proposal_id)
    revision = quotable_revision(edited)
    Drafter(revision).fill(edited, draft)
    with scope_change(actor, edited.scope_id, Right.PROPOSE) as change:
        stored = open_proposal(proposal_id, version)
        if hasattr(stored, "revision"):
            raise Stale("A signature has frozen these bytes. Reject it and propose a new claim.")
        require_still_head(change, revision)
        require_unclaimed(edited)
        if stored.replaces:
            edited.replaces_id = stored.replaces.record.head_id
            edited.purpose = Proposal.Purpose.UPDATE
        edited.state, edited.version = Proposal.State.PENDING, version + 1
        edited.edited_by = sorted({*stored.edited_by, actor.id})
        edited.reason, edited.decided_by_id = stored.reason, stored.decided_by_id
        save_edit(change, edited)


def require_unclaimed(edited: Proposal) -> None:
    claim = edited.fingerprint
    found = histories(edited.scope_id, [claim], stage=edited.stage, ignoring=edited.record_key)
    if claim in found and found[claim].past not in (*LAPSED, Past.REJECTED):
        raise Repeated(found[claim])
    twins = Proposal.objects.filter(fingerprint=claim, stage=edited.stage, decided_at=None)
    if twin := twins.exclude(id=edited.id).first():
        raise Repeated(History(Past.OPEN, twin))
