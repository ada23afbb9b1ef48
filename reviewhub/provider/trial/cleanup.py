"""Removes what a trial made, including what a lost or interrupted create left behind."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from reviewhub.formats.diagnosis import Check
from reviewhub.provider.errors import NotApplied, NotFound, ProviderError, Refused, Unknown
from reviewhub.provider.sessions import CLOCK_SKEW
from reviewhub.provider.trial.scratch import Scratch, Untrue, eventually, is_gone

# A thing comes before those that it uses.
KINDS = ("dream", "session", "store", "agent", "environment")


def clean_up(scratch: Scratch) -> list[Check]:
    """After Ctrl-C here, it names the rest instead of removing it."""
    left: list[str] = []
    interrupted = False

    def attempt(what: str, work: Callable[[], object]) -> None:
        nonlocal interrupted
        try:
            if not interrupted:
                work()
                return
        except (ProviderError, Untrue) as error:
            left.append(f"{what}: {error}")
            return
        except KeyboardInterrupt:
            interrupted = True
        left.append(f"{what}: interrupted.")

    def search(kind: str) -> None:
        scratch.made[kind] += _search(scratch, kind)

    # All searches come first, because a session is found through its agent.
    for kind in reversed(KINDS):
        if kind in scratch.made:
            attempt(f"Any {kind} whose create was not answered", partial(search, kind))
    for kind in KINDS:
        for each in dict.fromkeys(scratch.made.get(kind, [])):
            attempt(f"The {kind} {each}", partial(_remove, scratch, kind, each))
    fix = f"Remove it at the provider. The trial's objects are named {scratch.name}."
    done = "Everything is deleted, except agents and dreams, which can only be archived."
    return [Check("Clean-up", "failed", each, fix) for each in left] or [
        Check("Clean-up", "ok", done)
    ]


def _search(scratch: Scratch, kind: str) -> Iterator[str]:
    provider, since = scratch.provider, scratch.started
    if kind == "dream":
        dreams = provider.dreams.list(since)
        yield from (each.id for each in dreams if each.input_id == scratch.inbox_id)
    elif kind == "session":
        for agent_id in set(scratch.made["agent"]):
            found = provider.sessions.find(agent_id=agent_id, since=since, token=scratch.token)
            yield from (each["id"] for each in found)
    else:
        listed = (
            map(vars, provider.stores.list(include_archived=True, since=since - CLOCK_SKEW))
            if kind == "store"
            else (provider.agents if kind == "agent" else provider.environments).list()
        )
        yield from (each["id"] for each in listed if each["metadata"] == scratch.metadata)


def _remove(scratch: Scratch, kind: str, object_id: str) -> None:
    """Each removal is safe to repeat, so a passing failure is simply tried again."""
    provider, problems = scratch.provider, []

    def removed() -> bool:
        try:
            if kind == "dream":
                return _end_dream(scratch, object_id)
            if kind == "agent":
                return bool(provider.agents.archive(object_id).get("archived_at"))
            if kind == "session" and _is_running(scratch, object_id):
                provider.sessions.interrupt(object_id)
                return False
            api = getattr(provider, f"{kind}s")
            api.delete(object_id)
            return is_gone(lambda: api.retrieve(object_id))
        except NotFound:
            return True
        except (NotApplied, Unknown) as error:
            problems.append(error)
            return False

    try:
        eventually(removed, "It is still there.", turn=kind == "session")
    except Untrue as untrue:
        raise (problems[-1] if problems else untrue) from None


def _is_running(scratch: Scratch, session_id: str) -> bool:
    return scratch.provider.sessions.retrieve(session_id)["status"] in ("running", "rescheduling")


def _end_dream(scratch: Scratch, dream_id: str) -> bool:
    dreams = scratch.provider.dreams
    with suppress(Refused):  # it has ended by itself
        dreams.cancel(dream_id)
    dream = dreams.retrieve(dream_id)
    for kind, made in (("store", dream.output_id), ("session", dream.session_id)):
        scratch.made[kind] += [made] if made else []
    if dream.status in ("pending", "running"):
        return False
    dreams.archive(dream_id)
    return True
