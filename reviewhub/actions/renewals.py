"""Queuing a record for review again before it expires, and journaling it when it does.

Each revision notes when it next needs a look, so a pass costs what is due, not what is stored.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import F, Q
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from reviewhub.actions.change import CHUNK, Change, scope_change
from reviewhub.actions.drafting import successor_of
from reviewhub.actions.proposal_rows import save_proposals
from reviewhub.models import Kind, Proposal, Revision, Scope
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.batches import batched
from reviewhub.queries.lifecycle import expiry_of
from reviewhub.queries.standing import RETIRED, WAITING, Standing, with_standing

# A renewal is queued this long before expiry, or with a short limit, for its last quarter.
LEAD = timedelta(days=14)
LOOK_AGAIN_AFTER = timedelta(days=1)
NEVER = datetime(9000, 1, 1, tzinfo=UTC)
LOOKS_PER_PASS = 20_000
# Signing the same claim again would cure none of these.
NOT_RENEWABLE = (
    *RETIRED,
    *WAITING,
    Standing.DROPPED,
    Standing.DISPUTED,
    Standing.REPLACED,
    Standing.SOURCE_CHANGED,
)


def queue_renewals() -> None:
    for scope in Scope.objects.exclude(watched_policy_version=F("policy_version")):
        _follow_policy(scope)
    now = timezone.now()
    by_scope = defaultdict(list)
    # Two queries, as each is one range of the index.
    for due in (Q(watch_at__lte=now), Q(watch_at=None, expires_at__lte=now + LEAD)):
        rows = Revision.objects.filter(due).values_list("scope", "id")
        for scope_id, revision_id in rows[:LOOKS_PER_PASS]:
            by_scope[scope_id].append(revision_id)
    for scope_id, ids in by_scope.items():
        for some in batched(ids, CHUNK):
            with scope_change(SYSTEM, scope_id, None) as change:
                _look(change, some)


def _follow_policy(scope: Scope) -> None:
    """Makes due each revision whose expiry the new policy has moved, either way."""
    moved = Q(pk__in=[])
    for kind in Kind:
        expiry = Least("expires_at", F("checked_at") + scope.freshness(kind))
        moved |= Q(kind=kind) & ~Q(planned=expiry)
    rows = scope.revisions.alias(planned=Coalesce("watched_expiry", "expires_at")).filter(moved)
    after = ""
    while ids := list(
        rows.filter(id__gt=after).order_by("id").values_list("id", flat=True)[:CHUNK]
    ):
        with scope_change(SYSTEM, scope.id, None) as change:
            Revision.objects.filter(id__in=ids).update(watch_at=change.now)
        after = ids[-1]
    Scope.objects.filter(id=scope.id).update(watched_policy_version=scope.policy_version)


def _look(change: Change, revision_ids: list[str]) -> None:
    rows = with_standing(Revision.objects.filter(id__in=revision_ids), change.now)
    revisions: list[Any] = list(rows.select_related("proposal", "record").defer("content"))
    settled, busy = _spoken_for(revisions)
    renewals, notes = [], defaultdict(list)
    for revision in revisions:
        expiry = expiry_of(revision, change.scope)
        renew_at = expiry - min(LEAD, (expiry - revision.checked_at) / 4)
        expired = expiry <= change.now
        in_use = revision.record.head_id == revision.id and revision.standing not in RETIRED
        watch_at = NEVER if expired else expiry
        if change.now < renew_at:
            watch_at = renew_at
        elif revision.id not in settled:
            if revision.standing not in NOT_RENEWABLE and revision.id not in busy:
                renewals.append(successor_of(revision, Proposal.Purpose.RENEWAL))
            elif in_use and not expired:
                watch_at = min(expiry, change.now + LOOK_AGAIN_AFTER)
        if expired and in_use and not revision.expiry_logged:
            change.log("record.expired", revision.id, record_id=revision.record_id)
        notes[watch_at, expiry, expired].append(revision.id)
    # Two records can hold one claim, which may wait for review only once.
    save_proposals(change, list({each.fingerprint: each for each in renewals}.values()))
    for (watch_at, expiry, expired), ids in notes.items():
        Revision.objects.filter(id__in=ids).update(
            watch_at=watch_at, watched_expiry=expiry, expiry_logged=expired
        )


def _spoken_for(revisions: list[Revision]) -> tuple[set[str], set[str]]:
    """Those whose renewal is queued or was rejected, and those that another proposal holds up."""
    settled, busy = set(), set()
    updates = Proposal.objects.filter(replaces__in=[each.id for each in revisions])
    updates = updates.exclude(source_revision__number=None)
    for revision_id, purpose, state, decided_at in updates.values_list(
        "replaces", "purpose", "state", "decided_at"
    ):
        if purpose == Proposal.Purpose.RENEWAL and state != Proposal.State.CLOSED:
            settled.add(revision_id)
        elif decided_at is None:
            busy.add(revision_id)
    same = Proposal.objects.filter(fingerprint__in=[r.proposal.fingerprint for r in revisions])
    same = same.filter(stage="")
    waiting = {
        each for each, decided in same.values_list("fingerprint", "decided_at") if not decided
    }
    return settled, busy | {each.id for each in revisions if each.proposal.fingerprint in waiting}
