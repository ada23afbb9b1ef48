"""What a customer's account cannot do or become."""

import pytest

from reviewhub.actions.accounts import accept_invitation, change_account, use_sign_in_link
from reviewhub.actions.decisions import request_changes
from reviewhub.actions.members import appoint_owner, invite, invite_customer, set_roles
from reviewhub.actions.notices import issue_mailed_link
from reviewhub.actions.runs import start_run
from reviewhub.actions.scopes import set_policy
from reviewhub.actions.sources import add_source
from reviewhub.queries.access import Right, access_of
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import Forbidden, Refusal
from tests.support.world import PASSWORD, client_of, open_holds, token_of

EMAIL = "customer@example.com"


@pytest.fixture
def customer(world):
    world.policy(personal=True)
    link = invite_customer(world.owner, scope_id=world.scope.id, email=EMAIL)
    person = accept_invitation(token=token_of(link), user=None, name="C", password=PASSWORD)
    return User(person, "password")


def test_actions_refuse_a_customer_whatever_their_roles(world, customer):
    here, proposal = {"scope_id": world.scope.id}, world.propose()
    roles = ["owner", "reviewer", "contributor", "auditor"]
    set_roles(world.owner, **here, person_id=customer.id, roles=roles)
    offered = {Right.CONSENT, Right.DECIDE, Right.WITHDRAW, Right.RECEIPT}
    assert access_of(customer, world.scope.id).rights == offered
    for action, arguments in [
        (set_policy, here | {"policy": {"monthly_cap_cents": 99_999}}),
        (start_run, here | {"question": "Why?", "record_ids": []}),
        (invite, here | {"email": "other@example.com", "roles": ["owner"]}),
        (add_source, here | {"title": "Mine", "data": b"Words."}),
        (request_changes, {"proposal_id": proposal.id, "version": 1, "reason": "No."}),
    ]:
        with pytest.raises(Forbidden, match="remembered about you"):
            action(customer, **arguments)


def test_no_invitation_turns_a_customer_into_a_colleague_or_the_reverse(world, customer):
    team = world.another()
    as_colleague = invite(team.owner, scope_id=team.scope.id, email=EMAIL, roles=["auditor"])
    email = team.auditor.person.email
    as_customer = invite_customer(world.owner, scope_id=world.scope.id, email=email)
    for link, user in [(as_colleague, customer), (as_customer, team.auditor)]:
        with pytest.raises(Refusal, match="another address"):
            accept_invitation(token=token_of(link), user=user)
        assert Right.OWN not in access_of(user, world.scope.id).rights
    team.policy(personal=True)
    second = invite_customer(team.owner, scope_id=team.scope.id, email=EMAIL)
    accept_invitation(token=token_of(second), user=customer)
    assert Right.CONSENT in access_of(customer, team.scope.id).rights


def test_a_mailed_link_ends_when_another_is_used_or_the_account_gains_a_site_role(world, customer):
    older, newer = (token_of(issue_mailed_link(customer.person)) for _ in range(2))
    assert use_sign_in_link(token=newer) == customer.person
    with pytest.raises(Refusal, match="cancelled"):
        use_sign_in_link(token=older)
    unused = token_of(issue_mailed_link(customer.person))
    change_account(world.admin, person_id=customer.id, admin=True, auditor=False, active=True)
    with pytest.raises(Refusal, match="cancelled"):
        use_sign_in_link(token=unused)


def test_a_hold_in_a_scope_that_only_a_customer_owns_is_no_dead_end(world, customer):
    revision, here = world.stored(), {"scope_id": world.scope.id}
    set_roles(world.owner, **here, person_id=world.owner.id, roles=[])
    colleague = {**here, "email": world.reviewer.person.email}
    with pytest.raises(Refusal, match="has an owner"):
        appoint_owner(world.admin, **colleague)

    world.edit_store(revision, content="Changed outside.")
    world.run(revision)
    appoint_owner(world.admin, **colleague)

    held = next(each for each in open_holds() if each.reason == "store_differs")
    reply = client_of(world.reviewer).post(f"/holds/{held.id}/", {"remedy": "rewrite"})
    assert reply.status_code == 302
    assert "an administrator let" in client_of(customer).get(f"/memory/{world.scope.id}/").text
