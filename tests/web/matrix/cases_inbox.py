from reviewhub.actions.inbox_sessions import Mount
from reviewhub.jobs.runner import run_operation
from tests.support.faults import drop_after_commit
from tests.support.inbox import Desk
from tests.support.world import work
from tests.web.matrix.stage import HOSTILE, MEMBERS, OPERATORS, OWNER, SECRET, Case


def prepare(stage):
    world = stage.world
    stage.desk, stage.spare_desk = Desk(world, f"{SECRET} {HOSTILE}"), Desk(world, "Spare")
    task = f"Remember that the {SECRET} {HOSTILE} nests.\nIt also {HOSTILE} sings."
    stage.inbox_session = stage.desk.session(task, mounts=[Mount(stage.desk.id, True, HOSTILE)])
    stage.dream = stage.desk.dream(stage.inbox_session.session_id)
    work()
    world.provider.inject("POST", "/dreams$", drop_after_commit())
    stage.lost_dream = stage.desk.dream(stage.inbox_session.session_id)
    run_operation(stage.lost_dream.operation_id)


def grow(stage):
    stage.desk.session(f"Remember that there are {stage.scope.proposals.count()} more.")


def new_session(stage):
    return {"agent": "new", f"access_{stage.desk.id}": "read_write"}


def new_dream(stage):
    model = stage.scope.workspace.allowed_models[0]
    return {"session_ids": [stage.inbox_session.session_id], "model": model}


CASES = [
    Case("GET", "inbox", MEMBERS, "desk"),
    Case("POST", "read_inbox", OPERATORS, "desk"),
    Case("POST", "pause_inbox", OPERATORS, "desk"),
    Case("POST", "resume_inbox", OPERATORS, "desk"),
    Case("GET", "new_inbox_session", OPERATORS, "scope"),
    Case("POST", "new_inbox_session", OPERATORS, "scope", new_session),
    Case("GET", "inbox_session", MEMBERS, "inbox_session"),
    Case("GET", "new_dream", OWNER, "spare_desk"),
    Case("POST", "new_dream", OWNER, "spare_desk", new_dream),
    Case("GET", "dream", MEMBERS, "dream"),
    Case("GET", "dream", MEMBERS, "lost_dream"),
    Case("POST", "cancel_dream", OPERATORS, "lost_dream"),
    Case("POST", "settle_dream", OWNER, "lost_dream"),
]
