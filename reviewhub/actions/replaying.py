"""Repeats on a restored database what the removal log says happened after the backup.

It never grants anything, so a repeat is harmless and a gap in the log gives nobody more.
"""

from collections.abc import Collection, Sequence
from itertools import groupby

from allauth.mfa.models import Authenticator

from reviewhub.actions.accounts import end_credentials, log_roles, save_site_roles
from reviewhub.actions.change import CHUNK, Change, SiteChange, scope_change, site_change
from reviewhub.actions.erasures import begin_erasure, enrol
from reviewhub.actions.keys import rotate_in
from reviewhub.actions.later_policy import tighten_policy
from reviewhub.actions.passkeys import retire_passkeys
from reviewhub.actions.provisioning import replace_agent_in, retire_consumer
from reviewhub.actions.records import dispute_in
from reviewhub.actions.removal_log import REPEATED, SHOWN
from reviewhub.actions.withdrawals import stop_work_on, withdraw_in, withdraw_whole
from reviewhub.formats.removals import Removal
from reviewhub.models import Passkey, Person, Proposal, Record, Scope, Source
from reviewhub.models.comments import Comment
from reviewhub.models.erasures import Erasure, ErasureItem, LegalHold
from reviewhub.models.restores import RemovalBatch, Replayed, Restore
from reviewhub.queries.actors import SYSTEM, Command
from reviewhub.queries.batches import batched
from reviewhub.queries.removal import Target
from reviewhub.queries.standing import heads_of
from reviewhub.storage.removal_log import RemovalLog

Outcome = Replayed.Outcome
# By subject. One that needed nothing is left out.
Outcomes = dict[str, Outcome]
LOST_REASON = "Placed after the backup that was restored. Its reason was not saved."
_OF_ACCOUNTS = ("account.", "passkey.", "key.")


def replay_removals(
    actor: Command, restore: Restore, log: RemovalLog, later: Collection[str]
) -> None:
    """No worker may run meanwhile: an erasure gets its items from several of the log's files."""
    erasures: dict[str, Erasure] = {}
    # Each restore begins a branch of the log, so the numbers do not give the order.
    for sha256 in sorted(later, key=lambda each: log.read(each).removals[0].time):
        batch = log.read(sha256)
        wanted = (each for each in batch.removals if each.action in REPEATED | SHOWN)
        for _, alike in groupby(wanted, lambda each: (each.scope_id, each.action, each.related)):
            for removals in batched(alike, CHUNK):
                _replay(actor, restore, removals, erasures)
    for some in batched(later, CHUNK):
        with site_change(actor):
            RemovalBatch.objects.bulk_create(RemovalBatch(sha256=each) for each in some)


def _replay(
    actor: Command, restore: Restore, removals: Sequence[Removal], erasures: dict[str, Erasure]
) -> None:
    first = removals[0]
    scope_id = "" if first.action.startswith(_OF_ACCOUNTS) else first.scope_id
    if scope_id and not Scope.objects.filter(id=scope_id).exists():
        return
    with scope_change(actor, scope_id, None) if scope_id else site_change(actor) as change:
        if first.action in SHOWN:
            outcomes = {each.subject_id: Outcome.LEFT for each in removals}
        elif not isinstance(change, Change):
            outcomes = {e.subject_id: Outcome.REPEATED for e in removals if _on_site(change, e)}
        elif first.action == "record.withdrawn":
            outcomes = _withdraw_records(change, [each.subject_id for each in removals])
        elif first.action == "erasure.requested":
            outcomes = _erase(change, removals, erasures)
        elif first.action.startswith("policy."):
            # Each is applied, and the owner is told of the last.
            restore.replayed.filter(scope_id=scope_id, action=first.action).delete()
            whole = [tighten_policy(change, each.kept) for each in removals]
            outcomes = {scope_id: Outcome.REPEATED if whole[-1] else Outcome.LEFT}
        else:
            outcomes = {e.subject_id: Outcome.REPEATED for e in removals if _in_scope(change, e)}
        rows = (
            Replayed(
                restore=restore,
                scope_id=scope_id,
                action=first.action,
                subject_id=subject_id,
                happened_at=first.time,
                outcome=outcome,
            )
            for subject_id, outcome in outcomes.items()
        )
        Replayed.objects.bulk_create(rows, ignore_conflicts=True)


def _present(ids: Collection[str]) -> set[str]:
    """A record that was still a proposal in the backup is there too."""
    return {
        *Record.objects.filter(id__in=ids).values_list("id", flat=True),
        *Proposal.objects.filter(id__in=ids).values_list("id", flat=True),
        *Proposal.objects.filter(record_key__in=ids).values_list("record_key", flat=True),
    }


def _outcomes(ids: Collection[str]) -> Outcomes:
    present = _present(ids)
    return {each: Outcome.REPEATED if each in present else Outcome.ABSENT for each in ids}


def _withdraw_records(change: Change, ids: Sequence[str]) -> Outcomes:
    records = Record.objects.filter(id__in=ids)
    withdraw_in(change, records)
    stop_work_on(change, sorted(set(ids).difference(records.values_list("id", flat=True))))
    return _outcomes(ids)


def _erase(change: Change, removals: Sequence[Removal], erasures: dict[str, Erasure]) -> Outcomes:
    """`erasures` maps each erasure of the log to the one that repeats it."""
    original, asked_by = removals[0].related[0], removals[0].actor_id
    outcomes: Outcomes = {}
    items = []
    for subject_id in (each.subject_id for each in removals):
        wholes = {"src": change.scope.sources, "scp": Scope.objects}.get(subject_id[:3])
        if wholes is None:
            items.append(subject_id)
        elif whole := wholes.filter(id=subject_id, erased_at=None).first():
            erasure = begin_erasure(change, Target.of(whole), asked_by=asked_by)
            erasures.setdefault(original, erasure)
            outcomes[subject_id] = Outcome.REPEATED
    # Items that the backup lacks are enrolled too, since the provider may still have them.
    enrolled = ErasureItem.objects.filter(target_id__in=items).values_list("target_id", flat=True)
    if items := sorted(set(items).difference(enrolled)):
        outcomes |= _outcomes(items)
        if original in erasures:
            enrol(change, erasures[original], items)
        else:
            target = _target(change, removals[0], items)
            erasures[original] = begin_erasure(change, target, asked_by=asked_by)
    return outcomes


def _target(change: Change, first: Removal, items: list[str]) -> Target:
    if first.actor_id == SYSTEM.id:
        return Target(Erasure.Kind.RETENTION, "", change.scope_id, items)
    kind = Erasure.Kind.PROPOSAL if items[0].startswith("prp_") else Erasure.Kind.RECORD
    return Target(kind, items[0], change.scope_id, items)


def _in_scope(change: Change, removal: Removal) -> bool:
    """Whether there was anything to do."""
    scope, subject_id = change.scope, removal.subject_id
    before = len(change.events)
    match removal.action:
        case "source.withdrawn":
            withdraw_whole(change, Source, subject_id)
        case "scope.withdrawn":
            withdraw_whole(change, Scope, subject_id)
        case "permission.revoked":
            if scope.permissions.filter(id=subject_id, revoked_at=None).update(
                revoked_at=change.now
            ):
                change.log(removal.action, subject_id)
        case "attestation.revoked":
            for attestation in scope.attestations.filter(id=subject_id):
                change.log(removal.action, subject_id, digest=attestation.digest)
                attestation.delete()
        case "consumer.removed":
            for consumer in scope.consumers.filter(id=subject_id, removed_at=None):
                retire_consumer(change, consumer)
        case "agent.replaced":
            # The backup does not know its successor, so a new sealed one takes its place.
            for consumer in scope.consumers.filter(id=subject_id, removed_at=None):
                replace_agent_in(change, consumer, None)
        case "member.changed":
            held = scope.memberships.filter(person=subject_id)
            if held.exclude(role__in=removal.kept).delete()[0]:
                log_roles(change, subject_id)
        case "record.disputed" | "record.superseded":
            _dispute(change, removal)
        case "source.revised":
            # Its records are held until a push says which text is in effect.
            sources = scope.sources.filter(id=subject_id, withdrawn_at=None)
            if sources.exclude(heartbeat_due_at__lte=change.now).update(
                heartbeat_due_at=change.now
            ):
                change.log("source.heartbeat_missed", subject_id)
        case "comment.removed":
            for comment in Comment.objects.filter(id=subject_id).select_related("proposal"):
                change.log(removal.action, subject_id, record_id=comment.proposal.record_key)
                comment.delete()
        case "legal_hold.placed":
            _place_legal_hold(change, removal)
        case "legal_hold.released":
            if scope.legal_holds.filter(target_id=subject_id).delete()[0]:
                change.log(removal.action, subject_id)
    return len(change.events) > before


def _asker(removal: Removal) -> Person:
    """Whoever it was may have joined after the backup."""
    people = Person.objects.order_by("created_at")
    return people.filter(id=removal.actor_id).first() or people[0]


def _dispute(change: Change, removal: Removal) -> None:
    """A supersession too, since the backup may lack the successor."""
    what = removal.action.removeprefix("record.")
    reason = f"It was {what} after the backup that was restored. Why was not saved."
    in_use = Record.objects.filter(id=removal.subject_id, withdrawn_at=None, disputed_at=None)
    for head in heads_of(in_use):
        dispute_in(change, head, _asker(removal), reason)


def _place_legal_hold(change: Change, removal: Removal) -> None:
    target_id = removal.subject_id
    tables = (Record.objects, Source.objects, Scope.objects)
    if LegalHold.objects.filter(target_id=target_id).exists() or not any(
        rows.filter(id=target_id, erased_at=None).exists() for rows in tables
    ):
        return
    LegalHold.objects.create(
        scope=change.scope,
        target_id=target_id,
        reason=LOST_REASON,
        placed_by=_asker(removal),
        placed_at=removal.time,
    )
    change.log(removal.action, target_id, reason=LOST_REASON)


def _on_site(change: SiteChange, removal: Removal) -> bool:
    """Whether there was anything to do."""
    before = len(change.events)
    person = Person.objects.filter(id=removal.subject_id).first()
    match removal.action:
        case "account.changed" if person:
            held = {
                name for name in ("active", "admin", "auditor") if getattr(person, f"is_{name}")
            }
            if lost := held.difference(removal.kept):
                for name in lost:
                    setattr(person, f"is_{name}", False)
                save_site_roles(change, person)
        case "account.password_changed" | "account.identity_unlinked" if person:
            # The old one may be why it was changed, and the new one is not in the backup.
            end_credentials(change, person)
        case "account.reset" if person:
            # Its password and passkeys have lines of their own.
            Authenticator.objects.filter(user=person).delete()
            change.log(removal.action, person.id)
        case "account.factor_removed" | "account.factor_reset" if person:
            # Recovery codes go in either case, and passkeys have lines of their own.
            kinds = [Authenticator.Type.RECOVERY_CODES]
            kinds += [Authenticator.Type.TOTP] * (removal.action == "account.factor_removed")
            for factor in Authenticator.objects.filter(user=person, type__in=kinds):
                change.log(removal.action, person.id, factor=factor.type)
                factor.delete()
        case "passkey.removed":
            for passkey in Passkey.objects.filter(id=removal.subject_id, removed_at=None):
                _remove_passkey(change, passkey)
        case "key.rotated":
            rotate_in(change)
    return len(change.events) > before


def _remove_passkey(change: SiteChange, passkey: Passkey) -> None:
    factors = Authenticator.objects.filter(user=passkey.person, type=Authenticator.Type.WEBAUTHN)
    for factor in factors:
        if factor.wrap().authenticator_data.credential_data.credential_id == passkey.credential_id:
            factor.delete()
    retire_passkeys(change, passkey.person, credential_id=passkey.credential_id)
