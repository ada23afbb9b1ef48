"""The exact bytes a reviewer is asked to sign, and the token that ties a decision to them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.core import signing
from django.db.models import QuerySet, prefetch_related_objects

from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.record import MemoryRecord, encode_record
from reviewhub.models import Permission, Proposal, Revision, Scope
from reviewhub.models.search import ProposalFlag
from reviewhub.queries.actors import User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.installation import keys
from reviewhub.queries.neighbours import Neighbour, neighbours_of
from reviewhub.queries.refusals import Stale
from reviewhub.queries.signatures import lacks_passkey, signatures_of, why_not_independent
from reviewhub.queries.sources import Excerpt, Slices, covering, excerpt, live_permissions
from reviewhub.text.flags import Flag

UNRESOLVED = (
    "It may contradict another claim. Supersede that, reject this, or state that both hold."
)
TOKEN_LIFETIME = timedelta(hours=2)
_SELDOM_SET = ("replaces__record", "replaces__proposal", "supersedes")
_TOKEN_SALT = "reviewhub.candidate"  # noqa: S105


@dataclass(frozen=True)
class Seen:
    """What a review page showed, and to whom."""

    proposal_id: str
    reviewer_id: str
    opened: int
    proposal_version: int
    proposal_state: str
    policy_version: int
    permission_id: str
    sha256: str
    replaces_id: str

    @property
    def opened_at(self) -> datetime:
        return datetime.fromtimestamp(self.opened, UTC)

    def token(self) -> str:
        return signing.Signer(salt=_TOKEN_SALT).sign_object(list(vars(self).values()))

    @classmethod
    def from_token(cls, token: str, user: User) -> "Seen":
        try:
            seen = cls(*signing.Signer(salt=_TOKEN_SALT).unsign_object(token))
        except signing.BadSignature:
            raise Stale("This form was not made by a review page. Review it again.") from None
        if seen.reviewer_id != user.id:
            raise Stale("This page was opened by someone else. Review it again.")
        return seen


@dataclass(frozen=True)
class Candidate:
    proposal: Proposal
    content: bytes
    seen: Seen
    permission: Permission | None
    # None for a pointer.
    excerpt: Excerpt | None
    # The revision, if a first signature has frozen the bytes.
    frozen: Revision | None
    # Why this reviewer cannot sign it now; empty if they can.
    blocker: str
    # Empty once it has been decided.
    flags: list[Flag]
    neighbours: list[Neighbour]

    @property
    def contradictions(self) -> list[Neighbour]:
        """Those that must be resolved before it can be signed."""
        return [each for each in self.neighbours if each.blocks]

    @property
    def signed_by_reviewer(self) -> bool:
        """Whether their signature stands: a rejection since then has voided it."""
        if self.frozen is None or self.proposal.state == Proposal.State.REJECTED:
            return False
        return any(a.approver_id == self.seen.reviewer_id for a in self.frozen.approvals.all())

    @property
    def needs_own_page(self) -> str:
        """Why a claim beside its quote is not enough to decide this."""
        proposal = self.proposal
        if proposal.supersedes_id:
            return "It supersedes another record, which its own page shows."
        if proposal.purpose in (Proposal.Purpose.UPDATE, Proposal.Purpose.RETIREMENT):
            return "It changes a live record. Its own page shows how."
        if self.flags:
            return f"It is flagged, so it is decided on its own page. {self.flags[0].sentence}"
        return "A pointer is confirmed on its own page." if proposal.is_pointer else ""

    def was_shown_as(self, token: str | None, user: User) -> bool:
        try:
            return Seen.from_token(token or "", user).proposal_version == self.proposal.version
        except Stale:
            return False


def reviewable() -> QuerySet[Proposal]:
    """Proposals with the rows that `build_candidates` reads."""
    return _with_source().prefetch_related(*_SELDOM_SET)


def reviewable_by_id(ids: Collection[str], *also: str) -> list[Proposal]:
    """As `reviewable()`, in ID order. `also` names more relations to join."""
    proposals = _by_id(ids, also=also)
    if any(each.replaces_id or each.supersedes_id for each in proposals):
        prefetch_related_objects(proposals, *_SELDOM_SET)
    return proposals


def _with_source() -> QuerySet[Proposal]:
    return Proposal.objects.select_related("source_revision__source", "revision")


@compiled
def _by_id(ids: Collection[str], *, also: tuple[str, ...]) -> QuerySet[Proposal]:
    return _with_source().select_related("revision", *also).filter(id__in=ids).order_by("id")


def record_bytes(proposal: Proposal, reviewer_id: str, reviewed_at: datetime) -> bytes:
    return encode_record(
        MemoryRecord(
            record_id=proposal.record_key,
            owner_scope_id=proposal.scope_id,
            kind=proposal.kind,
            claim=proposal.claim,
            source_id=proposal.cited.source_id,
            source_revision=f"sha256:{proposal.cited.sha256}",
            quote=proposal.quote,
            valid_from=proposal.valid_from,
            checked_at=reviewed_at,
            status=proposal.record_status,
            reviewer_id=reviewer_id,
            reviewed_at=reviewed_at,
        )
    )


def excerpts_of(proposals: Sequence[Proposal], margin: int) -> dict[str, Excerpt]:
    spans = {
        each.id: (each.source_revision_id, each.quote_start, each.quote_start + len(each.quote))
        for each in proposals
        if each.quote_start is not None
    }
    slices = Slices((source, start - margin, end + margin) for source, start, end in spans.values())
    return {key: excerpt(slices, *span, margin) for key, span in spans.items()}


def require_evidence(proposals: Sequence[Proposal]) -> None:
    if any(each.source_revision_id is None for each in proposals):
        raise Stale("This claim needs evidence before it can be approved.")


@compiled
def _stored_flags(ids: list[str]) -> QuerySet[ProposalFlag, tuple[str, str, str]]:
    rows = ProposalFlag.objects.filter(proposal__in=ids).order_by("id")
    return rows.values_list("proposal", "code", "sentence")


def _own_flags(proposals: Sequence[Proposal]) -> dict[str, list[Flag]]:
    """Without those about other claims, which may have changed since."""
    flags = defaultdict(list)
    for key, code, sentence in _stored_flags([each.id for each in proposals]):
        if code not in ("duplicate", "contradiction"):
            flags[key].append(Flag(code, sentence))
    return flags


def build_candidates(
    user: User, scope: Scope, opened: Sequence[tuple[Proposal, datetime]], *, margin: int = 0
) -> list[Candidate]:
    """The same proposals, reviewer and times always give the same bytes."""
    proposals = [proposal for proposal, _ in opened]
    require_evidence(proposals)
    own_flags, neighbours = _own_flags(proposals), neighbours_of(scope.id, proposals)
    permissions = live_permissions(scope.id, {p.cited.source_id for p in proposals})
    excerpts = excerpts_of(proposals, margin)
    frozen = {p.id: p.revision for p in proposals if hasattr(p, "revision")}
    prefetch_related_objects(list(frozen.values()), "approvals")

    candidates = []
    for proposal, moment in opened:
        revision = frozen.get(proposal.id)
        content = revision.content if revision else record_bytes(proposal, user.id, moment)
        permission = next(iter(covering(permissions, proposal.cited.source_id)), None)
        seen = Seen(
            proposal.id,
            user.id,
            int(moment.timestamp()),
            proposal.version,
            proposal.state,
            scope.policy_version,
            permission.id if permission else "",
            sha256_hex(content),
            proposal.replaces_id or "",
        )
        found = excerpts.get(proposal.id)
        blocker = _blocker(user, scope, proposal, revision, permission, found)
        near = neighbours.get(proposal.id, [])
        if not blocker and any(each.blocks for each in near):
            blocker = UNRESOLVED
        flags = own_flags[proposal.id] if proposal.is_open else []
        flags += {each.relation.kind: each.flag for each in near[::-1] if each.is_flagged}.values()
        candidates.append(
            Candidate(proposal, content, seen, permission, found, revision, blocker, flags, near)
        )
    return candidates


def decided_sentence(proposal: Proposal) -> str:
    if proposal.state == Proposal.State.CLOSED:
        return f"This proposal has been closed. {proposal.reason}".strip()
    who = proposal.decided_by.name if proposal.decided_by else "ReviewHub"
    return f"{who} has already {proposal.state} this proposal."


def awaits_owner(proposal: Proposal) -> bool:
    """An owner acknowledges a changed claim, and the return of a withdrawn record."""
    live = proposal.replaces
    if live is None or proposal.acknowledged_by:
        return False
    changed = (proposal.claim, proposal.kind) != (live.proposal.claim, live.kind)
    return changed or live.record.withdrawn_at is not None


def obstacles(scope: Scope, proposals: Sequence[Proposal]) -> dict[str, str]:
    """By proposal ID: why it cannot be accepted, whoever has signed it."""
    require_evidence(proposals)
    permissions = live_permissions(scope.id, {p.cited.source_id for p in proposals})
    found = {
        p.id: _obstacle(scope, p, bool(covering(permissions, p.cited.source_id))) for p in proposals
    }
    return {key: sentence for key, sentence in found.items() if sentence}


def _obstacle(scope: Scope, proposal: Proposal, permitted: bool) -> str:
    cited = proposal.cited
    if scope.withdrawn_at or cited.source.withdrawn_at or cited.source.erased_at:
        return "Its source has been withdrawn."
    if cited.discarded_at:
        return "Its staged revision did not take effect."
    if not cited.is_head and not cited.is_staged:
        return "The source has a newer revision. Edit the proposal to quote it, or reject it."
    if proposal.replaces:
        record = proposal.replaces.record
        own = proposal.revision.id if hasattr(proposal, "revision") else proposal.replaces_id
        if record.erased_at or (record.withdrawn_at and record.withdrawn_at > proposal.proposed_at):
            return "Its record has been withdrawn."
        if record.superseded_by_id:
            return "Its record has been superseded."
        if record.head_id not in (proposal.replaces_id, own):
            return "The record has changed since this update was proposed. Edit it, or reject it."
    if proposal.is_open and proposal.supersedes and proposal.supersedes.superseded_by_id:
        return "The record that it supersedes has been superseded by another."
    if not permitted:
        return "The owner has not given permission to store claims from this source."
    return ""


def _blocker(
    user: User,
    scope: Scope,
    proposal: Proposal,
    frozen: Revision | None,
    permission: Permission | None,
    found: Excerpt | None,
) -> str:
    approvals = frozen.approvals.all() if frozen else []
    # Such a revision takes another signature only if the policy has since grown stricter.
    complete = proposal.state == Proposal.State.APPROVED or (
        proposal.is_open and proposal.signed_at
    )
    wants_signature = (
        frozen and complete and signatures_of(frozen, approvals, scope, keys()).missing
    )
    if not proposal.is_open and not wants_signature:
        return decided_sentence(proposal)
    if obstacle := _obstacle(scope, proposal, permission is not None):
        return obstacle
    if complete and not wants_signature:
        return "It has every signature that it needs."
    if any(each.approver_id == user.id and not lacks_passkey(each, scope) for each in approvals):
        waits = " They wait for another reviewer." if scope.signatures_required > 1 else ""
        return f"You have signed these bytes.{waits}"
    if found and found.quote != proposal.quote:
        return "The quote is not in the source."
    return why_not_independent(user.person, scope, proposal, frozen, keys())


def what_changed(seen: Seen, now_seen: Seen, now: datetime) -> str:
    if seen.replaces_id != now_seen.replaces_id:
        return "The record has changed since you opened this page. Review the new difference."
    if seen.proposal_version != now_seen.proposal_version:
        return "The proposal was edited after you opened it."
    if seen.proposal_state != now_seen.proposal_state:
        return "Another decision was made on this proposal after you opened it."
    if seen.policy_version != now_seen.policy_version:
        return "The scope's policy changed after you opened this page."
    if seen.permission_id != now_seen.permission_id:
        return "The owner's permission changed after you opened this page."
    if seen.sha256 != now_seen.sha256:
        return "Another reviewer signed first, so the bytes to sign are now theirs."
    if now - seen.opened_at > TOKEN_LIFETIME:
        return "This page was open for more than two hours."
    return ""
