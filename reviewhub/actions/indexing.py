"""Keeps flags, neighbour keys and search entries in step with proposals and sources.

Imports pass through here, so rows are written without model instances, and `prepare` lets the
work on text be done before the lock.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from django.db.models import Value
from django.db.models.functions import Replace

from reviewhub.actions.bulk import insert_rows
from reviewhub.actions.change import Change
from reviewhub.models import Proposal, Revision, SourceRevision
from reviewhub.models.search import BothHold, ClaimKey, ProposalFlag, SearchEntry
from reviewhub.queries.compiled import Update, compiled_update
from reviewhub.queries.neighbours import (
    UNCHANGED,
    Other,
    can_meet,
    key_digests,
    key_secret,
    sharing_keys,
)
from reviewhub.queries.search import label
from reviewhub.queries.sources import full_text
from reviewhub.text.flags import Flag, claim_flags, relate
from reviewhub.text.rules import QuoteContexts
from reviewhub.text.words import index_terms, search_passages

# The stored flag only sorts the queue. A review page and an approval look further.
_PER_KEY = 2
_WHEN_PROPOSED = {
    "duplicate": "When it was proposed, it repeated another claim.",
    "contradiction": "When it was proposed, it seemed to contradict another claim.",
}
_PREPARED = "_prepared"

Passage = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class _Prepared:
    read: tuple[str, str, int | None]
    flags: list[Flag]
    digests: list[int]
    terms: str


def prepare(proposal: Proposal, context: str = "", secret: bytes = b"") -> None:
    """Optional, before the lock. `context` is as for `claim_flags`; `secret` is `key_secret()`."""
    claim, quote = proposal.claim, proposal.quote
    vars(proposal)[_PREPARED] = _Prepared(
        (claim, quote, proposal.quote_start),
        claim_flags(claim, quote, context=context, is_pointer=proposal.is_pointer),
        key_digests(secret or key_secret(), proposal.scope_id, claim),
        " ".join(index_terms(f"{claim}\n{quote}")),
    )


def _prepared(proposals: Sequence[Proposal]) -> dict[str, _Prepared]:
    contexts = cache(lambda revision_id: QuoteContexts(full_text(revision_id)))
    secret = key_secret()
    for each in proposals:
        known = vars(each).get(_PREPARED)
        if known is None or known.read != (each.claim, each.quote, each.quote_start):
            context = ""
            if each.quote_start is not None and each.purpose not in UNCHANGED:
                context = contexts(each.source_revision_id).at(each.quote_start)
            prepare(each, context, secret)
    return {each.id: vars(each)[_PREPARED] for each in proposals}


def index(change: Change, proposals: Sequence[Proposal]) -> None:
    """For proposals that have just been saved."""
    if not proposals:
        return
    prepared = _prepared(proposals)
    new = [each for each in proposals if each.purpose not in UNCHANGED]
    flags = chain(
        ((each.id, flag) for each in new for flag in prepared[each.id].flags),
        _relation_flags(change, new, {key: each.digests for key, each in prepared.items()}),
    )
    rows = [(key, flag.code, flag.sentence) for key, flag in flags]
    insert_rows(ProposalFlag, "proposal_id, code, sentence", rows)
    _make_findable(change, prepared)


def _make_findable(change: Change, prepared: dict[str, _Prepared]) -> None:
    scope_id = change.scope_id
    digests = [(key, digest, False) for key, each in prepared.items() for digest in each.digests]
    insert_rows(ClaimKey, "proposal_id, digest, signed", digests)
    labels = f"{label('proposal')} {label(scope_id)}"
    entries = [(scope_id, key, f"{labels} {each.terms}".strip()) for key, each in prepared.items()]
    insert_rows(SearchEntry, "scope_id, proposal_id, terms", entries)


def _relation_flags(
    change: Change, proposals: Sequence[Proposal], digests: dict[str, list[int]]
) -> Iterator[tuple[str, Flag]]:
    if not proposals:
        return
    stored = sharing_keys(change.scope_id, proposals, digests, _PER_KEY)
    earlier: dict[int, list[Other]] = defaultdict(list)
    found = set()
    for each in proposals:
        own = digests[each.id]
        for other in {*stored[each.id], *(o for key in own for o in earlier[key][-_PER_KEY:])}:
            relation = relate(each.claim, other.claim) if can_meet(each, other) else None
            if relation and relation.kind in _WHEN_PROPOSED:
                found.add((each.id, relation.kind))
                if other.id in digests:
                    found.add((other.id, relation.kind))
        this = Other(each.id, each.record_key, each.version, each.claim, each.stage, False, False)
        for key in own:
            earlier[key].append(this)
    yield from ((key, Flag(kind, _WHEN_PROPOSED[kind])) for key, kind in sorted(found))


def unindex(proposal_ids: Collection[str]) -> None:
    """For proposals that nobody will look for, so that they slow no lookup."""
    if not proposal_ids:
        return
    ClaimKey.objects.filter(proposal__in=proposal_ids).delete()
    SearchEntry.objects.filter(proposal__in=proposal_ids).delete()


def reindex(change: Change, proposals: Sequence[Proposal]) -> None:
    """For stored proposals whose claim, quote or source has changed."""
    ids = [each.id for each in proposals]
    unindex(ids)
    ProposalFlag.objects.filter(proposal__in=ids).delete()
    (BothHold.objects.filter(proposal__in=ids) | BothHold.objects.filter(other__in=ids)).delete()
    index(change, proposals)


@compiled_update
def index_signed(proposal_ids: Collection[str]) -> Update:
    return ClaimKey.objects.filter(proposal__in=proposal_ids), {"signed": True}


def index_accepted(revisions: Sequence[Revision]) -> None:
    """Each is now found as its record, in place of the revision before it."""
    _list_as_records([each.proposal_id for each in revisions])
    unindex([each.replaces.proposal_id for each in revisions if each.replaces])


def restore_head(change: Change, proposal: Proposal) -> None:
    """For a replaced revision that is its record's head again."""
    _make_findable(change, _prepared([proposal]))
    index_signed([proposal.id])
    _list_as_records([proposal.id])


@compiled_update
def _list_as_records(proposal_ids: Collection[str]) -> Update:
    relabelled = Replace("terms", Value(label("proposal")), Value(label("record")))
    return SearchEntry.objects.filter(proposal__in=proposal_ids), {"terms": relabelled}


def source_passages(title: str, text: str) -> list[Passage]:
    """The title counts as part of the first."""
    return [
        (start, end, " ".join(index_terms(text[start:end] if start else f"{title}\n{text[:end]}")))
        for start, end in search_passages(text)
    ]


def index_head(change: Change, revision: SourceRevision, passages: Sequence[Passage]) -> None:
    SearchEntry.objects.filter(source_revision__source=revision.source_id).delete()
    labels = f"{label('source')} {label(change.scope_id)}"
    # Results come newest first, so this lists a source's passages in reading order.
    rows = [
        (change.scope_id, revision.id, start, end, f"{labels} {terms}".strip())
        for start, end, terms in reversed(passages)
    ]
    insert_rows(SearchEntry, 'scope_id, source_revision_id, start, "end", terms', rows)
