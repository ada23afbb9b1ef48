from reviewhub.actions.tokens import make_token
from tests.web.matrix.stage import HOSTILE, MEMBERS, OPERATORS, PROPOSERS, Case


def prepare(stage):
    # Like a person's, a token's name is shown to whoever may read journal headers.
    made = make_token(stage.world.owner, scope_id=stage.scope.id, name=HOSTILE)
    stage.api_token = made.token


def grow(stage):
    make_token(stage.world.contributor, scope_id=stage.scope.id, name="Another")


def new_token(stage):
    return {"name": HOSTILE, "rights": ["read"], "days": 1}


CASES = [
    Case("GET", "tokens", MEMBERS, "scope"),
    Case("POST", "tokens", PROPOSERS, "scope", new_token, (200,)),
    Case("POST", "pause_token", OPERATORS, "api_token"),
    Case("POST", "revoke_token", OPERATORS, "api_token"),
]
