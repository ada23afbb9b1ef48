"""Who may make a token, when it ends, and an application's customers."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from reviewhub.actions.accounts import accept_invitation, change_account
from reviewhub.actions.members import set_roles
from reviewhub.actions.permissions import grant_permission
from reviewhub.actions.scopes import create_scope
from reviewhub.actions.tokens import make_token, pause_token, renew_token, revoke_token
from reviewhub.actions.work import add_pull_consumer, add_working_agent
from reviewhub.models import Entry, Proposal, Scope
from reviewhub.models.tokens import ApiToken, TokenRight
from reviewhub.queries.actors import COMMAND, Token, User
from reviewhub.queries.refusals import Forbidden, NotVisible
from tests.support.api import CONSUMER, Api, api_of, permit_consumers, problem
from tests.support.audit import assert_audit_passes
from tests.support.world import PASSWORD, actions, client_of, supplied, token_of, work


def test_nobody_lends_more_than_they_hold(world):
    for maker, right in [
        (world.contributor, "pull"),
        (world.owner, "deliver"),
        (world.reviewer, "withdraw"),
        (world.owner, "create_scopes"),
        (world.auditor, "read"),
        (COMMAND, "withdraw"),
        (COMMAND, "create_scopes"),
    ]:
        with pytest.raises(Forbidden):
            api_of(world, right, by=maker)
    with pytest.raises(NotVisible):
        api_of(world, "read", also=[world.another().scope.id])
    assert not ApiToken.objects.exists()

    made = make_token(COMMAND, scope_id=world.scope.id, name="CI")
    assert made.token.rights == ["read", "propose"]
    stored = [*ApiToken.objects.values(), *Entry.objects.values()]
    assert made.secret not in json.dumps(stored, default=str)
    with pytest.raises(Forbidden):
        create_scope(Token(made.token.id), name="mine", workspace=world.scope.workspace)


def test_a_token_ends_for_good_with_its_makers_role_or_account(world):
    def roles(*held):
        set_roles(world.owner, scope_id=world.scope.id, person_id=world.maker.id, roles=held)

    def account(**status):
        change_account(world.admin, person_id=world.maker.id, auditor=False, **status)

    reads, delivers = api_of(world, "read"), api_of(world, "deliver")
    creates = api_of(world, "create_scopes")
    roles("owner")
    roles("owner", "reviewer")
    problem(delivers.get("/token"), 401)
    assert creates.get("/token").status_code == 200
    account(admin=False, active=True)
    problem(creates.get("/token"), 401)
    assert reads.get("/token").status_code == 200
    account(admin=True, active=False)
    account(admin=True, active=True)
    problem(reads.get("/token"), 401)

    own = api_of(world, "propose", by=world.contributor)
    pause_token(world.contributor, token_id=own.id, paused=True)
    with pytest.raises(Forbidden):
        pause_token(world.contributor, token_id=own.id, paused=False)
    pause_token(world.reviewer, token_id=own.id, paused=False)
    assert own.get("/token").status_code == 200
    revoke_token(world.contributor, token_id=own.id)
    assert actions(subject_id=own.id) == [
        f"token.{each}" for each in ("made", "paused", "resumed", "revoked")
    ]
    assert_audit_passes()


def test_an_application_serves_a_customer_from_a_template(world):
    template = create_scope(world.maker, name="template", workspace=world.scope.workspace)
    agent = add_working_agent(world.admin, scope_id=world.scope.id, agent=None)
    work()
    agent.refresh_from_db()
    permit_consumers(world)
    add_working_agent(world.admin, scope_id=template.id, agent=agent.pinned | {"name": agent.name})
    add_pull_consumer(world.admin, scope_id=template.id, name=CONSUMER)
    rule = world.stored()
    options = {"name": "Shop", "rights": TokenRight.values, "consumer": CONSUMER}
    app = Api(make_token(world.maker, scope_id=template.id, also=[world.scope.id], **options))
    other = Api(make_token(world.maker, scope_id=template.id, **options))

    made = app.post("/scopes", {"name": "customer 1"}, key="1").json()
    assert app.post("/scopes", {"name": "customer 1"}, key="1").json() == made
    scope, invitation = f"/scopes/{made['id']}", {"email": "customer@example.com"}
    assert made["personal"]
    problem(other.get(scope), 404)
    problem(app.get(f"/scopes/{template.id}"), 404)
    problem(app.post(f"/scopes/{world.scope.id}/invitations", invitation), 403)
    link = app.post(f"{scope}/invitations", invitation).json()["link"]
    person = accept_invitation(token=token_of(link), user=None, name="Customer", password=PASSWORD)
    customer = User(person, "password")
    problem(app.post(f"{scope}/invitations", {"email": "other@example.com"}), 409)
    with pytest.raises(NotVisible):
        revoke_token(customer, token_id=app.id)
    work()

    said = "I prefer short answers."
    source_id = app.post(f"{scope}/sources", {"title": "Chat", "text": said}).json()["sourceId"]
    body = {"claim": said, "quote": said, "kind": "preference", "sourceId": source_id}
    proposal = Proposal.objects.get(id=app.post(f"{scope}/proposals", body).json()["id"])
    grant_permission(customer, scope_id=made["id"], source_id=source_id)
    project, world.scope = world.scope, Scope.objects.get(id=made["id"])
    preference = world.approve(proposal, by=customer)
    work()
    (pulled,) = app.post(f"{scope}/pulls").json()["records"]
    assert pulled["content"].encode() == preference.content

    sets = [{"scopeId": project.id}, {"scopeId": made["id"]}]
    job = {"consumerId": agent.id, "task": "Answer.", "sets": sets, "waitSeconds": 0}
    assert app.post("/work-sessions", job).status_code == 201
    work()
    assert supplied(world) == [[rule.content, preference.content]]

    with pytest.raises(Forbidden):
        renew_token(world.owner, scope_id=project.id, token_id=app.id)
    shown = client_of(world.maker).post(f"/scopes/{template.id}/tokens/", {"renew": app.id})
    problem(app.get(scope), 401)
    app = Api(shown.context["made"])
    assert app.secret in shown.text

    assert app.post(f"{scope}/withdrawal", {"reason": "Account closed."}).status_code == 200
    problem(app.post(f"{scope}/pulls", {"recordIds": [preference.record_id]}), 409)
    assert Entry.objects.get(action="scope.withdrawn").actor_id == app.id
    work()
    assert_audit_passes()


def test_the_form_offers_other_scopes_and_keeps_those_ticked(world):
    workspace, owner = world.scope.workspace, world.owner.person
    first, second = (
        create_scope(COMMAND, name=name, workspace=workspace, owner=owner) for name in ("<a>", "b")
    )
    url, client = f"/scopes/{world.scope.id}/tokens/", client_of(world.owner)
    typed = {"rights": ["propose"], "also": [second.id], "days": 1}
    boxes = LexborHTMLParser(client.post(url, typed).text).css("[name=also]")
    shown = [(e.attrs["value"], e.parent.text().strip(), "checked" in e.attrs) for e in boxes]
    assert shown == [(first.id, "<a>", False), (second.id, "b", True)]
    token = client.post(url, typed | {"name": "Editor"}).context["made"].token
    assert {each.scope_id for each in token.grants.all()} == {world.scope.id, second.id}
