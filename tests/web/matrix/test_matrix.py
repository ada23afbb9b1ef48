"""Every route and method against every kind of person. `stage.py` says how to add cases."""

import re
from functools import cache

from django.conf import settings
from django.core.cache import cache as rate_limits
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver

from tests.support.world import client_of
from tests.web.matrix.stage import EVERYONE, HOSTILE, MEMBERS, SECRET, SIGNED_IN, all_cases

WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!django_session)')
# A form gives back exactly what was typed.
TYPED = re.compile(r'<textarea.*?</textarea>|value="[^"]*"', re.S)


def routes(patterns):
    for each in patterns:
        yield from routes(each.url_patterns) if hasattr(each, "url_patterns") else [each]


def visitor(stage):
    """Makes a request as one of the people, and then undoes it. The response lists its `sql`."""
    client = Client(headers={"host": "localhost"}, raise_request_exception=False)

    @cache
    def session(who):
        return client_of(stage.people[who]).session.session_key

    def visit(who, method, url, data=None):
        client.cookies.clear()
        if stage.people[who]:
            client.cookies[settings.SESSION_COOKIE_NAME] = session(who)
        rate_limits.clear()
        statements = []

        def record(execute, sql, *rest):
            statements.append(sql)
            return execute(sql, *rest)

        undone = transaction.atomic()
        undone._from_testcase = True  # lets an action's durable block run inside this one
        with undone, connection.execute_wrapper(record):
            response = getattr(client, method.lower())(url, data)
            transaction.set_rollback(True)
        response.sql = statements
        return response

    return visit


def test_every_route_has_a_case():
    named = {each.name for each in routes(get_resolver().url_patterns)}
    assert named == {case.route for case in all_cases()}


def faults_of(case, who, response):
    status = response.status_code
    to_sign_in = status == 302 and response["location"].startswith("/accounts/login/")
    if who in case.allowed:
        expected = case.statuses or ((200,) if case.method == "GET" else (302,))
        if status not in expected or (to_sign_in and not case.statuses):
            yield f"was allowed but got {status}"
    elif not (status in (403, 404) if who in SIGNED_IN else to_sign_in):
        yield f"should be refused but got {status}"
    elif who == "stranger" and "scope" in case.ids and status != 404:
        yield "learned that the scope exists"
    if (who not in case.allowed or case.method == "GET") and any(map(WRITE.match, response.sql)):
        yield "wrote to the database"
    if who not in MEMBERS and SECRET.encode() in response.getvalue():
        yield "read the scope's text"
    yield from markup_faults(response)


def markup_faults(response):
    if response.get("content-type", "").startswith("text/html"):
        html = TYPED.sub("", response.text)
        if found := re.search(r"(?s).{0,60}(<xss|\u202e)", html):
            yield f"shows raw text: {found[0]!r}"
        if "default-src 'self'" not in response["content-security-policy"]:
            yield "has no Content-Security-Policy"
    elif response["x-content-type-options"] != "nosniff":
        yield "could be sniffed as HTML"


def test_each_person_gets_what_their_role_allows_and_text_stays_text(stage):
    visit = visitor(stage)
    assert "&lt;xss&gt;" in visit("auditor", "GET", f"/review/{stage.proposal.id}/").text
    faults = [
        f"{case.method} {case.route} as {who} {fault}"
        for case in all_cases()
        for who in sorted(EVERYONE)
        for fault in faults_of(
            case, who, visit(who, case.method, case.url(stage), case.data(stage))
        )
    ]

    cases = {case.route: case for case in all_cases()}
    covered = {(case.route, case.method) for case in all_cases()}
    for route in routes(get_resolver().url_patterns):
        ours = route.callback.__module__.startswith("reviewhub")
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE") if ours else ("GET", "POST"):
            url = cases[route.name].url(stage)
            if (route.name, method) not in covered and visit(
                "owner", method, url
            ).status_code != 405:
                faults.append(f"{method} {route.name} is served but has no case")
    assert not faults, "\n".join(faults)


def insider(case):
    return next(who for who in ("reviewer", "owner", *sorted(case.allowed)) if who in case.allowed)


def test_no_page_makes_more_queries_as_the_data_grows(stage):
    visit = visitor(stage)

    def counts():
        return {
            (case.route, case.ids, who): len(visit(who, "GET", case.url(stage)).sql)
            for case in all_cases()
            for who in {insider(case), *case.allowed & {"owner", "admin"}}
            if case.method == "GET"
        }

    # A section that is still empty skips its queries, so each gets some rows first.
    stage.grow()
    before = counts()
    stage.grow()
    assert not {key: (before[key], n) for key, n in counts().items() if n > before[key]}


def test_no_field_or_query_breaks_a_page(stage):
    visit, faults = visitor(stage), []
    for case in all_cases():
        url, data, who = case.url(stage), case.data(stage), insider(case)
        for bad in ("a\0b", HOSTILE, b"\xed\xa0\x80", "9" * 30):
            if case.method == "POST":
                tries = [{**data, name: bad} for name in data]
            else:
                names = ("after", "scope", "source", "state", "part", "workspace", "next", "q")
                tries = [dict.fromkeys(names, bad)]
            for sent in tries:
                response = visit(who, case.method, url, sent)
                found = ["crashed"] if response.status_code >= 500 else markup_faults(response)
                faults += [f"{case.method} {case.route} with {sent} {fault}" for fault in found]
    assert not faults, "\n".join(faults)
