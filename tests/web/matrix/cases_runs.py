from tests.support.world import open_holds
from tests.web.matrix.stage import HOSTILE, MEMBERS, OPERATORS, REVIEWER, SIGNED_IN, Case


def held_run(stage):
    revision = stage.world.stored(f"Held {stage.propose().claim}", stage.quote, source=stage.source)
    stage.world.edit_store(revision, content=stage.quote)
    return stage.world.run(revision, question=HOSTILE)


def prepare(stage):
    stage.run = stage.world.run(stage.revision, question=stage.quote)
    stage.send = stage.run.sends.first()
    stage.held_run = held_run(stage)
    holds = {hold.reason: hold for hold in open_holds()}
    stage.store_hold, stage.gate_hold = holds["store_differs"], holds["gate_refused"]


def grow(stage):
    held_run(stage)
    stage.world.run(stage.revision)


def check(stage):
    return {"tested": stage.revision.id, stage.send.id: "supported"}


def question(stage):
    return {"question": "Why?", "question_b": "How?", "records": stage.record.id}


CASES = [
    Case("GET", "scope", MEMBERS, "scope"),
    Case("GET", "record", MEMBERS, "record"),
    Case("GET", "runs", MEMBERS, "scope"),
    Case("GET", "new_run", REVIEWER, "scope"),
    Case("POST", "new_run", REVIEWER, "scope", question),
    Case("GET", "run", MEMBERS, "run"),
    Case("GET", "run", MEMBERS, "held_run"),
    Case("POST", "run", REVIEWER, "run", check),
    Case("POST", "cancel_run", OPERATORS, "held_run"),
    Case("GET", "message", MEMBERS, "send"),
    Case("GET", "holds", SIGNED_IN),
    Case("GET", "hold", MEMBERS, "store_hold"),
    Case("GET", "hold", MEMBERS, "gate_hold"),
    Case("POST", "hold", OPERATORS, "gate_hold", lambda s: {"remedy": "retry"}),
    Case("POST", "hold", OPERATORS - REVIEWER, "store_hold", lambda s: {"remedy": "rewrite"}),
]
