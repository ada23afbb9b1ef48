from reviewhub.actions.decisions import request_changes
from tests.web.matrix.stage import HOSTILE, MEMBERS, OWNER, PROPOSERS, REVIEWER, SIGNED_IN, Case

AUTHOR_OR_REVIEWER = REVIEWER | {"contributor"}


def prepare(stage):
    stage.returned = stage.propose()
    request_changes(stage.world.reviewer, proposal_id=stage.returned.id, version=1, reason=HOSTILE)


def finish(stage):
    stage.candidate = stage.world.open(stage.proposal).seen.token()
    # Hostile text is flagged, and so cannot be part of a batch.
    stage.tick = f"id {stage.world.open(stage.world.propose()).seen.token()}"


def grow(stage):
    for _ in range(3):
        stage.propose()
        stage.world.propose(f"Rule {stage.propose().id}", "A", source=stage.world.add_source("A"))


def draft(stage):
    return {"claim": "Another claim.", "quote": stage.quote, "kind": "fact", "version": 1}


def deciding(decision):
    return lambda stage: {"decision": decision, "candidate": stage.candidate, "reason": "No."}


CASES = [
    Case("GET", "queue", SIGNED_IN),
    Case("GET", "next", SIGNED_IN, statuses=(302,)),
    Case("GET", "batch", REVIEWER, "scope"),
    Case("POST", "batch", REVIEWER, "scope", lambda s: {"candidate": s.tick}),
    Case("GET", "review", MEMBERS, "proposal"),
    Case("GET", "review", MEMBERS, "returned"),
    Case("POST", "review", REVIEWER, "proposal", deciding("approve")),
    Case("POST", "review", REVIEWER, "proposal", deciding("changes")),
    Case("POST", "review", REVIEWER, "proposal", deciding("reject")),
    Case("GET", "edit", AUTHOR_OR_REVIEWER, "proposal"),
    Case("POST", "edit", AUTHOR_OR_REVIEWER, "proposal", draft),
    Case("GET", "sources", MEMBERS, "scope"),
    Case("GET", "new_source", PROPOSERS, "scope"),
    Case("POST", "new_source", PROPOSERS, "scope", lambda s: {"text": "Text.", "title": "New"}),
    Case("GET", "source", MEMBERS, "source"),
    Case("POST", "source", PROPOSERS, "source", draft),
    Case("POST", "split", PROPOSERS, "source"),
    Case("POST", "permit", OWNER, "scope", lambda s: {"source": "all", "next": "/"}),
    Case("POST", "revoke", OWNER, "scope permission"),
]
