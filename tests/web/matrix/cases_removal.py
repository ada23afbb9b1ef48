from reviewhub.actions.erasures import erase
from reviewhub.actions.retention import place_legal_hold
from reviewhub.actions.withdrawals import withdraw_records
from tests.support.world import work
from tests.web.matrix.stage import HOSTILE, MEMBERS, OWNER, Case


def own_record(stage):
    source = stage.world.add_source(f"- {stage.quote}\n")
    return stage.world.stored(f"{source.id}: {stage.quote}", stage.quote, source=source).record


def grow(stage):
    world = stage.world
    stage.withdrawn = own_record(stage)
    withdraw_records(world.owner, scope_id=stage.scope.id, record_ids=[stage.withdrawn.id])
    place_legal_hold(world.owner, stage.withdrawn, reason=HOSTILE)
    stage.erasure = erase(world.owner, own_record(stage), confirmation="erase this record")
    work()


def prepare(stage):
    grow(stage)
    stage.legal_hold = stage.scope.legal_holds.get()


def typed(kind):
    return lambda stage: {"confirmation": f"erase this {kind}"}


def reason(stage):
    return {"reason": HOSTILE}


ROWS = {"records": "record", "sources": "source", "scopes": "scope"}
CASES = [
    Case("GET", "removal", MEMBERS, "scope"),
    Case("POST", "removal", OWNER, "scope", lambda stage: {"days": 7}),
    Case("GET", "erasure", MEMBERS, "erasure"),
    Case("GET", "erasure_receipt", MEMBERS, "erasure"),
    Case("GET", "withdraw_records", MEMBERS, "withdrawn"),
    Case("POST", "release_legal_hold", OWNER, "legal_hold"),
    Case("GET", "erase_review", MEMBERS, "proposal"),
    Case("POST", "erase_review", OWNER, "proposal", typed("proposal")),
    *(
        case
        for area, row in ROWS.items()
        for case in (
            Case("GET", f"withdraw_{area}", MEMBERS, row),
            Case("POST", f"withdraw_{area}", OWNER, row, reason),
            Case("GET", f"erase_{area}", MEMBERS, row),
            # The scope holds a record on legal hold, which only an owner gets to hear.
            Case("POST", f"erase_{area}", OWNER, row, typed(row), (409,) if row == "scope" else ()),
            Case("POST", f"legal_hold_{area}", OWNER, row, reason),
        )
    ),
]
