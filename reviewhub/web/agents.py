"""A scope's agents and environment. Admins see this too: it shows no record."""

import json

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions import provisioning
from reviewhub.jobs.catalog import AgentReport, isolation_report
from reviewhub.models import Scope
from reviewhub.provider.findings import without_secrets
from reviewhub.queries.access import Right, access_of, require_admin
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import NotVisible, Refusal, Stale
from reviewhub.text.diff import Piece, word_diff
from reviewhub.web.pages import page


def _changes(report: AgentReport) -> list[Piece]:
    if not report.has_new_version:
        return []
    old, new = (
        json.dumps(without_secrets(agent), indent=2, sort_keys=True, ensure_ascii=False)
        for agent in (report.pinned, report.latest)
    )
    return word_diff(old, new)


@page("GET", "POST")
def agents(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    can = access_of(user, scope_id)
    if not user.person.is_admin:
        can.require(Right.READ)
    scope = Scope.objects.select_related("workspace").filter(id=scope_id).first()
    if scope is None:
        raise NotVisible
    if request.method == "POST":
        require_admin(user)
        messages.success(request, _change(request, user, scope))
        return redirect("agents", scope_id)
    attestations = list(scope.attestations.select_related("attested_by").order_by("id"))
    context = {"scope": scope, "can": can, "tab": "agents", "attestations": attestations}
    try:
        report = isolation_report(scope)
    except Refusal as refusal:
        return render(request, "scopes/agents.html", {**context, "problem": refusal})
    attested = {each.digest for each in attestations}
    shown = {
        "agents": [(each, _changes(each)) for each in report.agents],
        "findings": [
            (each, json.dumps(each.item, indent=2, ensure_ascii=False))
            for each in report.findings
            if each.digest not in attested
        ],
    }
    return render(request, "scopes/agents.html", {**context, **shown})


def _change(request: HttpRequest, user: User, scope: Scope) -> str:
    """Each form names what it showed, and that is looked for again at the provider."""
    posted = request.POST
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
            return "Attested. A run that this held can now be tried again."
    for agent in report.agents:
        if posted.get("accept") == f"{agent.consumer.id}:{agent.latest['version']}":
            provisioning.accept_agent_version(user, scope_id=scope.id, agent=agent.latest)
            return f"Version {agent.latest['version']} accepted."
    raise Stale("That has changed at the provider since the page was opened. Open it again.")


urlpatterns = [path("scopes/<id:scope_id>/agents/", agents, name="agents")]
