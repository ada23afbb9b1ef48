from reviewhub.actions.decisions import reject
from reviewhub.actions.proposals import propose_rules
from reviewhub.jobs.runner import run_operation
from tests.support.changes import open_proposals, revise, sign
from tests.web.matrix.stage import (
    HOSTILE,
    MEMBERS,
    OPERATORS,
    OWNER,
    PROPOSERS,
    REVIEWER,
    SECRET,
    Case,
)


def rules(*names):
    return f"# {HOSTILE}\n\n" + "".join(f"- The {SECRET} {HOSTILE} {name}.\n" for name in names)


def revised(stage, text, /, **options):
    """Runs only the comparison: other subjects keep operations pending."""
    pushed = revise(stage.world, text, stage.changing, reconcile=False, **options)
    for operation in stage.scope.operations.filter(kind="reconcile", state="pending"):
        run_operation(operation.id)
    return pushed.revision


def prepare(stage):
    world = stage.world
    names = ("swims", "dives at noon", "nests in May", "sleeps on a rock")
    stage.changing = world.add_source(rules(*names), f"Changing {SECRET} {HOSTILE}")
    # One at a time, because the hostile text is flagged.
    for proposal in propose_rules(world.contributor, source_id=stage.changing.id).created:
        world.approve(proposal)
    names = ("swims", "dives at dawn", "nests in June", "sleeps on a pier")
    stage.changed = revised(stage, rules(*names))
    stage.staged = revised(stage, rules(*names, "sings"), stage=True)
    renewal, stage.update, stage.for_owner, rejected = open_proposals(source_revision=stage.changed)
    stage.renewal = renewal
    sign(world, [stage.for_owner])
    reject(world.reviewer, proposal_id=rejected.id, version=1, reason=HOSTILE)
    stage.left_behind = rejected.record_key


def finish(stage):
    stage.renewal_tick = f"{stage.renewal.id} {stage.world.open(stage.renewal).seen.token()}"


CASES = [
    Case("GET", "source", MEMBERS, "changing"),
    Case("GET", "revise", PROPOSERS, "changing"),
    Case("POST", "revise", PROPOSERS, "changing", lambda s: {"text": "Other text."}),
    Case("GET", "changes", MEMBERS, "changing"),
    Case("POST", "changes", REVIEWER, "changing", lambda s: {"candidate": s.renewal_tick}),
    Case("POST", "heartbeat", OWNER, "changing", lambda s: {"hours": 24}),
    Case("GET", "original", MEMBERS, "changing changed"),
    Case("POST", "discard_stage", OPERATORS, "changing staged"),
    Case("POST", "propose_again", PROPOSERS, "left_behind"),
    Case("GET", "review", MEMBERS, "update"),
    Case("POST", "acknowledge", OWNER, "for_owner"),
    Case("POST", "decline", OWNER, "for_owner", lambda s: {"reason": "No."}),
    Case("POST", "accept", REVIEWER, "for_owner"),
]
