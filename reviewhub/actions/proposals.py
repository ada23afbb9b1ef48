"""Proposing claims, and editing them while they are open."""

import hmac
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from reviewhub.actions.bulk import insert_objects
from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.indexing import index, prepare, reindex, unindex
from reviewhub.actions.inputs import check_text
from reviewhub.actions.wordings import keep_wording
from reviewhub.formats.record import MAX_CLAIM_CHARS, MAX_QUOTE_CHARS, InvalidRecord
from reviewhub.models import Kind, Proposal, Revision, SourceRevision
from reviewhub.models.fields import random_id
from reviewhub.queries.access import Right, access_of, find
from reviewhub.queries.actors import Actor
from reviewhub.queries.candidates import (
    decided_sentence,
    record_bytes,
    require_evidence,
    reviewable,
)
from reviewhub.queries.claims import LAPSED, History, Past, histories
from reviewhub.queries.installation import keys
from reviewhub.queries.neighbours import key_secret
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal, Stale
from reviewhub.queries.sources import Slices, full_text, head_revisions, stages
from reviewhub.queries.wordings import histories_through_edits
from reviewhub.text.locate import closest, locate
from reviewhub.text.rules import QuoteContexts, Rule, split_rules

MAX_RULE_FILE_CHARS = 2_000_000
# Stands in for the reviewer's ID, which has a fixed length, when a record's size is checked.
_ANY_REVIEWER = random_id("usr")


@dataclass(frozen=True)
class Draft:
    claim: str
    kind: str
    quote: str
    is_pointer: bool = False
    # Where the quote was selected, to choose between repeats of it.
    near: int | None = None
    valid_from: datetime | None = None
    # What the quote stands under, where that is already known.
    context: str | None = None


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


def fingerprint(secret: bytes, scope_id: str, claim: str) -> str:
    plain = " ".join(unicodedata.normalize("NFC", claim).split())
    return hmac.digest(secret, f"{scope_id}\n{plain}".encode(), "sha256").hex()


class Drafter:
    """Checks drafts against one source revision, outside any transaction."""

    def __init__(self, revision: SourceRevision) -> None:
        self.revision = revision
        self.text = full_text(revision.id)
        self.stage = "" if revision.number else revision.id
        self._secret = keys().secret("fingerprint")
        self._key_secret = key_secret()
        self._contexts = QuoteContexts(self.text)

    def fingerprint(self, claim: str) -> str:
        return fingerprint(self._secret, self.revision.source.scope_id, claim)

    def fill(self, proposal: Proposal, draft: Draft) -> Proposal:
        proposal.scope_id = self.revision.source.scope_id
        proposal.source_revision, proposal.stage = self.revision, self.stage
        proposal.claim = check_text(draft.claim, field="claim", limit=MAX_CLAIM_CHARS)
        proposal.quote, proposal.quote_start = self._quote(draft)
        if draft.kind not in Kind.values:
            raise Refusal(f"The kind must be one of {', '.join(Kind.values)}.", field="kind")
        proposal.kind = draft.kind
        proposal.valid_from = (draft.valid_from or self.revision.effective_at).replace(
            microsecond=0
        )
        proposal.fingerprint = self.fingerprint(draft.claim)
        try:
            record_bytes(proposal, _ANY_REVIEWER, timezone.now())
        except InvalidRecord as invalid:
            raise Refusal(f"This would not be a valid record: {invalid}") from None
        known = draft.context
        prepare(proposal, self._context(proposal) if known is None else known, self._key_secret)
        return proposal

    def _context(self, proposal: Proposal) -> str:
        if (start := proposal.quote_start) is None:
            return ""
        revision, titles = self.revision, []
        # Only Markdown shows its headings in its text.
        if revision.media_type != "text/markdown":
            titles = Slices([(revision.id, start, start + 1)]).headings(revision.id, start)
        return self._contexts.at(start, titles)

    def _quote(self, draft: Draft) -> tuple[str, int | None]:
        quote = check_text(draft.quote, field="quote", limit=MAX_QUOTE_CHARS)
        if draft.is_pointer:
            return quote, None
        if not self.text:
            raise Refusal("This source has no text to quote. Give a pointer.", field="quote")
        if draft.near is not None and self.text.startswith(quote, draft.near):
            return quote, draft.near
        span = locate(self.text, quote, near=draft.near)
        if span is None:
            like = closest(self.text, quote)
            hint = f" The closest passage is: “{self.text[like.start : like.end]}”" if like else ""
            raise Refusal(f"The quote is not in the source.{hint}", field="quote")
        found = self.text[span.start : span.end]
        return check_text(found, field="quote", limit=MAX_QUOTE_CHARS), span.start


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


def rule_draft(text: str, rule: Rule) -> Draft:
    quote = text[rule.start : rule.end]
    return Draft(rule.claim, rule.kind, quote, near=rule.start, context=rule.context)


def successor_of(revision: Revision, purpose: Proposal.Purpose) -> Proposal:
    """An unsaved proposal to replace the revision. `Drafter.fill` changes what it says."""
    base = revision.proposal
    return Proposal(
        scope_id=revision.scope_id,
        record_key=revision.record_id,
        replaces=revision,
        purpose=purpose,
        kind=base.kind,
        claim=base.claim,
        fingerprint=base.fingerprint,
        source_revision_id=base.source_revision_id,
        quote=base.quote,
        quote_start=base.quote_start,
        valid_from=base.valid_from,
    )


def save_proposals(change: Change, proposals: Sequence[Proposal]) -> None:
    for proposal in proposals:
        if not proposal.proposed_by:
            proposal.proposed_by, proposal.proposed_at = change.actor.id, change.now
        _log(change, "proposal.made", proposal)
    insert_objects(Proposal, proposals)
    index(change, proposals)


def save_edit(change: Change, proposal: Proposal) -> None:
    keep_wording(proposal)
    proposal.save()
    reindex(change, [proposal])
    _log(change, "proposal.edited", proposal)


def close_proposals(change: Change, proposals: Sequence[Proposal], reason: str) -> None:
    if not proposals:
        return
    Proposal.objects.filter(id__in=[each.id for each in proposals]).update(
        state=Proposal.State.CLOSED, reason=reason, decided_by=None, decided_at=change.now
    )
    unindex([each.id for each in proposals])
    for proposal in proposals:
        change.log("proposal.closed", proposal.id, record_id=proposal.record_key, reason=reason)


def carry_over(change: Change, proposals: Sequence[Proposal]) -> None:
    """Saves proposals that were aimed at a newer source revision or record head.

    Signed bytes cannot change, so a signed one is closed and an unsigned copy takes its place.
    """
    if not proposals:
        return
    signed = [each for each in proposals if hasattr(each, "revision")]
    close_proposals(change, signed, "What it was signed against has changed. A copy is in review.")
    save_proposals(change, [_unsigned_copy(each) for each in signed])
    unsigned = [each for each in proposals if not hasattr(each, "revision")]
    for proposal in unsigned:
        proposal.version += 1
        proposal.save()
        _log(change, "proposal.carried", proposal)
    reindex(change, unsigned)


def _unsigned_copy(proposal: Proposal) -> Proposal:
    fresh = {"id", "version", "signed_at", "acknowledged_by"}
    if proposal.replaces_id is None:
        fresh.add("record_key")
    names = {each.attname for each in Proposal._meta.concrete_fields} - fresh
    return Proposal(**{name: getattr(proposal, name) for name in names})


def _log(change: Change, action: str, proposal: Proposal) -> None:
    change.log(
        action,
        proposal.id,
        record_id=proposal.record_key,
        related=[proposal.source_revision_id] if proposal.source_revision_id else [],
        kind=proposal.kind,
        claim=proposal.claim,
    )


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
    rules = split_rules(drafter.text)
    split = Split()
    for first in range(0, len(rules), CHUNK):
        proposals = []
        for rule in rules[first : first + CHUNK]:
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
