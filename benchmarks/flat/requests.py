"""The requests to time. They follow the URLconf, the OpenAPI document and the list of MCP tools."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch
from urllib.parse import urlencode

import httpx2
from django.conf import settings
from django.db import connections
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from benchmarks.client import expect
from benchmarks.context import Seeded
from benchmarks.flat.staging import from_tests
from reviewhub.actions.operations import UNFINISHED
from reviewhub.actions.work import add_pull_consumer
from reviewhub.api.app import PREFIX, openapi
from reviewhub.cli.mcp_server import server_for
from reviewhub.cli.remote import Remote
from reviewhub.models import JournalHead, Kind, Operation, Proposal
from reviewhub.queries.sources import consumers_of
from reviewhub.web.records import FILTERS

# Called once to get ready, which is not timed. What it returns sends, and says what was wrong.
Request = Callable[[], Callable[[], str]]


def all_requests(stage: Any, seeded: Seeded) -> dict[str, Request]:
    found: dict[str, Request] = {}
    for name, request in (*_pages(stage, seeded), *_api(stage)):
        repeats = sum(each == name or each.startswith(f"{name} #") for each in found)
        found[f"{name} #{repeats + 1}" if repeats else name] = request
    return found


def _checked(response: Any, statuses: Collection[int]) -> str:
    response.getvalue()
    return "" if response.status_code in statuses else f"It answered {response.status_code}."


def _pages(stage: Any, seeded: Seeded) -> Iterator[tuple[str, Request]]:
    matrix, cases = from_tests("web.matrix.test_matrix"), from_tests("web.matrix.stage").all_cases()
    routes = {each.name for each in matrix.routes(get_resolver().url_patterns)}
    expect(routes <= {case.route for case in cases}, "a route has no case in tests/web/matrix")
    client_of, client = from_tests("support.world").client_of, Client(headers={"host": "localhost"})
    sessions = {
        who: client_of(user).session.session_key for who, user in stage.people.items() if user
    }

    def visit(case: Any, who: str, query: dict[str, Any] | None) -> Callable[[], str]:
        client.cookies.clear()
        client.cookies[settings.SESSION_COOKIE_NAME] = sessions[who]
        send, url = getattr(client, case.method.lower()), case.url(stage)
        data = case.data(stage) if query is None else query
        statuses = case.statuses or ([200] if case.method == "GET" else [302])
        return lambda: _checked(send(url, data), statuses)

    variants = _variants(stage, seeded)
    for case in cases:
        name = f"{'page' if case.method == 'GET' else 'form'} {case.route}"
        who = matrix.insider(case)
        others = case.allowed & {"owner", "admin"} if case.route in ("home", "journal") else ()
        for each in (who, *sorted(others)):
            yield f"{name} as {each}", partial(visit, case, each, None)
        for label, query in variants.pop(case.route, {}).items() if case.method == "GET" else ():
            yield f"{name} {label}", partial(visit, case, who, query)
        if ready := _EXTENDING.get(case.route):
            signing = replace(case, data=ready, statuses=())
            yield f"{name} that extends the approvals", partial(visit, signing, who, None)


def _with_a_new_consumer(stage: Any) -> dict[str, Any]:
    add_pull_consumer(stage.world.admin, scope_id=stage.scope.id, name="New")
    return {"consumer": [each.id for each in consumers_of(stage.scope.id)]}


def _ready_to_move(stage: Any) -> dict[str, Any]:
    now = timezone.now()
    stage.scope.holds.filter(cleared_at=None).update(cleared_at=now)
    unfinished = stage.scope.operations.filter(state__in=UNFINISHED)
    unfinished.update(state=Operation.State.CANCELLED, finished_at=now)
    return {"plan": stage.plan.id}


# The matrix sends these forms where they have nothing to sign, or are refused.
_EXTENDING = {
    "extend": _with_a_new_consumer,
    "memory_consent": _with_a_new_consumer,
    "sign_move": _ready_to_move,
}


def _variants(stage: Any, seeded: Seeded) -> dict[str, dict[str, dict[str, Any]]]:
    """The filters of the lists, by route. A name holds no ID, so it is the same at each size."""
    scope, source = {"scope": seeded.scope_id}, {"source": seeded.source_ids[0]}
    plain, _, _, chinese = (Proposal.objects.get(id=each) for each in seeded.proposal_ids[:4])
    first, second = plain.claim.split()[:2]

    def each(name: str, values: Collection[str], **more: str) -> dict[str, dict[str, Any]]:
        prefix = "in the scope " if more else ""
        return {f"{prefix}?{urlencode({name: v})}": {name: v, **more} for v in values}

    return {
        "scope": each("standing", [standing.value for standing in FILTERS]),
        "queue": {
            **each("state", Proposal.State.values),
            **each("kind", Kind.values),
            **each("flags", ["flagged", "clean"]),
            **each("purpose", ["renewal"]),
            **each("assignee", ["me", "nobody"]),
            **each("sort", ["newest"]),
            "in the scope": scope,
            "of a source": source,
        },
        "batch": {"of a source": source},
        "search": {
            "for a common word": {"q": first},
            "for two words": {"q": f"{first} {second}"},
            "for a common and a rare word": {"q": f"{first} pelican"},
            "for Chinese": {"q": chinese.claim[:4]},
            "for nothing that exists": {"q": "xylophone"},
            "for records in the scope": {"q": first, "kind": "record", **scope},
        },
        "journal": {
            **each("action", ["approval.signed", "record.withdrawn"]),
            **each("outcome", ["pending", "unsupported"]),
            **each("actor", ["system"], **scope),
            **each("action", ["policy.set"], **scope),
            "half way": {"after": JournalHead.objects.get().size // 2},
            "of a record": {"record": seeded.record_ids[0]},
            "for an ID": {"q": seeded.record_ids[0]},
        },
    }


def _api(stage: Any) -> Iterator[tuple[str, Request]]:
    world, support, chosen = stage.world, from_tests("support.api"), [stage.record.id]
    world.maker = world.member("owner", "reviewer")
    consumer = stage.scope.consumers.filter(slot="pull").earliest("id").name
    with patch.object(support, "CONSUMER", consumer):
        api = support.api_of(world, *support.SCOPE_RIGHTS, "push")
    world.maker.person.is_admin = True
    world.maker.person.save()
    creator = support.api_of(stage.world, "create_scopes")
    session = {
        "consumerId": stage.worker.id,
        "task": "Deploy.",
        "sets": [{"scopeId": stage.scope.id, "recordIds": chosen}],
        "waitSeconds": 0,
    }
    ids = {
        "scope_id": stage.scope.id,
        "source_id": stage.source.id,
        "proposal_id": stage.proposal.id,
        "record_id": stage.record.id,
        "delivery_id": api.post("/work-sessions", session).json()["id"],
    }
    customer = creator.post("/scopes", {"name": "customer"}).json()["id"]
    from_tests("support.world").work()
    claim = {"claim": "Something new."}
    search = "Stored pelican"
    bodies = {
        "create_scope": {"name": "another customer"},
        "invite_owner": {"email": "customer@example.com"},
        "push_source": {"title": "Notes", "text": "Notes."},
        "create_proposal": claim,
        "pull_records": {"recordIds": chosen},
        "search_records": {"q": search},
        "create_work_session": session,
    }

    def call(send: Callable[..., Any], *arguments: Any) -> Callable[[], str]:
        return lambda: _checked(send(*arguments), range(200, 300))

    for route, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            name = operation["operationId"]
            caller = creator if name in ("create_scope", "invite_owner") else api
            own = {"scope_id": customer} if caller is creator else {}
            path = route.removeprefix(f"/{PREFIX}"[:-1]).format(**ids | own)
            body = [bodies.get(name)] if method == "post" else []
            yield f"api {name}", partial(call, getattr(caller, method), path, *body)
    arguments = {"propose": claim, "search": {"query": search}, "fetch": {"record_ids": chosen}}
    yield from _tools(api, arguments)


def _tools(api: Any, arguments: dict[str, Any]) -> Iterator[tuple[str, Request]]:
    shared = connections["default"]
    shared.inc_thread_sharing()

    def answer(request: httpx2.Request) -> httpx2.Response:
        # A tool runs in a thread of its own, but must stay inside the transaction that is undone.
        connections["default"] = shared
        path = request.url.raw_path.decode()
        reply = api.client.generic(request.method, path, request.content, "application/json")
        return httpx2.Response(reply.status_code, content=reply.content)

    with patch.dict(os.environ, REVIEWHUB_URL="http://localhost", REVIEWHUB_TOKEN=api.secret):
        remote = Remote()
    transport = httpx2.MockTransport(answer)
    remote.http = httpx2.Client(base_url=remote.http.base_url, transport=transport)
    server = server_for(remote)

    def call(name: str) -> Callable[[], str]:
        def send() -> str:
            result = asyncio.run(server.call_tool(name, arguments[name]))
            return "" if "rec_" in str(result) else f"It answered {result}"

        return send

    for tool in asyncio.run(server.list_tools()):
        yield f"mcp {tool.name}", partial(call, tool.name)
