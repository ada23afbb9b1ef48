from reviewhub.actions.work import add_pull_consumer, start_work_session
from reviewhub.jobs.pull import pull
from reviewhub.queries.selections import Selection
from tests.support.work import employ, make_agent, permit, puller, share_reviewer
from tests.support.world import work
from tests.web.matrix.stage import ADMIN, HOSTILE, MEMBERS, OWNER, REVIEWER, Case


def prepare(stage):
    world, other = stage.world, stage.world.another("joined")
    share_reviewer(world, other)
    other.stored()
    tool = {"type": "custom", "name": "count", "description": HOSTILE}
    agent = make_agent(world, tools=[tool | {"input_schema": {"type": "object"}}])
    stage.worker = employ(world, agent)
    employ(other, agent)
    token = puller(world, f"Puller {HOSTILE}")
    permit(world)
    own = Selection(stage.scope.id, [stage.record.id])
    stage.pull = pull(token, selection=own).delivery_id
    stage.work, stage.joined_work = (
        start_work_session(world.reviewer, consumer_id=stage.worker.id, task=stage.quote, sets=sets)
        for sets in ([own], [own, Selection(other.scope.id)])
    )
    stage.asked = world.run(stage.revision, question=stage.quote)
    work()


def task(stage):
    return {"task": "Deploy.", "consumer": stage.worker.id, "records": stage.record.id}


def spare(stage):
    name = f"Spare {stage.scope.consumers.count()}"
    return {"consumer": add_pull_consumer(stage.world.admin, scope_id=stage.scope.id, name=name).id}


CASES = [
    Case("GET", "new_work", REVIEWER, "scope"),
    Case("POST", "new_work", REVIEWER, "scope", task),
    Case("GET", "delivery", MEMBERS, "work"),
    Case("GET", "delivery", MEMBERS, "joined_work"),
    Case("GET", "delivery", MEMBERS, "pull"),
    Case("GET", "joint_message", REVIEWER, "joined_work"),
    Case("POST", "ask_again", REVIEWER, "asked", lambda s: {"record": s.record.id}),
    Case("GET", "add_working_agent", ADMIN, "scope"),
    Case("POST", "add_working_agent", ADMIN, "scope", lambda s: {"agent": ""}),
    Case("POST", "add_pull_consumer", ADMIN, "scope", lambda s: {"name": "Editor"}),
    Case("POST", "remove_consumer", ADMIN | OWNER, "scope", spare),
]
