"""Making unsaved proposals: every check on a claim that needs no lock."""

import hmac
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from reviewhub.actions.indexing import prepare
from reviewhub.actions.inputs import check_kind, check_text
from reviewhub.formats.record import MAX_CLAIM_CHARS, MAX_QUOTE_CHARS, InvalidRecord
from reviewhub.models import Proposal, Revision, SourceRevision
from reviewhub.models.fields import random_id
from reviewhub.queries.candidates import record_bytes
from reviewhub.queries.installation import keys
from reviewhub.queries.neighbours import key_secret
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.sources import Slices, full_text
from reviewhub.text.locate import Locator, closest
from reviewhub.text.rules import QuoteContexts, Rule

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


def fingerprint(secret: bytes, scope_id: str, claim: str) -> str:
    plain = " ".join(unicodedata.normalize("NFC", claim).split())
    return hmac.digest(secret, f"{scope_id}\n{plain}".encode(), "sha256").hex()


class Drafter:
    """Checks drafts against one source revision, outside any transaction."""

    def __init__(self, revision: SourceRevision) -> None:
        self.revision = revision
        self.text = full_text(revision.id)
        self.locator = Locator(self.text)
        self.stage = "" if revision.number else revision.id
        self._secret = keys().secret("fingerprint")
        self._key_secret = key_secret()
        self._contexts = QuoteContexts(self.text)

    def fingerprint(self, claim: str) -> str:
        return fingerprint(self._secret, self.revision.source.scope_id, claim)

    def fill(self, proposal: Proposal, draft: Draft) -> Proposal:
        self.check(proposal, draft)
        known = draft.context
        prepare(proposal, self._context(proposal) if known is None else known, self._key_secret)
        return proposal

    def check(self, proposal: Proposal, draft: Draft) -> Proposal:
        """As `fill`, without working out flags and keys: enough to tell if it would be refused."""
        proposal.scope_id = self.revision.source.scope_id
        proposal.source_revision, proposal.stage = self.revision, self.stage
        proposal.claim = check_text(draft.claim, field="claim", limit=MAX_CLAIM_CHARS)
        proposal.quote, proposal.quote_start = self._quote(draft)
        proposal.kind = check_kind(draft.kind)
        proposal.valid_from = (draft.valid_from or self.revision.effective_at).replace(
            microsecond=0
        )
        proposal.fingerprint = self.fingerprint(draft.claim)
        try:
            record_bytes(proposal, _ANY_REVIEWER, timezone.now())
        except InvalidRecord as invalid:
            raise Refusal(f"This would not be a valid record: {invalid}") from None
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
        span = self.locator.find(quote, near=draft.near)
        if span is None:
            like = closest(self.text, quote)
            hint = f" The closest passage is: “{self.text[like.start : like.end]}”" if like else ""
            raise Refusal(f"The quote is not in the source.{hint}", field="quote")
        found = self.text[span.start : span.end]
        return check_text(found, field="quote", limit=MAX_QUOTE_CHARS), span.start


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
