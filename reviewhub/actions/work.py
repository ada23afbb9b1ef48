"""The consumers of daily work, and starting a work session."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.deliveries import open_delivery
from reviewhub.actions.inputs import MAX_TASK_CHARS, check_text
from reviewhub.actions.operations import add_operation
from reviewhub.actions.provisioning import (
    bind_agent,
    give_attestation,
    request_provisioning,
    retire_consumer,
)
from reviewhub.models import Consumer, Delivery, Operation, Scope, Send
from reviewhub.models.deliveries import Joint
from reviewhub.provider.setup import REPOSITORY, TOKEN_PREFIX, TOKEN_VARIABLE, Setup
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import Right, access_of, require_admin
from reviewhub.queries.actors import Actor, User
from reviewhub.queries.deliveries import limit_problem
from reviewhub.queries.gate import pull_isolation
from reviewhub.queries.joints import joining_problem
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.selections import Selection, members_of, require_one_message
from reviewhub.queries.sources import agents_of

MAX_SCOPES = 8
MAX_CONSUMERS = 50


def start_work_session(
    actor: Actor,
    *,
    consumer_id: str,
    task: str,
    sets: Sequence[Selection],
    send_without: Collection[str] = (),
) -> Delivery:
    """Returns the leading delivery: that of the first set's scope, which pays.

    `consumer_id` names the agent in any one of the scopes.
    """
    check_text(task, field="task", limit=MAX_TASK_CHARS)
    if not 0 < len(sets) <= MAX_SCOPES:
        raise Refusal(f"A work session takes 1 to {MAX_SCOPES} sets of records.", field="sets")
    members: dict[str, dict[str, str]] = {each.scope_id: {} for each in sets}
    with scope_change(actor, sets[0].scope_id, None, beside=members) as change:
        for scope_id in members:
            access_of(actor, scope_id).require(Right.DELIVER)
        for scope in change.locked.values():
            if scope.withdrawn_at:
                raise Refusal(f"{scope.name} has been withdrawn.", field="sets")
        if problem := joining_problem(change.locked.values()):
            raise Refusal(problem, field="sets")
        consumers = _same_agent(change.locked.values(), consumer_id)
        for each in sets:
            members[each.scope_id] |= members_of(each, change.now)
        require_one_message([key for each in members.values() for key in each])
        # A scope with no record yet takes part too: the task may still be about its owner.
        scope_ids, lead = list(members), change.scope
        if problem := limit_problem(lead, [consumers[lead.id]], lead.session_cap_cents, change.now):
            raise Refusal(problem)
        joint = Joint.objects.create(task=task) if len(scope_ids) > 1 else None
        parts: list[Delivery] = []
        for here in map(change.at, scope_ids):
            part = open_delivery(
                here,
                Delivery.Kind.WORK,
                members[here.scope_id],
                send_without=send_without,
                joint=joint,
            )
            Send.objects.create(
                scope=here.scope,
                delivery=part,
                consumer=consumers[here.scope_id],
                prompt="" if joint else task,
                cap_cents=0 if parts else lead.session_cap_cents,
                created_at=change.now,
            )
            add_operation(here, Operation.Kind.RETRIEVE, delivery=part, plan={"joined": scope_ids})
            parts.append(part)
    return parts[0]


def _same_agent(scopes: Collection[Scope], consumer_id: str) -> dict[str, Consumer]:
    """The agent as each scope knows it, by scope ID."""
    agents = [agent for scope in scopes for agent in agents_of(scope.id)]
    chosen = next((each for each in agents if each.id == consumer_id), None)
    if chosen is None:
        raise Refusal("That is not an agent of these scopes.", field="consumer")
    if not chosen.agent_id:
        raise Refusal("That agent is still being set up.", field="consumer")
    same = {each.scope_id: each for each in agents if each.agent_id == chosen.agent_id}
    for scope in scopes:
        if scope.id not in same:
            sentence = f"{chosen.label} is not an agent of {scope.name}. An admin can add it there."
            raise Refusal(sentence, field="consumer")
        if _terms(same[scope.id]) != _terms(chosen):
            sentence = f"{scope.name} has another version or set-up of {chosen.label}."
            raise Refusal(f"{sentence} An admin can make them agree.", field="consumer")
    return same


def _terms(consumer: Consumer) -> tuple[Json, Json]:
    return consumer.pinned, _as_json(Setup(**consumer.setup))


def _as_json(setup: Setup) -> Json:
    return asdict(setup) | {"vault_ids": sorted(setup.vault_ids)}


def _add_consumer(change: Change, slot: Consumer.Slot, name: str, setup: Json) -> Consumer:
    scope = change.scope
    if scope.consumers.filter(removed_at=None).count() >= MAX_CONSUMERS:
        raise Refusal(f"A scope has at most {MAX_CONSUMERS} consumers. Remove one first.")
    consumer = Consumer.objects.create(scope=scope, slot=slot, name=name, setup=setup)
    change.log("consumer.added", consumer.id, slot=slot, name=name, setup=setup)
    if scope.permissions.exists():
        scope.awaits_extension = True
        scope.save(update_fields=["awaits_extension"])
    return consumer


def add_working_agent(
    user: User, *, scope_id: str, agent: Json | None, setup: Setup | None = None
) -> Consumer:
    """An agent of the workspace, or with none, a new sealed one."""
    require_admin(user)
    setup = setup or Setup()
    _check_setup(setup)
    with scope_change(user, scope_id, None) as change:
        if agent and any(each.agent_id == agent["id"] for each in agents_of(scope_id)):
            raise Refusal("That agent is already one of this scope's.", field="agent")
        consumer = _add_consumer(change, Consumer.Slot.WORK, "", _as_json(setup))
        if agent:
            bind_agent(change, consumer, agent)
        else:
            request_provisioning(change)
    return consumer


def _check_setup(setup: Setup) -> None:
    if setup.repository and not REPOSITORY.fullmatch(setup.repository):
        sentence = "Give the repository as https://github.com/OWNER/NAME, with no token in it."
        raise Refusal(sentence, field="repository")
    if (setup.branch or setup.token_variable) and not setup.repository:
        raise Refusal("A branch or a token needs a repository.", field="repository")
    if setup.branch:
        check_text(setup.branch, field="branch", limit=255)
    if setup.token_variable and not TOKEN_VARIABLE.fullmatch(setup.token_variable):
        sentence = f"Name a variable that begins with {TOKEN_PREFIX}, not the token itself."
        raise Refusal(sentence, field="token_variable")
    for vault_id in setup.vault_ids:
        check_text(vault_id, field="vault_ids", limit=200, noun="vault ID")


def add_pull_consumer(user: User, *, scope_id: str, name: str) -> Consumer:
    require_admin(user)
    with scope_change(user, scope_id, None) as change:
        return register_pull_consumer(change, name, user.id)


def register_pull_consumer(change: Change, name: str, admin_id: str) -> Consumer:
    """Adding one is the admin's word that it has no route to the store."""
    check_text(name, field="name", limit=100)
    if change.scope.consumers.filter(name=name, removed_at=None).exists():
        raise Refusal("Another consumer of this scope has that name.", field="name")
    consumer = _add_consumer(change, Consumer.Slot.PULL, name, {})
    give_attestation(change, pull_isolation(consumer), admin_id)
    return consumer


def remove_consumer(user: User, *, scope_id: str, consumer_id: str) -> None:
    """By an admin or an owner. The gate refuses it from then on."""
    with scope_change(user, scope_id, None if user.person.is_admin else Right.OWN) as change:
        rows = change.scope.consumers.exclude(slot__in=Consumer.RUN_SLOTS)
        consumer = rows.filter(id=consumer_id, removed_at=None).first()
        if consumer is None:
            raise Stale("That consumer has already been removed, or is agent A or B.")
        retire_consumer(change, consumer)
