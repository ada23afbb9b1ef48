"""A customer who types addresses gets no more than their page offers."""

from django.urls import get_resolver

from reviewhub.actions.accounts import accept_invitation
from reviewhub.actions.members import invite_customer
from reviewhub.queries.actors import User
from tests.support.world import PASSWORD, token_of
from tests.web.matrix.stage import all_cases
from tests.web.matrix.test_matrix import WRITE, routes, visitor

OFFERED = {"home", "notifications", "passkeys", "passkey_challenge", "erasure_receipt"}
OFFERED |= {"frozen_scopes", "restored"}
OWN_PAGE_AND_SIGN_IN = ("memory_", "account_", "mfa_")


def test_every_other_route_refuses_a_customer(stage):
    world = stage.world
    world.policy(personal=True)
    link = invite_customer(world.owner, scope_id=stage.scope.id, email="customer@example.com")
    person = accept_invitation(token=token_of(link), user=None, name="C", password=PASSWORD)
    stage.people["customer"] = User(person, "password")
    visit, faults, tried = visitor(stage), [], set()
    for case in all_cases():
        tried.add(case.route)
        response = visit("customer", case.method, case.url(stage), case.data(stage))
        status, public = response.status_code, "anonymous" in case.allowed
        if public or case.route in OFFERED or case.route.startswith(OWN_PAGE_AND_SIGN_IN):
            right = status not in (403, 500) or "owner" not in case.allowed
        else:
            right = status == 403 and not any(map(WRITE.match, response.sql))
        if not right:
            faults.append(f"{case.method} {case.route} gave {status}")
    assert not faults, "\n".join(faults)
    assert tried == {each.name for each in routes(get_resolver().url_patterns)}
