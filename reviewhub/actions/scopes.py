"""Creating a scope, and its policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import IntegrityError

from reviewhub.actions.accounts import WORKING_ROLES
from reviewhub.actions.change import Change, SiteChange, scope_change, site_change
from reviewhub.actions.inputs import check_text
from reviewhub.actions.operations import add_operation
from reviewhub.actions.provisioning import bind_agent, bind_environment, bind_store
from reviewhub.actions.work import register_pull_consumer
from reviewhub.models import Consumer, Membership, Operation, Person, Scope, Workspace
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import Right, require_admin
from reviewhub.queries.actors import Actor, User
from reviewhub.queries.refusals import Refusal

POLICY_FIELDS = (
    "fresh_project_rule",
    "fresh_fact",
    "fresh_preference",
    "allow_self_approval",
    "signatures_required",
    "require_passkey",
    "retention",
    "personal",
    "session_cap_cents",
    "monthly_cap_cents",
)


@dataclass(frozen=True)
class Picks:
    """What an admin chose from the workspace's lists. A worker creates whatever is left out."""

    store_id: str = ""
    environment_id: str = ""
    agents: Mapping[str, Json] = field(default_factory=dict)
    model: str = ""


def create_scope(
    actor: Actor,
    *,
    name: str,
    workspace: Workspace,
    policy: Mapping[str, Any] | None = None,
    picks: Picks | None = None,
    owner: Person | None = None,
) -> Scope:
    require_admin(actor)
    owner = actor.person if isinstance(actor, User) else owner
    with site_change(actor) as site:
        return build_scope(
            site, name=name, workspace=workspace, policy=policy, picks=picks, owner=owner
        )


def build_scope(
    site: SiteChange,
    *,
    name: str,
    workspace: Workspace,
    policy: Mapping[str, Any] | None,
    picks: Picks | None = None,
    owner: Person | None = None,
    pull_consumers: Sequence[str] = (),
    admin_id: str = "",
) -> Scope:
    """`admin_id` is the admin who attests the isolation of the pull consumers."""
    check_text(name, field="name", limit=100)
    picks = picks or Picks()
    try:
        scope = Scope.objects.create(name=name, workspace=workspace)
    except IntegrityError:
        raise Refusal("Another scope has that name.", field="name") from None
    # Nobody else can see the new row yet, so it needs no lock.
    change = Change(site.actor, scope)
    change.log("scope.created", scope.id, related=[workspace.id], name=name)
    _apply_policy(change, policy or {})
    if owner:
        Membership.objects.bulk_create(
            Membership(scope=scope, person=owner, role=role) for role in WORKING_ROLES
        )
        change.log("member.changed", owner.id, roles=WORKING_ROLES)
    if picks.store_id:
        bind_store(change, picks.store_id)
    if picks.environment_id:
        bind_environment(change, picks.environment_id)
    for slot in Consumer.RUN_SLOTS:
        consumer = Consumer.objects.create(scope=scope, slot=slot)
        if slot in picks.agents:
            bind_agent(change, consumer, picks.agents[slot])
    for each in pull_consumers:
        register_pull_consumer(change, each, admin_id)
    add_operation(change, Operation.Kind.PROVISION, plan={"model": picks.model})
    site.events += change.events
    return scope


def set_policy(user: User, *, scope_id: str, policy: Mapping[str, Any]) -> None:
    with scope_change(user, scope_id, Right.OWN) as change:
        revise_policy(change, policy)


def revise_policy(change: Change, policy: Mapping[str, Any]) -> None:
    change.scope.policy_version += 1
    _apply_policy(change, policy)


def policy_of(scope: Scope) -> dict[str, Any]:
    """As the journal records it: durations in seconds."""
    values = {name: getattr(scope, name) for name in POLICY_FIELDS}
    return {
        name: int(value.total_seconds()) if isinstance(value, timedelta) else value
        for name, value in values.items()
    }


def _apply_policy(change: Change, policy: Mapping[str, Any]) -> None:
    scope = change.scope
    for name in POLICY_FIELDS:
        setattr(scope, name, policy.get(name, getattr(scope, name)))
    scope.save(update_fields=[*POLICY_FIELDS, "policy_version"])
    change.log("policy.set", scope.id, version=scope.policy_version, **policy_of(scope))
