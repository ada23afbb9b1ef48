from tests.web.matrix.stage import HOSTILE, REVIEWER, SIGNED_IN, Case

CLAIM = f"The pelican {HOSTILE} sleeps for {{}} hours."


def propose(stage, hours):
    return stage.world.propose(CLAIM.format(hours), stage.quote, source=stage.source)


def prepare(stage):
    stage.contradicted, stage.contradicting = propose(stage, 8), propose(stage, 9)


def resolution(stage):
    return {"how": "both_hold", "version": 1, "other_id": stage.contradicted.id, "other_version": 1}


CASES = [
    Case("GET", "search", SIGNED_IN, data=lambda s: {"q": "flies"}),
    Case("POST", "resolve_contradiction", REVIEWER, "contradicting", resolution),
]
