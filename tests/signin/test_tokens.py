import threading
from contextlib import contextmanager
from datetime import timedelta
from wsgiref.simple_server import make_server

import pytest
from click import ClickException
from django.db.models import F
from django.utils import timezone

from reviewhub.actions.identities import link_identity
from reviewhub.actions.sources import Upload, push_source
from reviewhub.actions.tokens import pause_token, renew_token
from reviewhub.cli.remote import Remote
from reviewhub.jobs.audit import run_audit
from reviewhub.models import ApiToken, Person, Proposal
from reviewhub.models.people import Identity
from reviewhub.queries.actors import Token
from reviewhub.queries.identities import Asserted
from reviewhub.queries.refusals import Forbidden
from tests.support.api import api_of, problem
from tests.support.audit import assert_audit_passes
from tests.support.world import client_of


def test_a_right_guess_at_a_source_is_answered_as_a_wrong_one(world):
    api, scope = api_of(world, "read", "propose", by=world.owner), f"/scopes/{world.scope.id}"

    def seen(claim, quote):
        body = {"claim": claim, "quote": quote, "sourceId": world.source.id}
        made, again = (api.post(f"{scope}/proposals", body) for _ in range(2))
        found = api.get(f"/proposals/{made.json()['id']}").json()
        shown = {key: found[key] for key in found.keys() - {"id", "recordId", "proposedAt"}}
        return made.status_code, again.status_code, made.json()["state"], shown

    assert seen("One.", "Never deploy on a Friday.") == seen("Two.", "Never deploy on a Monday.")
    wrong = Proposal.objects.get(claim="Two.")
    assert "Not found in the source" in client_of(world.reviewer).get(f"/review/{wrong.id}/").text
    assert wrong.is_pointer
    assert not Proposal.objects.get(claim="One.").is_pointer


def test_a_token_is_told_of_a_misquote_of_the_text_that_it_pushed(world):
    api, scope = api_of(world, "push", by=world.owner), f"/scopes/{world.scope.id}"
    pushed = api.post(f"{scope}/sources", {"title": "Notes", "text": "Ship on Tuesday."}).json()
    body = {"claim": "Ship.", "quote": "Ship on Monday.", "sourceId": pushed["sourceId"]}
    assert problem(api.post(f"{scope}/proposals", body), 400)["field"] == "quote"


def test_the_action_itself_refuses_a_push_without_that_right(world):
    token = Token(api_of(world, "propose", by=world.owner).id)
    with pytest.raises(Forbidden, match="push right"):
        push_source(token, scope_id=world.scope.id, title="T", upload=Upload(b"Text.", "T", None))


def test_the_audit_notices_edits_of_expiry_pause_identity_and_confirmation(world):
    paused, resumed = (api_of(world, "read", by=world.owner).id for _ in range(2))
    for token_id, pause in [(paused, True), (resumed, True), (resumed, False)]:
        pause_token(world.owner, token_id=token_id, paused=pause)
    renew_token(world.owner, scope_id=world.scope.id, token_id=resumed)
    link_identity(world.owner, Asserted("https://id.example.com", "owner"))
    assert_audit_passes()

    ApiToken.objects.filter(id=paused).update(paused_at=None)
    later = F("expires_at") + timedelta(days=1)
    ApiToken.objects.filter(id=resumed).update(expires_at=later, paused_at=timezone.now())
    Identity.objects.update(subject="someone else")
    Person.objects.filter(id=world.reviewer.id).update(vouched_by=[world.owner.id])
    problems = "\n".join(run_audit({}).problems)
    for what in (
        f"pause of token {paused}",
        f"pause of token {resumed}",
        f"expiry of token {resumed}",
        f"identity of {world.owner.id}",
        f"confirmation of account {world.reviewer.id}",
    ):
        assert what in problems


def test_a_command_sends_no_token_unencrypted_beyond_loopback(monkeypatch):
    monkeypatch.setenv("REVIEWHUB_TOKEN", "rhub_secret")
    monkeypatch.setenv("REVIEWHUB_URL", "http://reviewhub.example.com")
    with pytest.raises(ClickException, match="unencrypted"):
        Remote()


def test_a_command_hands_no_unencrypted_token_to_a_proxy(monkeypatch):
    asked = []

    @contextmanager
    def listening(name):
        def answer(_environ, start_response):
            asked.append(name)
            start_response("200 OK", [])
            return [b"{}"]

        with make_server("127.0.0.1", 0, answer) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()

    with listening("server") as url, listening("proxy") as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("REVIEWHUB_URL", url)
        monkeypatch.setenv("REVIEWHUB_TOKEN", "secret")
        Remote().call("GET", "/scopes")
    assert asked == ["server"]
