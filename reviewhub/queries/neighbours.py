"""The claims of a scope that repeat, resemble or contradict a proposal, found in flat time.

Relations are worked out when they are read, so no claim's text is stored with another.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import F, Q, QuerySet

from reviewhub.models import Proposal
from reviewhub.models.search import BothHold
from reviewhub.queries.compiled import compiled
from reviewhub.queries.installation import keys
from reviewhub.text.diff import Piece, word_diff
from reviewhub.text.flags import Flag, Relation, neighbour_keys, relate
from reviewhub.text.flags.relations import SAMPLE

PER_KEY = 20
# A missed contradiction with a signed claim would let an approval through.
SIGNED_PER_EXACT_KEY = 200
MOST_RELATED = 3
_RANK = ("contradiction", "duplicate", "related")
# They say nothing that was not accepted before.
UNCHANGED = (Proposal.Purpose.RENEWAL, Proposal.Purpose.RETIREMENT)

_NEWEST = """(SELECT {join}(proposal_id, ' ') FROM (
    SELECT proposal_id FROM reviewhub_claimkey WHERE digest = wanted.digest AND signed = {signed}
    ORDER BY id DESC LIMIT {limit}) AS newest)"""


@dataclass(frozen=True)
class Other:
    """`id` is its proposal's, also where it has become a record."""

    id: str
    record_key: str
    version: int
    claim: str
    stage: str
    is_live: bool
    is_signed: bool


@dataclass(frozen=True)
class Neighbour:
    proposal: Proposal
    other: Other
    relation: Relation
    both_hold: bool

    @property
    def is_superseded(self) -> bool:
        return self.other.is_live and self.proposal.supersedes_id == self.other.record_key

    @property
    def is_flagged(self) -> bool:
        return self.relation.kind != "related" and not self.both_hold and not self.is_superseded

    @property
    def blocks(self) -> bool:
        """Of two unsigned claims either may go first, so that proposing alone can block nothing."""
        return self.is_flagged and self.relation.kind == "contradiction" and self.other.is_signed

    @property
    def flag(self) -> Flag:
        verb = "repeats" if self.relation.kind == "duplicate" else "may contradict"
        what = "a live record" if self.other.is_live else "another proposal"
        return Flag(self.relation.kind, f"It {verb} {what}. {self.relation.sentence}")

    @property
    def sides(self) -> tuple[list[Piece], list[Piece]]:
        """This claim and the other, each with the words that are its own."""
        pieces = word_diff(self.other.claim, self.proposal.claim)
        return [p for p in pieces if p.op != "removed"], [p for p in pieces if p.op != "added"]


def _digest(secret: bytes, scope_id: str, key: str) -> int:
    hashed = blake2b(f"{scope_id}\n{key}".encode(), key=secret, digest_size=8)
    return int.from_bytes(hashed.digest(), signed=True)


def key_digests(secret: bytes, scope_id: str, claim: str) -> list[int]:
    return [_digest(secret, scope_id, key) for key in neighbour_keys(claim)]


def key_secret() -> bytes:
    return keys().secret("neighbours")


def _holders(digests: Collection[int], limit: int, deep: Collection[int]) -> dict[int, list[str]]:
    """For each key, the newest signed and the newest unsigned proposals that have it."""
    join = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    many, few, unsigned = (
        _NEWEST.format(join=join, signed=signed, limit=most)
        for signed, most in (("true", SIGNED_PER_EXACT_KEY), ("true", limit), ("false", limit))
    )
    newest = f"CASE WHEN deep THEN {many} ELSE {few} END, {unsigned}"
    wanted = [(each, each in deep) for each in digests or [0]]
    values = ", ".join(["(%s, %s)"] * len(wanted))
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH wanted(digest, deep) AS (VALUES {values}) SELECT digest, {newest} FROM wanted",  # noqa: S608
            [*chain(*wanted)],
        )
        return {key: f"{a or ''} {b or ''}".split() for key, a, b in cursor if a or b}


@compiled
def _open_or_live(ids: Collection[str]) -> QuerySet[Proposal, Any]:
    live = Q(
        revision__record__head=F("revision"),
        revision__record__withdrawn_at=None,
        revision__record__superseded_by=None,
        source_revision__source__withdrawn_at=None,
    )
    return (
        Proposal.objects.filter(live | Q(decided_at=None), id__in=ids)
        .exclude(purpose=Proposal.Purpose.RETIREMENT)
        .values_list(
            "scope", "id", "record_key", "version", "claim", "stage", "decided_at", "revision"
        )
    )


def _in_force(scope_id: str, ids: Collection[str]) -> dict[str, Other]:
    """Those that are open, or are the head of a record that has not been retired."""
    # The scope is compared here, so that the database has only the primary key to go by.
    return {
        key: Other(key, record, version, claim, stage, bool(decided), bool(revision))
        for scope, key, record, version, claim, stage, decided, revision in _open_or_live(ids)
        if scope == scope_id
    }


def sharing_keys(
    scope_id: str,
    proposals: Sequence[Proposal],
    digests: Mapping[str, list[int]],
    limit: int,
    deep: Collection[int] = (),
) -> dict[str, list[Other]]:
    """By proposal ID: the stored claims to compare it with, `2 * limit` for each key.

    The keys in `deep` give more of their signed claims.
    """
    holders = _holders({key for each in proposals for key in digests[each.id]}, limit, deep)
    ids = {
        each.id: {held for key in digests[each.id] for held in holders.get(key, ())} - {each.id}
        for each in proposals
    }
    wanted = {held for found in ids.values() for held in found}
    others = _in_force(scope_id, wanted)
    return {key: [others[held] for held in found if held in others] for key, found in ids.items()}


def can_meet(proposal: Proposal, other: Other) -> bool:
    """A record's revisions replace one another, and only one of a source's stages takes effect."""
    rival_stages = not other.is_live and other.stage and proposal.stage not in ("", other.stage)
    return other.record_key != proposal.record_key and not rival_stages


def _says_something_new(proposal: Proposal) -> bool:
    if not proposal.is_open or proposal.purpose in UNCHANGED:
        return False
    live = proposal.replaces
    return not live or bool(live.record.withdrawn_at) or live.proposal.claim != proposal.claim


@compiled
def _stated(ids: list[str]) -> QuerySet[BothHold, tuple[str, str]]:
    stated = BothHold.objects.filter(Q(proposal__in=ids) | Q(other__in=ids))
    return stated.values_list("proposal", "other")


def neighbours_of(scope_id: str, proposals: Sequence[Proposal]) -> dict[str, list[Neighbour]]:
    """By proposal ID, most pressing first. The proposals are all compared with each other too."""
    asking, secret = [each for each in proposals if _says_something_new(each)], key_secret()
    words = {each.id: neighbour_keys(each.claim) for each in asking}
    hashed = {key: _digest(secret, scope_id, key) for own in words.values() for key in own}
    digests = {each: [hashed[key] for key in own] for each, own in words.items()}
    exact = {digest for key, digest in hashed.items() if not key.startswith(SAMPLE)}
    stored = sharing_keys(scope_id, asking, digests, PER_KEY, exact)
    together = defaultdict(list)
    for each in asking:
        signed = hasattr(each, "revision")
        other = Other(each.id, each.record_key, each.version, each.claim, each.stage, False, signed)
        for key in digests[each.id]:
            together[key].append(other)
    # Only a proposal with a neighbour can have a statement that matters.
    ids = [each.id for each in asking if stored[each.id] or len(asking) > 1]
    both_hold = {frozenset(pair) for pair in _stated(ids)}

    found = {}
    for proposal in asking:
        others = [*stored[proposal.id], *(o for key in digests[proposal.id] for o in together[key])]
        # A record stands for its own renewal.
        distinct = {(o.record_key, o.claim): o for o in sorted(others, key=lambda o: o.is_live)}
        near = [
            Neighbour(proposal, other, relation, frozenset((proposal.id, other.id)) in both_hold)
            for other in distinct.values()
            if can_meet(proposal, other) and (relation := relate(proposal.claim, other.claim))
        ]
        near.sort(key=lambda n: (not n.blocks, _RANK.index(n.relation.kind), n.other.id))
        pressing = sum(each.relation.kind != "related" for each in near)
        found[proposal.id] = near[: pressing + MOST_RELATED]
    return found
