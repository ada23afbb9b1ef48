from reviewhub.actions.comments import add_comment
from reviewhub.actions.statements import state
from tests.web.matrix.stage import EVERYONE, OWNER, PROPOSERS, SIGNED_IN, Case


def comment(stage, proposal):
    text = f"{proposal.comments.count()}: {stage.quote}"
    return add_comment(stage.world.contributor, proposal_id=proposal.id, text=text)


def prepare(stage):
    stage.comment = comment(stage, stage.proposal)
    comment(stage, stage.revision.proposal)
    stage.statement = state(stage.world.owner, scope_id=stage.scope.id, text=f"I say {stage.quote}")


def grow(stage):
    comment(stage, stage.proposal)
    comment(stage, stage.revision.proposal)


def correction(stage):
    return {"text": "Corrected.", "revision": stage.revision.id}


CASES = [
    Case("GET", "notifications", SIGNED_IN),
    Case("POST", "notifications", SIGNED_IN),
    Case("POST", "comment", PROPOSERS, "proposal", lambda stage: {"text": "Why?"}),
    Case("POST", "remove_comment", OWNER | {"contributor"}, "comment"),
    Case("GET", "invite_customer", OWNER, "scope"),
    Case("POST", "invite_customer", OWNER, "scope", lambda s: {"email": "c@example.com"}, (200,)),
    Case("GET", "memory_sign_in", EVERYONE),
    Case("POST", "memory_sign_in", EVERYONE, "", lambda s: {"email": "c@example.com"}, (200,)),
    Case("GET", "memory_page", OWNER, "scope"),
    Case("POST", "memory_page", OWNER, "scope", lambda stage: {"text": "I like tea."}),
    Case("POST", "memory_consent", OWNER, "scope", lambda stage: {"stop": "1"}),
    Case("POST", "memory_answer", OWNER, "statement"),
    Case("GET", "memory_correct", OWNER, "record"),
    Case("POST", "memory_correct", OWNER, "record", correction),
    Case("POST", "memory_stop", OWNER, "record"),
    Case("GET", "memory_erase", OWNER, "record"),
    Case("POST", "memory_erase", OWNER, "record", lambda stage: {"sure": "on"}),
]
