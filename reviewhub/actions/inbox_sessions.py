"""Sessions with inbox stores attached: asking for one, and recording how far it has come."""

from collections.abc import Sequence
from dataclasses import dataclass

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.inbox import queue_read, require_open
from reviewhub.actions.inputs import MAX_TASK_CHARS, check_text
from reviewhub.actions.operations import (
    add_operations,
    begin_request,
    finish,
    leased_change,
    note_request_settled,
)
from reviewhub.actions.storable import for_database
from reviewhub.models import Operation
from reviewhub.models.inbox import InboxSession
from reviewhub.provider.file_tools import has_file_tools
from reviewhub.provider.shapes import Json
from reviewhub.queries.access import Right, is_admin
from reviewhub.queries.actors import User
from reviewhub.queries.deliveries import spent_this_month
from reviewhub.queries.inbox import (
    MAX_INSTRUCTION_CHARS,
    MAX_MOUNTS,
    agents_used,
    consumer_agents,
    mounted_stores,
    usable_inboxes,
)
from reviewhub.queries.refusals import Refusal

NOTE_TAKER = "Note-taker"


@dataclass(frozen=True)
class Mount:
    store_id: str
    writable: bool
    instructions: str = ""


def check_instructions(text: str, field: str = "instructions") -> None:
    if text:
        check_text(text, field=field, limit=MAX_INSTRUCTION_CHARS, noun="text of the instructions")


def require_allowed_model(change: Change, model: str, field: str) -> None:
    if model not in change.scope.workspace.allowed_models:
        raise Refusal(f"An admin has not allowed {model} in this workspace.", field=field)


def start_inbox_session(
    user: User, *, scope_id: str, agent: Json | None, mounts: Sequence[Mount], task: str = ""
) -> InboxSession:
    """With an agent of the workspace, or with none, a new one that has only the file tools."""
    store_ids = {mount.store_id for mount in mounts}
    if not 1 <= len(mounts) <= MAX_MOUNTS or len(store_ids) < len(mounts):
        raise Refusal(f"Attach from 1 to {MAX_MOUNTS} inbox stores, each once.")
    for mount in mounts:
        check_instructions(mount.instructions, f"instructions_{mount.store_id}")
    if task:
        check_text(task, field="task", limit=MAX_TASK_CHARS)
    with scope_change(user, scope_id, Right.OPERATE) as change:
        scope = change.scope
        require_open(change)
        if usable_inboxes(scope).filter(id__in=store_ids).count() < len(store_ids):
            raise Refusal("Only this scope's open inbox stores can be attached.")
        if not scope.environment_id:
            raise Refusal("The scope is still being set up.")
        if agent and not is_admin(user) and agent["id"] not in agents_used(scope):
            raise Refusal("Only a site admin can bring in an agent.", field="agent")
        if agent and consumer_agents([agent["id"]]):
            sentence = "That agent receives reviewed records, so it gets no memory store."
            raise Refusal(sentence, field="agent")
        model = agent["model"]["id"] if agent else scope.workspace.allowed_models[0]
        require_allowed_model(change, model, "agent")
        cap = scope.session_cap_cents
        if spent_this_month(scope.id, change.now) + cap > scope.monthly_cap_cents:
            raise Refusal("This could pass the scope's monthly cap. An owner can raise it.")
        operation = Operation(kind=Operation.Kind.INBOX)
        writing = any(mount.writable for mount in mounts)
        session = InboxSession(
            scope=scope,
            workspace_id=scope.workspace_id,
            operation=operation,
            started_by=user.id,
            started_at=change.now,
            agent_id=agent["id"] if agent else "",
            agent_version=agent["version"] if agent else 1,
            agent_name=for_database(agent["name"][:256]) if agent else NOTE_TAKER,
            model=model,
            has_file_tools=agent is None or has_file_tools(agent, writing=writing),
            cap_cents=cap,
            mounts=[
                {"store": each.store_id, "access": "read_write" if each.writable else "read_only"}
                for each in mounts
            ],
            instructions={each.store_id: each.instructions for each in mounts},
            task=task,
        )
        operation.plan = {"session": session.id}
        add_operations(change, [operation])
        session.save()
        change.log(
            "inbox.session_requested",
            session.id,
            related=sorted(store_ids),
            outcome="pending",
            agent=session.agent_id,
            model=model,
            cap_cents=cap,
            mounts=session.mounts,
        )
    return session


def begin_inbox_request(operation: Operation) -> bool:
    """False if the request must not leave, because of a withdrawal, erasure or cancellation."""
    with leased_change(operation) as change:
        erased = InboxSession.objects.filter(operation=operation, erased_at__isnull=False)
        cancelled = change.scope.dreams.filter(operation=operation, cancel_asked_at__isnull=False)
        if change.scope.withdrawn_at or erased.exists() or cancelled.exists():
            return False
        begin_request(change, [operation])
        return True


def note_agent(operation: Operation, session: InboxSession, agent: Json) -> None:
    with leased_change(operation):
        session.agent_id, session.agent_version = agent["id"], agent["version"]
        session.save(update_fields=["agent_id", "agent_version"])
        note_request_settled(operation)


def note_session(operation: Operation, session: InboxSession, made: Json) -> None:
    with leased_change(operation) as change:
        names = dict(change.scope.stores.values_list("id", "provider_id"))
        mounted = mounted_stores(made)
        for mount in session.mounts:
            mount["path"] = for_database(mounted.get(names[mount["store"]], {}).get("mount_path"))
        session.session_id, session.instructions = made["id"], {}
        session.save(update_fields=["session_id", "instructions", "mounts"])
        note_request_settled(operation)
        change.log("inbox.session_created", session.id, session=made["id"])


def note_task_sent(operation: Operation, session: InboxSession) -> None:
    with leased_change(operation) as change:
        session.sent_at, session.task = change.now, ""
        session.save(update_fields=["sent_at", "task"])
        note_request_settled(operation)


def end_inbox_session(
    operation: Operation, session: InboxSession, *, cost_cents: int | None, problem: str = ""
) -> None:
    """ReviewHub stops following it. Whoever has its ID can carry on with it."""
    with leased_change(operation) as change:
        InboxSession.objects.filter(id=session.id).update(
            ended_at=change.now,
            cost_cents=cost_cents,
            problem=for_database(problem),
            task="",
            instructions={},
        )
        outcome = "failed" if problem else "done"
        change.log("inbox.session_ended", session.id, outcome=outcome, cost_cents=cost_cents)
        finish(change, [operation])
        for mount in session.mounts:
            if session.session_id and mount["access"] == "read_write":
                queue_read(change, mount["store"])
