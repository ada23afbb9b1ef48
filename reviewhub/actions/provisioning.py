"""Binding a scope to its store, environment and agents."""

from datetime import timedelta

from django.db import IntegrityError

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.operations import (
    UNFINISHED,
    Later,
    add_operation,
    begin_request,
    finish,
    leased_change,
    note_request_settled,
)
from reviewhub.actions.storable import for_database
from reviewhub.models import Attestation, Consumer, Operation, Store
from reviewhub.models.fields import random_id
from reviewhub.provider.findings import Finding
from reviewhub.provider.isolation import pin
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import agents_of
from reviewhub.queries.stores import store_with_room

SET_UP_HELD = Later("Waiting for the hold on the scope's set-up.", timedelta(seconds=15))


def bind_store(change: Change, provider_id: str) -> None:
    try:
        store = Store.objects.create(
            scope=change.scope, workspace_id=change.scope.workspace_id, provider_id=provider_id
        )
    except IntegrityError:
        raise Refusal("That store already belongs to a scope.", field="store") from None
    change.log("store.registered", store.id, provider_id=provider_id)


def bind_environment(change: Change, environment_id: str) -> None:
    change.scope.environment_id = environment_id
    change.scope.save(update_fields=["environment_id"])
    change.log("environment.set", change.scope.id, environment_id=environment_id)


def bind_agent(change: Change, consumer: Consumer, agent: Json) -> None:
    consumer.agent_id, consumer.name, consumer.pinned = for_database(
        [agent["id"], agent["name"], pin(agent)]
    )
    consumer.workspace_id = change.scope.workspace_id
    try:
        consumer.save()
    except IntegrityError:
        raise Refusal("Agents A and B must be different agents.", field="agent_b") from None
    change.log("agent.pinned", consumer.id, slot=consumer.slot, pinned=consumer.pinned)


def begin_provisioning_step(operation: Operation) -> None:
    with leased_change(operation) as change:
        begin_request(change, [operation])


def finish_provisioning_step(operation: Operation, step: str, made: Json) -> None:
    with leased_change(operation) as change:
        if step == "store":
            bind_store(change, made["id"])
        elif step == "environment":
            bind_environment(change, made["id"])
        else:
            bind_agent(change, change.scope.consumers.get(id=step), made)
        note_request_settled(operation)


def next_provisioning_step(operation: Operation) -> str | None:
    """What to make next: "store", "environment" or a consumer's ID. With nothing, it finishes."""
    with leased_change(operation) as change:
        scope = change.scope
        lacking = [
            *([] if store_with_room(scope) else ["store"]),
            *([] if scope.environment_id else ["environment"]),
            *(consumer.id for consumer in agents_of(scope.id) if not consumer.agent_id),
        ]
        if not lacking:
            finish(change, [operation])
            return None
        # A request of unknown outcome is resolved before anything else is begun.
        if operation.unsure_since is None or operation.plan.get("step") not in lacking:
            operation.plan |= {"step": lacking[0], "token": random_id("tok")}
            operation.unsure_since = None
            operation.save(update_fields=["plan", "unsure_since"])
        return str(operation.plan["step"])


def request_provisioning(change: Change) -> None:
    """One operation at a time makes whatever the scope lacks."""
    if not change.scope.operations.filter(
        kind=Operation.Kind.PROVISION, state__in=UNFINISHED
    ).exists():
        add_operation(change, Operation.Kind.PROVISION)


def accept_agent_version(user: User, *, scope_id: str, agent: Json) -> None:
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        consumer = change.scope.consumers.filter(agent_id=agent["id"], removed_at=None).first()
        if consumer is None:
            raise Stale("That agent is no longer one of this scope's.")
        bind_agent(change, consumer, agent)


def retire_consumer(change: Change, consumer: Consumer) -> None:
    consumer.removed_at = change.now
    consumer.save(update_fields=["removed_at"])
    change.log("consumer.removed", consumer.id)


def replace_consumer(change: Change, old: Consumer) -> Consumer:
    """Under a new ID, which no approval or permission names yet."""
    old.removed_at = change.now
    old.save(update_fields=["removed_at"])
    new = Consumer.objects.create(scope=change.scope, slot=old.slot)
    change.log("agent.replaced", old.id, related=[new.id], slot=old.slot)
    return new


def replace_agent(user: User, *, scope_id: str, consumer_id: str, agent: Json | None) -> None:
    """With an agent of the workspace, or with none, by a new sealed one."""
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        live = change.scope.consumers.filter(slot__in=Consumer.RUN_SLOTS, removed_at=None)
        old = live.filter(id=consumer_id).first()
        if old is None:
            raise Stale("That agent has already been replaced.")
        if not old.agent_id:
            raise Refusal("That agent is still being set up.")
        if agent and agent["id"] == old.agent_id:
            raise Refusal("That is the agent in use.")
        replace_agent_in(change, old, agent)


def replace_agent_in(change: Change, old: Consumer, agent: Json | None) -> None:
    new = replace_consumer(change, old)
    if agent:
        bind_agent(change, new, agent)
    else:
        request_provisioning(change)
    change.scope.awaits_extension = True
    change.scope.save(update_fields=["awaits_extension"])


def renew_environment(user: User, *, scope_id: str) -> None:
    """Leaves the present environment for a new sealed one."""
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        bind_environment(change, "")
        request_provisioning(change)


def attest(user: User, *, scope_id: str, finding: Finding) -> None:
    require_admin(user)
    if not finding.attestable:
        raise Refusal("This cannot be attested. It has to be removed.")
    with scope_change(user, scope_id, None) as change:
        give_attestation(change, finding, user.id)


def give_attestation(change: Change, finding: Finding, admin_id: str) -> None:
    attestation, created = Attestation.objects.get_or_create(
        scope=change.scope,
        digest=finding.digest,
        defaults={
            "summary": finding.summary,
            "attested_by_id": admin_id,
            "attested_at": change.now,
        },
    )
    if created:
        change.log(
            "attestation.given",
            attestation.id,
            digest=finding.digest,
            summary=finding.summary,
            item=finding.item,
        )


def revoke_attestation(user: User, *, scope_id: str, digest: str) -> None:
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        for attestation in change.scope.attestations.filter(digest=digest):
            change.log("attestation.revoked", attestation.id, digest=digest)
            attestation.delete()
