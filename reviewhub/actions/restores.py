"""What a restore does to the restored rows, and how an owner ends the freeze."""

import secrets
from collections.abc import Collection

from django.db.models import Min, Q
from django.utils import timezone

from reviewhub.actions.accounts import save_site_roles
from reviewhub.actions.change import Change, scope_change, site_change
from reviewhub.actions.deliveries import cancel_unsent
from reviewhub.actions.drift import queue_check
from reviewhub.actions.imports import discard
from reviewhub.actions.links import cancel_links
from reviewhub.actions.operations import Stop, finish, hold, joined_scopes
from reviewhub.actions.queueing import enqueue_on_commit
from reviewhub.actions.removal_log import write_removals
from reviewhub.actions.tokens import revoke_in
from reviewhub.formats.backup import Manifest
from reviewhub.formats.checkpoint import open_checkpoint
from reviewhub.models import ApiToken, Hold, JournalHead, Operation, Person, Scope, Send, Workspace
from reviewhub.models.fields import ordered_id
from reviewhub.models.journal import Audit
from reviewhub.models.restores import Restore, SessionSearch
from reviewhub.queries.access import Right
from reviewhub.queries.actors import Command, User
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.restores import WAIT_FOR_REOPENING, aftermath_of, is_being_checked

UNFOLLOWED = "It was under way when the backup was made, and was not followed after the restore."
MAYBE_ERASED = Stop(
    Hold.Reason.OUTCOME_UNKNOWN,
    "This was waiting to be stored when the backup was made. The removal log was lost, so it may "
    "have been withdrawn or erased since. Try again only if it should still be stored.",
)


def begin_backup(actor: Command) -> None:
    """The removal log gets a line too, by which a restore knows that it is the right one."""
    with site_change(actor) as change:
        change.log("backup.started", ordered_id("bak"))
    write_removals()


def start_new_origin(
    actor: Command, manifest: Manifest, abandoned: Collection[str], *, log_complete: bool
) -> Restore:
    """The old origin has signed entries that are now lost, so it must never sign others.

    `abandoned` are the origins of earlier restores, which this journal does not descend from.
    """
    last = open_checkpoint(manifest.checkpoint, keys().public_keys)
    origin = f"reviewhub/{secrets.token_hex(12)}"
    with site_change(actor) as change:
        restore = Restore.objects.create(
            backup_at=manifest.taken_at, restored_at=change.now, log_complete=log_complete
        )
        JournalHead.objects.update(origin=origin)
        Audit.objects.filter(finished_at=None).update(alive_at=None)
        change.log(
            "installation.restored",
            restore.id,
            related=[origin],
            previous=last.origin,
            checkpoint=manifest.checkpoint,
            abandoned=sorted(abandoned),
            removal_log="complete" if log_complete else "incomplete",
        )
    return restore


def end_access(actor: Command) -> None:
    """Any link or token may have been used or revoked since. No browser session is backed up."""
    with site_change(actor) as change:
        cancel_links(change)
        for token_id in ApiToken.objects.filter(revoked_at=None).values_list("id", flat=True):
            revoke_in(change, token_id)


def freeze_scopes(actor: Command, restore: Restore) -> None:
    unfinished = Operation.objects.filter(state__in=Operation.UNFINISHED)
    # A session may be older than the backup, and its message newer.
    oldest = unfinished.aggregate(made=Min("send__created_at"))["made"] or restore.backup_at
    with site_change(actor):
        for workspace in Workspace.objects.all():
            since = min(oldest, restore.backup_at)
            SessionSearch.objects.get_or_create(workspace=workspace, defaults={"since": since})
        # Their workers are gone.
        Operation.objects.exclude(lease="").update(lease="", due_at=timezone.now())
    for scope_id in list(Scope.objects.values_list("id", flat=True)):
        deliveries = unfinished.filter(scope=scope_id, delivery__isnull=False)
        joined = {each for operation in deliveries for each in joined_scopes(operation)}
        with scope_change(actor, scope_id, None, beside=joined) as change:
            _stop_deliveries(change)
            _stop_inbox_work(change)
            for upload in change.scope.imports.exclude(kept_until=None):
                discard(change, upload)
            if not change.scope.erased_at:
                _freeze(change, restore)


def _freeze(change: Change, restore: Restore) -> None:
    if Scope.objects.filter(id=change.scope_id, frozen_at=None).update(
        frozen_at=restore.restored_at
    ):
        change.log("scope.frozen", change.scope_id, related=[restore.id])
    if not restore.log_complete:
        writes = change.scope.operations.filter(kind=Operation.Kind.WRITE)
        for operation in writes.filter(state=Operation.State.PENDING).iterator():
            hold(change, operation, MAYBE_ERASED)
    queue_check(change)


def _stop_deliveries(change: Change) -> None:
    unfinished = change.scope.operations.filter(state__in=Operation.UNFINISHED)
    # What is held although its send has ended is an alarm, which a person must still see.
    stopping = unfinished.filter(delivery__isnull=False, send__ended_at=None)
    for delivery in {each.delivery for each in stopping.select_related("delivery")}:
        if delivery:
            cancel_unsent(change, delivery)
    finish(change, list(stopping.all()), Operation.State.CANCELLED)
    marked = Send.objects.filter(scope=change.scope, marked_at__isnull=False, abandoned_at=None)
    marked.filter(ended_at=None, erased_at=None).update(ended_at=change.now, problem=UNFOLLOWED)


def _stop_inbox_work(change: Change) -> None:
    """A request that the backup shows as unsent may have been sent since. None is sent again."""
    unsent = change.scope.inbox_sessions.filter(Q(session_id="") | ~Q(task=""), ended_at=None)
    for session in unsent.select_related("operation"):
        session.ended_at, session.problem = change.now, UNFOLLOWED
        session.task, session.instructions = "", {}
        session.save()
        change.log("inbox.session_ended", session.id, outcome="failed", cost_cents=None)
        finish(change, [session.operation], Operation.State.CANCELLED)
    dreams = change.scope.dreams.filter(provider_id="", ended_at=None)
    Operation.objects.filter(id__in=dreams.values("operation")).update(unsure_since=change.now)


def reopen(user: User, *, scope_id: str, restore_id: str, accepts_gaps: bool = False) -> None:
    """`restore_id` is the latest restore that the page showed."""
    with scope_change(user, scope_id, Right.CONSENT) as change:
        scope = change.scope
        if scope.frozen_at is None:
            return
        aftermath = aftermath_of(scope)
        if aftermath.restores[-1].id != restore_id:
            raise Stale("There has been another restore since you opened this page.")
        if is_being_checked(scope):
            raise Stale("The provider is still being checked. Read the result first.")
        if not (aftermath.log_complete or accepts_gaps):
            raise Refusal("Confirm that you have checked the records yourself.")
        Scope.objects.filter(id=scope_id).update(frozen_at=None)
        change.log("scope.reopened", scope_id, related=[restore_id])
        waiting = scope.operations.filter(
            state=Operation.State.PENDING, kind__in=WAIT_FOR_REOPENING, lease=""
        )
        waiting.update(due_at=change.now, note="")
        enqueue_on_commit(list(waiting.only("scope", "kind")))


def appoint_admin(actor: Command, *, email: str) -> None:
    """A replay removes admins, but cannot bring back those who were appointed after the backup."""
    with site_change(actor) as change:
        if Person.objects.filter(is_admin=True, is_active=True).exists():
            raise Refusal("There is an active site admin, who alone can appoint another.")
        person = Person.objects.filter(email=email.lower()).first()
        if person is None:
            raise Refusal(f"No account has the address {email}.")
        person.is_admin = person.is_active = True
        save_site_roles(change, person)
