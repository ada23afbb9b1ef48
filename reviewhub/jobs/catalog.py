"""What an admin reads from a workspace to choose from it. Nothing here changes the provider."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from django.db.models import Q

from reviewhub.jobs.connections import provider_for
from reviewhub.models import Consumer, Hold, Scope, Store, Workspace
from reviewhub.provider.errors import ProviderError
from reviewhub.provider.findings import Finding
from reviewhub.provider.isolation import inspect_agent, inspect_environment, inspect_setup, pin
from reviewhub.provider.setup import Setup
from reviewhub.provider.shapes import Json, StoreInfo
from reviewhub.queries.gate import pull_isolation
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.sources import agents_of, consumers_of


@contextmanager
def refusing() -> Iterator[None]:
    """For a page that waits on the provider: its failure is shown as a refusal."""
    try:
        yield
    except ProviderError as error:
        raise Refusal(f"{error} {error.explanation}".strip()) from None


@dataclass(frozen=True)
class Catalog:
    stores: list[StoreInfo]
    environments: list[Json]
    agents: list[Json]


def check_key(workspace: Workspace) -> None:
    with refusing():
        next(provider_for(workspace).stores.list(), None)


def catalog_of(workspace: Workspace) -> Catalog:
    """Stores that belong to a scope are left out: they are visible to its members only."""
    with refusing():
        provider = provider_for(workspace)
        taken = set(Store.objects.values_list("provider_id", flat=True))
        return Catalog(
            [store for store in provider.stores.list() if store.id not in taken],
            list(provider.environments.list()),
            list(provider.agents.list()),
        )


def agents_on_offer(scope: Scope) -> list[Json]:
    """On Local every scope's agents are alike, so only a new one is offered."""
    if scope.workspace.is_local:
        return []
    return agents_not_in(scope)


def environments_of(workspace: Workspace) -> list[Json]:
    with refusing():
        return list(provider_for(workspace).environments.list())


def agents_not_in(scope: Scope) -> list[Json]:
    in_use = {consumer.agent_id for consumer in agents_of(scope.id)}
    with refusing():
        listed = provider_for(scope.workspace).agents.list()
        return [agent for agent in listed if agent["id"] not in in_use]


def require_empty(workspace: Workspace, store_id: str) -> None:
    with refusing():
        occupied = next(provider_for(workspace).memories.list(store_id), None)
    if occupied:
        sentence = "That store already holds memories. A reviewed store must start empty."
        raise Refusal(sentence, field="store")


@dataclass(frozen=True)
class AgentReport:
    consumer: Consumer
    pinned: Json
    latest: Json
    # Every route that its sessions will have: its own, its set-up's and its environment's.
    findings: list[Finding]

    @property
    def has_new_version(self) -> bool:
        return bool(pin(self.latest) != self.consumer.pinned)


@dataclass(frozen=True)
class IsolationReport:
    agents: list[AgentReport]
    # Everything that would block a send, each item once.
    findings: list[Finding]


def isolation_report(scope: Scope) -> IsolationReport:
    agents, findings = [], []
    with refusing():
        provider = provider_for(scope.workspace)

        @cache
        def of_environment(environment_id: str) -> list[Finding]:
            if not environment_id:
                return []
            return inspect_environment(provider.environments.retrieve(environment_id))

        for consumer in consumers_of(scope.id):
            if consumer.slot == Consumer.Slot.PULL:
                findings.append(pull_isolation(consumer))
            elif consumer.agent_id:
                setup = Setup(**consumer.setup)
                pinned = provider.agents.retrieve(consumer.agent_id, consumer.pinned["version"])
                latest = provider.agents.retrieve(consumer.agent_id)
                routes = [
                    *inspect_agent(pinned),
                    *inspect_setup(setup),
                    *of_environment(setup.environment_id or scope.environment_id),
                ]
                agents.append(AgentReport(consumer, pinned, latest, routes))
                findings += routes
    # Some items show only on a session, where a send of this scope or a joined one has met them.
    holds = Hold.objects.filter(reason=Hold.Reason.NOT_ISOLATED, cleared_at=None)
    for held in holds.filter(Q(scope=scope) | Q(operation__delivery__joint__parts__scope=scope)):
        met = [Finding(**each) for each in held.found["findings"]]
        # The page shows a new version as a diff.
        findings += [each for each in met if each.key != "agent.version"]
    return IsolationReport(agents, list({each.digest: each for each in findings}.values()))
