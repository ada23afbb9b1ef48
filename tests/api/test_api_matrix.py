"""Every endpoint against every right of a token, and against tokens that must not work."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from reviewhub.actions.tokens import pause_token, revoke_token
from reviewhub.api.app import openapi
from reviewhub.models import Entry
from reviewhub.models.tokens import ApiToken, TokenRight
from tests.support.api import api_of, path_ids, prepare, work_session_of
from tests.support.world import client_of, work

SECRET = "Deploy only from main."
ANY = set(TokenRight.values)
# The rights that may call each endpoint.
CASES = {
    "GET /token": ANY,
    "GET /scopes": ANY,
    "POST /scopes": {"create_scopes"},
    "GET /scopes/{scope_id}": ANY - {"create_scopes"},
    "POST /scopes/{scope_id}/invitations": {"create_scopes"},
    "POST /scopes/{scope_id}/withdrawal": {"withdraw"},
    "GET /scopes/{scope_id}/sources": {"read"},
    "POST /scopes/{scope_id}/sources": {"push"},
    "GET /sources/{source_id}/revisions": {"read"},
    "POST /sources/{source_id}/withdrawal": {"withdraw"},
    "GET /scopes/{scope_id}/proposals": {"read"},
    "POST /scopes/{scope_id}/proposals": {"propose", "push"},
    "GET /proposals/{proposal_id}": {"read"},
    "GET /scopes/{scope_id}/records": {"read"},
    "GET /records/{record_id}": {"read"},
    "GET /records/{record_id}/chain": {"read"},
    "POST /records/{record_id}/withdrawal": {"withdraw"},
    "GET /checkpoint": {"read"},
    "POST /scopes/{scope_id}/pulls": {"pull"},
    "POST /scopes/{scope_id}/search": {"pull"},
    "GET /scopes/{scope_id}/feed": {"read", "pull"},
    "POST /work-sessions": {"deliver"},
    "GET /work-sessions/{delivery_id}": {"deliver"},
    "GET /scopes/{scope_id}/deliveries": {"read"},
    "GET /deliveries/{delivery_id}": {"read"},
    "GET /scopes/{scope_id}/holds": {"read"},
}
ABOUT_NO_SCOPE = {"GET /token", "GET /scopes", "GET /checkpoint"}
THROUGH_THE_GATE = {
    "POST /scopes/{scope_id}/pulls",
    "POST /scopes/{scope_id}/search",
    "GET /work-sessions/{delivery_id}",
}


def test_every_endpoint_has_a_case():
    assert set(CASES) == {
        f"{method.upper()} {path.removeprefix('/api/v1')}"
        for path, methods in openapi()["paths"].items()
        for method in methods
    }


def undone(call):
    """Returns the response, and whether it added to the journal."""
    block = transaction.atomic()
    block._from_testcase = True  # lets an action's durable block run inside this one
    with block:
        before = Entry.objects.count()
        response = call()
        wrote = Entry.objects.count() > before
        transaction.set_rollback(True)
    return response, wrote


def test_each_token_can_do_exactly_what_its_right_says(world):
    revision = world.stored(SECRET)
    world.run(revision)
    callers = {right: api_of(world, right) for right in TokenRight.values}
    callers |= {name: api_of(world) for name in ("paused", "expired", "revoked", "cookie")}
    callers["elsewhere"] = api_of(prepare(world.another()))
    pause_token(world.reviewer, token_id=callers["paused"].id, paused=True)
    revoke_token(world.owner, token_id=callers["revoked"].id)
    ApiToken.objects.filter(id=callers["expired"].id).update(
        expires_at=timezone.now() - timedelta(seconds=1)
    )
    callers["cookie"].client = client_of(world.maker)
    ids = path_ids(world, revision, callers["deliver"])
    customer = callers["create_scopes"].post("/scopes", {"name": "customer"}).json()["id"]
    work()
    bodies = {
        "scopes": {"name": "another customer"},
        "invitations": {"email": "customer@example.com"},
        "sources": {"title": "Notes", "text": "Notes."},
        "proposals": {"claim": "Something new."},
        "search": {"q": "deploy"},
        "work-sessions": work_session_of(world),
    }
    faults = []
    for case, allowed in CASES.items():
        method, route = case.split()
        last = route.rpartition("/")[2]
        for who, api in callers.items():
            own = last == "invitations" and who == "create_scopes"
            path = route.format(**ids | ({"scope_id": customer} if own else {}))
            arguments = [path, bodies.get(last)] if method == "POST" else [path]
            call = getattr(api, method.lower())
            response, wrote = undone(lambda: call(*arguments))  # noqa: B023
            if who in allowed or (who == "elsewhere" and case in ABOUT_NO_SCOPE):
                expected = {200, 201}
            elif who in ("expired", "revoked", "cookie"):
                expected = {401}
            elif who in ("elsewhere", "create_scopes") and last not in ("scopes", "checkpoint"):
                expected = {404}
            else:
                expected = {403}
            if response.status_code not in expected:
                faults.append(f"{case} as {who}: {response.status_code} {response.text[:150]}")
            if wrote and (who not in allowed or method == "GET"):
                faults.append(f"{case} as {who} changed something")
            leaked = SECRET in response.text or revision.sha256 in response.text
            if leaked != (who in allowed and case in THROUGH_THE_GATE):
                faults.append(f"{case} as {who}: has the record: {leaked}")
            if response.cookies or (who == "elsewhere" and world.scope.id in response.text):
                faults.append(f"{case} as {who} set a cookie or named the scope")
    assert not faults, "\n".join(faults)
