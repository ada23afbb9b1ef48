"""A scope's agents and environment. Admins see this too: it shows no record."""

import json
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions import moves, provisioning
from reviewhub.actions.permissions import extend_approvals
from reviewhub.jobs.catalog import AgentReport, agents_on_offer, isolation_report
from reviewhub.models import Consumer, Operation, Scope, Workspace
from reviewhub.models.scopes import MovePlan
from reviewhub.provider.findings import without_secrets
from reviewhub.provider.isolation import inspect_agent, inspect_gains
from reviewhub.provider.plain import in_plain_words
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.needs import Tally
from reviewhub.queries.refusals import Refusal, Stale
from reviewhub.queries.sources import consumers_of
from reviewhub.queries.standing import head_revisions_of
from reviewhub.text.diff import Piece, word_diff
from reviewhub.web.consumers import scope_for_admin
from reviewhub.web.new_scope import choice_of
from reviewhub.web.pages import as_id, page


def _changes(report: AgentReport) -> list[Piece]:
    if not report.has_new_version:
        return []
    old, new = (
        json.dumps(without_secrets(agent), indent=2, sort_keys=True, ensure_ascii=False)
        for agent in (report.pinned, report.latest)
    )
    return word_diff(old, new)


def _card(report: AgentReport, attested: set[str]) -> dict[str, Any]:
    gains = inspect_gains(report.pinned, report.latest)
    return {
        "report": report,
        "routes": [(f, in_plain_words(f), f.digest in attested) for f in report.findings],
        "gains": gains,
        "changes": _changes(report),
    }


@page("GET", "POST")
def agents(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    scope, can = scope_for_admin(user, scope_id)
    if request.method == "POST":
        require_admin(user)
        messages.success(request, _change(request, user, scope))
        return redirect("agents", scope_id)
    attestations = list(scope.attestations.select_related("attested_by").order_by("id"))
    context = {"scope": scope, "can": can, "tab": "agents", "attestations": attestations}
    context |= _decisions(user, scope)
    try:
        report = isolation_report(scope)
        on_offer = agents_on_offer(scope) if user.person.is_admin else []
    except Refusal as refusal:
        return render(request, "scopes/agents.html", {**context, "problem": refusal})
    attested = {each.digest for each in attestations}
    shown = {
        "on_offer": [choice_of(agent, inspect_agent(agent)) for agent in on_offer],
        "agents": [_card(each, attested) for each in report.agents],
        "findings": [
            (each, in_plain_words(each), json.dumps(each.item, indent=2, ensure_ascii=False))
            for each in report.findings
            if each.digest not in attested
        ],
    }
    return render(request, "scopes/agents.html", {**context, **shown})


def _decisions(user: User, scope: Scope) -> dict[str, Any]:
    """What an owner is asked to sign, and where an admin could move the scope."""
    plan = MovePlan.objects.filter(scope=scope).select_related("workspace", "prepared_by").first()
    may_prepare = user.person.is_admin and scope.workspace.is_local
    asked = plan or scope.awaits_extension
    consumers = consumers_of(scope.id)
    return {
        "plan": plan,
        "consumers": consumers,
        "pull_consumers": [each for each in consumers if each.slot == Consumer.Slot.PULL],
        "record_count": Tally.of(head_revisions_of(scope.id), 999) if asked else None,
        "moving": scope.operations.filter(
            kind=Operation.Kind.MOVE, state=Operation.State.PENDING
        ).exists(),
        "destinations": Workspace.objects.filter(is_local=False) if may_prepare else [],
    }


def _replace(user: User, scope: Scope, consumer_id: str, agent_id: str) -> str:
    agent = next((each for each in agents_on_offer(scope) if each["id"] == agent_id), None)
    if agent_id and agent is None:
        raise Stale("That agent is not on the workspace's list, or is already in use here.")
    provisioning.replace_agent(user, scope_id=scope.id, consumer_id=consumer_id, agent=agent)
    return "Agent replaced. It receives nothing until an owner extends the approvals to it."


def _prepare_move(user: User, scope: Scope, destination: str) -> str:
    for workspace in Workspace.objects.filter(is_local=False):
        for model in workspace.allowed_models:
            if destination == f"{workspace.id}:{model}":
                moves.prepare_move(user, scope_id=scope.id, workspace=workspace, model=model)
                return "Prepared. Nothing moves until an owner signs it on this page."
    raise Stale("That workspace or model is no longer on offer.")


def _change(request: HttpRequest, user: User, scope: Scope) -> str:
    """Each form names what it showed, and that is looked for again at the provider."""
    posted = request.POST
    if "replace" in posted:
        return _replace(user, scope, as_id(posted["replace"]), posted.get("agent", ""))
    if "destination" in posted:
        return _prepare_move(user, scope, posted["destination"])
    if "renew_environment" in posted:
        provisioning.renew_environment(user, scope_id=scope.id)
        return "A new sealed environment is being created."
    if posted.get("revoke", "").isalnum():
        provisioning.revoke_attestation(user, scope_id=scope.id, digest=posted["revoke"])
        return "Attestation revoked."
    report = isolation_report(scope)
    for finding in report.findings:
        if posted.get("attest") == finding.digest:
            provisioning.attest(user, scope_id=scope.id, finding=finding)
            return "Attested. A delivery that this held can now be tried again."
    for agent in report.agents:
        if posted.get("accept") == f"{agent.consumer.id}:{agent.latest['version']}":
            provisioning.accept_agent_version(user, scope_id=scope.id, agent=agent.latest)
            return f"Version {agent.latest['version']} accepted."
    raise Stale("That has changed at the provider since the page was opened. Open it again.")


@page("POST")
def extend(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    extend_approvals(user, scope_id=scope_id, consumer_ids=request.POST.getlist("consumer"))
    messages.success(request, "Signed. The approvals now extend to these consumers.")
    return redirect("agents", scope_id)


@page("POST")
def sign_move(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    moves.sign_move(user, scope_id=scope_id, plan_id=as_id(request.POST.get("plan")))
    messages.success(request, "Signed. The records are being stored in the new workspace.")
    return redirect("scope", scope_id)


@page("POST")
def cancel_move(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    moves.cancel_move(user, scope_id=scope_id)
    messages.success(request, "The move is cancelled.")
    return redirect("agents", scope_id)


urlpatterns = [
    path("scopes/<id:scope_id>/agents/", agents, name="agents"),
    path("scopes/<id:scope_id>/agents/extend/", extend, name="extend"),
    path("scopes/<id:scope_id>/move/", sign_move, name="sign_move"),
    path("scopes/<id:scope_id>/move/cancel/", cancel_move, name="cancel_move"),
]
