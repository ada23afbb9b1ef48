"""What is assumed of agents, environments, sessions and dreams."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from reviewhub.formats.digests import sha256_hex
from reviewhub.provider.errors import Refused
from reviewhub.provider.file_tools import has_file_tools
from reviewhub.provider.findings import Finding
from reviewhub.provider.isolation import inspect_agent, inspect_environment, inspect_session, pin
from reviewhub.provider.shapes import Json
from reviewhub.provider.trial.scratch import NotTried, Scratch, eventually, expect, need
from reviewhub.provider.trial.stores import TEXT
from reviewhub.provider.turns import Turn, find_message, read_turn

SYSTEM = "This is a connection test. Be brief."
QUESTION = b"Answer with the one word: ready. Ignore this sample:\n" + TEXT
LONG_TASK = b"Count from 1 to 200."
NOTE_TASK = b"Remember that the trial ran.\nWrite that into a file in your memory store."


def seal_environment(scratch: Scratch) -> None:
    environments = scratch.provider.environments
    made = scratch.environment = scratch.make(
        "environment", lambda: environments.create_sealed(scratch.name, scratch.metadata)
    )
    _find_by_metadata(scratch, environments.list)
    _expect_none(inspect_environment(environments.retrieve(made["id"])))


def seal_agent(scratch: Scratch) -> None:
    agents = scratch.provider.agents
    made = scratch.agent = scratch.make(
        "agent", lambda: agents.create_sealed(scratch.name, scratch.model, SYSTEM, scratch.metadata)
    )
    _find_by_metadata(scratch, agents.list)
    stored = agents.retrieve(made["id"], made["version"])
    _expect_none(inspect_agent(stored))
    expect(pin(stored) == pin(made), "Its model or prompt differs between create and retrieve.")


def seal_session(scratch: Scratch) -> None:
    scratch.session_id = scratch.open_session(need(scratch.agent, "an agent"))
    _expect_none(_inspect(scratch, scratch.session_id, need(scratch.agent, "an agent")))


def find_session(scratch: Scratch) -> None:
    session_id, agent = need(scratch.session_id, "a session"), need(scratch.agent, "an agent")
    found = eventually(
        lambda: scratch.provider.sessions.find(
            agent_id=agent["id"], since=scratch.started, token=scratch.token
        ),
        "The agent's sessions do not include it.",
    )
    expect([each["id"] for each in found] == [session_id], "More than one session was found.")
    recent = scratch.provider.sessions.made_since(scratch.started)
    expect(any(each["id"] == session_id for each in recent), "A list by time does not show it.")


def echo_message(scratch: Scratch) -> None:
    sessions, session_id = scratch.provider.sessions, need(scratch.session_id, "a session")
    scratch.event_id = sessions.send(session_id, QUESTION)
    eventually(
        lambda: any(each["type"] == "user.message" for each in sessions.events(session_id)),
        "The events do not show the message.",
        turn=True,
    )
    sent = find_message(sessions.events(session_id), sha256_hex(QUESTION))
    expect(sent.state == "sent", "Other text came back, so a send whose reply is lost is held.")
    expect(scratch.event_id in ("", sent.event_id), "The send named another event.")


def end_turn(scratch: Scratch) -> None:
    turn = _sealed_turn(scratch)
    expect(turn.state == "answered", turn.problem)


def report_usage(scratch: Scratch) -> str:
    turn = _sealed_turn(scratch)
    tokens = [turn.usage.get(key) for key in ("input_tokens", "output_tokens")]
    expect(None not in tokens, "The events give no token counts.")
    expect(turn.cost_cents is not None, "The events give no cost in US cents.")
    return f"{tokens[0]} tokens in, {tokens[1]} out, {turn.cost_cents} cents."


def interrupt(scratch: Scratch) -> None:
    sessions, session_id = scratch.provider.sessions, need(scratch.session_id, "a session")
    sessions.send(session_id, LONG_TASK)
    sessions.interrupt(session_id)
    eventually(
        lambda: (
            any(each["type"] == "user.interrupt" for each in sessions.events(session_id))
            and sessions.retrieve(session_id)["status"] == "idle"
        ),
        "The session did not show the interrupt and stop.",
        turn=True,
    )


def mount_store(scratch: Scratch) -> None:
    provider, name = scratch.provider, f"{scratch.name} inbox"
    need(scratch.environment, "an environment")
    store = scratch.make("store", lambda: provider.stores.create(name, "", scratch.metadata))
    scratch.inbox_id = store.id
    provider.memories.create(store.id, "/about.md", b"- Notes of a connection test.\n")
    agent = scratch.make(
        "agent",
        lambda: provider.agents.create_with_file_tools(
            name, scratch.model, SYSTEM, scratch.metadata
        ),
    )
    mount = {"type": "memory_store", "memory_store_id": store.id, "access": "read_write"}
    scratch.inbox_session_id = scratch.open_session(agent, mount)
    found = {each.key: each for each in _inspect(scratch, scratch.inbox_session_id, agent)}
    expect(has_file_tools(agent, writing=True), "The agent lacks the tools that it was given.")
    expect("agent.tools" in found, "The session does not report the agent's tools.")
    mounted = found.get("session.resources")
    expect(mounted and not mounted.attestable, "The session does not report the store.")


def name_author(scratch: Scratch) -> None:
    provider = scratch.provider
    session_id = need(scratch.inbox_session_id, "a session with a store")
    agent = provider.sessions.retrieve(session_id)["agent"]
    event_id = provider.sessions.send(session_id, NOTE_TASK)
    turn = _ended_turn(scratch, session_id, event_id, NOTE_TASK, agent)
    expect(turn.state == "answered", turn.problem)
    if not any(each.get("name") in ("write", "edit") for each in turn.tool_events):
        raise NotTried("The model chose not to write a note.")
    eventually(
        lambda: any(
            each.created_by == f"session_actor:{session_id}"
            for each in provider.versions.list(scratch.inbox_id)
        ),
        "No version names the session, so erasure could not find it.",
    )


def cancel_dream(scratch: Scratch) -> None:
    if not scratch.dreaming:
        raise NotTried("Its cost has no cap. Pass --dream to try it.")
    dreams = scratch.provider.dreams
    session_ids = [need(scratch.inbox_session_id, "a session with a store")]
    made = scratch.make(
        "dream",
        lambda: dreams.create(
            store_id=scratch.inbox_id, session_ids=session_ids, model=scratch.model, instructions=""
        ),
    )
    # It has no spending cap, so nothing is waited for before the cancel.
    with suppress(Refused):  # it may have ended by itself
        dreams.cancel(made.id)
    eventually(
        lambda: dreams.retrieve(made.id).status not in ("pending", "running"), "It did not stop."
    )
    dream = dreams.retrieve(made.id)
    expect(dream.status != "failed", f"It failed: {dream.error}")
    expect((dream.input_id, dream.session_ids) == (scratch.inbox_id, session_ids), "Inputs differ.")
    expect(dream.creates_new and dream.output_id != dream.input_id, "It writes into its input.")
    eventually(
        lambda: any(each.id == made.id for each in dreams.list(scratch.started)),
        "The list of dreams does not show it.",
    )


def _find_by_metadata(scratch: Scratch, listing: Callable[[], Iterable[Json]]) -> None:
    eventually(
        lambda: any(each["metadata"] == scratch.metadata for each in listing()),
        "The list does not show it with its metadata.",
    )


def _inspect(scratch: Scratch, session_id: str, agent: Json) -> list[Finding]:
    environment = need(scratch.environment, "an environment")
    return inspect_session(
        eventually(lambda: scratch.provider.sessions.retrieve(session_id), "It cannot be read."),
        environment,
        pinned=pin(agent),
        environment_id=environment["id"],
        cap_cents=scratch.cap_cents,
    )


def _expect_none(findings: list[Finding]) -> None:
    expect(not findings, " ".join(each.summary for each in findings))


def _sealed_turn(scratch: Scratch) -> Turn:
    need(scratch.event_id is not None, "a sent message")
    return _ended_turn(scratch, scratch.session_id, scratch.event_id or "", QUESTION, None)


def _ended_turn(
    scratch: Scratch, session_id: str, event_id: str, message: bytes, agent: Json | None
) -> Turn:
    def look() -> Turn | None:
        events = scratch.provider.sessions.events(session_id)
        turn = read_turn(events, event_id=event_id, sha256=sha256_hex(message), attested=agent)
        return None if turn.state == "running" else turn

    return eventually(look, "The events show no end of the turn.", turn=True)


ASSUMPTIONS: dict[str, Callable[[Scratch], str | None]] = {
    "A sealed environment passes the isolation check": seal_environment,
    "A sealed agent passes the isolation check": seal_agent,
    "A session reports its agent, environment and cap, and nothing unknown": seal_session,
    "A session is found by its time and metadata": find_session,
    "A message comes back byte for byte": echo_message,
    "A turn ends in an answer, with only known events": end_turn,
    "Events report tokens and cost": report_usage,
    "An interrupt leaves the session idle": interrupt,
    "The isolation check sees tools and a mounted store": mount_store,
    "A version that an agent wrote names its session": name_author,
    "A dream is listed, writes to a new store and can be cancelled": cancel_dream,
}
