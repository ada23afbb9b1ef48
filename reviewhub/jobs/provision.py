"""Makes the store, sealed environment and agents that a scope lacks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from reviewhub.actions.operations import Later, Stop
from reviewhub.actions.provisioning import (
    begin_provisioning_step,
    finish_provisioning_step,
    next_provisioning_step,
)
from reviewhub.jobs.outcomes import after_error, before_repeating
from reviewhub.models import Hold, Operation
from reviewhub.provider.errors import ProviderError
from reviewhub.provider.shapes import TOKEN_KEY, Json

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider

SYSTEM_PROMPT = (
    "Answer from the reviewed records in the message. Name the record you relied on, "
    "and say so when no record answers the question."
)


def provision(provider: "Provider", operation: Operation) -> Later | Stop | None:
    while step := next_provisioning_step(operation):
        found = _find(provider, operation, step) if operation.unsure_since else []
        if len(found) > 1:
            ids = ", ".join(each["id"] for each in found)
            sentence = f"One request was applied several times. Archive all but one: {ids}."
            return Stop(Hold.Reason.OUTCOME_UNKNOWN, sentence)
        if found:
            made = found[0]
        else:
            if wait := before_repeating(operation):
                return wait
            begin_provisioning_step(operation)
            try:
                made = _create(provider, operation, step)
            except ProviderError as error:
                return after_error(error, of_write=True)
        finish_provisioning_step(operation, step, made)
    return None


def _create(provider: "Provider", operation: Operation, step: str) -> Json:
    scope = operation.scope
    metadata = {TOKEN_KEY: operation.plan["token"]}
    # Named by the opaque ID: a scope's name may be a customer's.
    name = f"ReviewHub {scope.id}"
    if step == "store":
        description = "Reviewed records. Never attach this store to a session."
        return {"id": provider.stores.create(name, description, metadata).id}
    if step == "environment":
        return provider.environments.create_sealed(name, metadata)
    slot = scope.consumers.get(id=step).get_slot_display()
    model = operation.plan.get("model") or scope.workspace.allowed_models[0]
    return provider.agents.create_sealed(f"{slot} of {name}", model, SYSTEM_PROMPT, metadata)


def _find(provider: "Provider", operation: Operation, step: str) -> list[Json]:
    """A lost create leaves no ID, so the thing is found by the token in its metadata."""
    listed: Iterable[Json]
    if step == "store":
        listed = (vars(store) for store in provider.stores.list())
    elif step == "environment":
        listed = provider.environments.list()
    else:
        listed = provider.agents.list()
    token = operation.plan["token"]
    return [each for each in listed if each["metadata"].get(TOKEN_KEY) == token]
