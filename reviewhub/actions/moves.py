"""Moving a scope from Local to an Anthropic workspace: an admin prepares, an owner signs."""

from collections import defaultdict

from reviewhub.actions.change import CHUNK, scope_change
from reviewhub.actions.operations import (
    UNFINISHED,
    add_operation,
    add_operations,
    clear_holds,
    finish,
    leased_change,
)
from reviewhub.actions.permissions import extend_to_present_consumers
from reviewhub.actions.provisioning import bind_environment, replace_consumer, retire_consumer
from reviewhub.models import Consumer, Hold, Operation, Record, Revision, Scope, Workspace
from reviewhub.models.scopes import MovePlan
from reviewhub.queries.access import Right, require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import agents_of
from reviewhub.queries.standing import RETIRED, with_standing


def _require_movable(scope: Scope, workspace: Workspace, model: str) -> None:
    if scope.withdrawn_at or scope.erased_at:
        raise Refusal("This scope has been withdrawn.")
    if not scope.workspace.is_local or workspace.is_local:
        raise Refusal("A scope moves only from Local to an Anthropic workspace.")
    if model not in workspace.allowed_models:
        raise Refusal(f"An admin has not allowed {model} in that workspace.")


def prepare_move(user: User, *, scope_id: str, workspace: Workspace, model: str) -> MovePlan:
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        _require_movable(change.scope, workspace, model)
        # A new ID, so that a signature for the earlier plan cannot apply to this one.
        MovePlan.objects.filter(scope_id=scope_id).delete()
        change.log("move.prepared", scope_id, related=[workspace.id], model=model)
        return MovePlan.objects.create(
            scope=change.scope, workspace=workspace, model=model, prepared_by=user.person
        )


def cancel_move(user: User, *, scope_id: str) -> None:
    with scope_change(user, scope_id, None if user.person.is_admin else Right.OWN) as change:
        for plan in MovePlan.objects.filter(scope_id=scope_id):
            change.log("move.cancelled", scope_id, related=[plan.workspace_id])
            plan.delete()


def sign_move(user: User, *, scope_id: str, plan_id: str) -> None:
    with scope_change(user, scope_id, Right.OWN) as change:
        scope = change.scope
        plan = MovePlan.objects.filter(id=plan_id, scope=scope).first()
        if plan is None:
            raise Stale("This move was changed, cancelled or already signed. Nothing was signed.")
        _require_movable(scope, plan.workspace, plan.model)
        # Each of these belongs to the workspace that it began in.
        if scope.holds.filter(cleared_at=None).exists():
            raise Refusal("Clear the scope's holds before it moves.")
        if scope.operations.filter(state__in=UNFINISHED).exists():
            raise Refusal("A worker is still busy in this scope. Try again in a moment.")
        change.log("scope.moved", scope_id, related=[scope.workspace_id, plan.workspace_id])
        scope.workspace = plan.workspace
        scope.save(update_fields=["workspace"])
        bind_environment(change, "")
        for consumer in agents_of(scope_id):
            if consumer.slot in Consumer.RUN_SLOTS:
                replace_consumer(change, consumer)
            else:
                retire_consumer(change, consumer)
        extend_to_present_consumers(change, user)
        add_operation(change, Operation.Kind.PROVISION, plan={"model": plan.model})
        add_operation(change, Operation.Kind.MOVE)
        plan.delete()


def move_next_records(operation: Operation) -> bool:
    """Queues the next records to be written in the new workspace. False once none is left."""
    with leased_change(operation) as change:
        following = change.scope.revisions.filter(id__gt=operation.plan.get("after", ""))
        rows = with_standing(following, change.now).select_related("record__store")
        revisions = list(rows.defer("content").order_by("id")[:CHUNK])
        if not revisions:
            finish(change, [operation])
            return False
        heads = [
            each
            for each in revisions
            if each.record.head_id == each.id
            and each.standing not in RETIRED
            and each.record.store
            and each.record.store.workspace_id != change.scope.workspace_id
        ]
        record_ids = [each.record_id for each in heads]
        # An update approved since the move was signed is aimed at the old store.
        aimed = Operation.objects.filter(
            record__in=record_ids, kind=Operation.Kind.WRITE, state__in=UNFINISHED
        )
        finish(change, list(aimed), Operation.State.CANCELLED)
        clear_holds(change, Hold.objects.filter(target_id__in=record_ids), "moved")
        Record.objects.filter(id__in=record_ids).update(store=None, memory_id="")
        Revision.objects.filter(id__in=[each.id for each in heads]).update(confirmed_at=None)
        add_operations(
            change,
            [
                Operation(kind=Operation.Kind.WRITE, record_id=each.record_id, revision=each)
                for each in heads
            ],
        )
        for each in heads:
            record = each.record
            change.log("record.moved", record.id, record_id=record.id, related=[record.store_id])
        left = defaultdict(list)
        for each in heads:
            if each.record.memory_id:
                left[each.record.store_id].append(each.record.memory_id)
        operation.plan["left"] = left
        operation.plan["after"] = revisions[-1].id
        operation.save(update_fields=["plan"])
        return True
