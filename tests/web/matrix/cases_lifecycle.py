from reviewhub.actions import records
from reviewhub.actions.moves import prepare_move
from reviewhub.actions.workspaces import add_workspace
from reviewhub.models.records import Dispute
from reviewhub.queries.sources import consumers_of
from tests.support.world import work
from tests.web.matrix.stage import ADMIN, HOSTILE, OPERATORS, OWNER, PROPOSERS, REVIEWER, Case


def stored(stage, label):
    return stage.world.stored(f"{label}: {stage.quote}", stage.quote, source=stage.source)


def renew(stage):
    world = stage.world
    world.approve(records.renew_now(world.contributor, record_id=stage.renewed.id))
    work()


def prepare(stage):
    world = stage.world
    stage.renewed, stage.disputed = stored(stage, "Renewed").record, stored(stage, "Doubted").record
    renew(stage)
    stage.renewed.refresh_from_db()
    records.dispute(world.contributor, record_id=stage.disputed.id, reason=stage.quote)
    destination = add_workspace(
        world.admin,
        name=f"Destination {HOSTILE}",
        key_variable="ANTHROPIC_API_KEY",
        provider_id="",
        allowed_models=["model"],
    )
    stage.plan = prepare_move(
        world.admin, scope_id=stage.scope.id, workspace=destination, model="model"
    )


def grow(stage):
    renew(stage)
    records.dispute(stage.world.reviewer, record_id=stage.disputed.id, reason=HOSTILE)


def correction(stage):
    typed = {"claim": "Corrected.", "quote": stage.quote, "kind": "fact"}
    return {**typed, "revision": stage.renewed.head_id}


def dismissal(stage):
    return {"reason": "It holds.", "dispute": Dispute.objects.latest("id").id}


def consumers(stage):
    return {"consumer": [each.id for each in consumers_of(stage.scope.id)]}


CASES = [
    Case("GET", "record", PROPOSERS | {"auditor"}, "renewed"),
    Case("GET", "record", PROPOSERS | {"auditor"}, "disputed"),
    Case("POST", "renew_record", PROPOSERS, "renewed"),
    Case("GET", "correct_record", PROPOSERS, "renewed"),
    Case("POST", "correct_record", PROPOSERS, "renewed", correction),
    Case("GET", "dispute_record", PROPOSERS, "renewed"),
    Case("POST", "dispute_record", PROPOSERS, "renewed", lambda s: {"reason": "Wrong."}),
    Case("GET", "dismiss_dispute", OPERATORS, "disputed"),
    Case("POST", "dismiss_dispute", OPERATORS, "disputed", dismissal),
    Case("GET", "supersede_record", REVIEWER, "disputed"),
    Case("POST", "supersede_record", REVIEWER, "disputed", lambda s: {"by": s.renewed.id}),
    Case("POST", "transfer", OWNER, "scope", lambda s: {"person": s.world.reviewer.id}),
    Case("GET", "all_scopes", ADMIN),
    # The scope has an owner, and open holds, so these two are refused even to those who may ask.
    Case("POST", "appoint", ADMIN, "scope", lambda s: {"email": "a@example.com"}, (409,)),
    Case("POST", "sign_move", OWNER, "scope", lambda s: {"plan": s.plan.id}, (400,)),
    Case("POST", "cancel_move", OWNER | ADMIN, "scope"),
    Case("POST", "extend", OWNER, "scope", consumers),
]
