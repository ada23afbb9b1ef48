"""Whether each scope can deliver: it is not frozen, and each consumer is isolated."""

from collections.abc import Iterator, Sequence

from django.conf import settings

from reviewhub.formats.diagnosis import Check
from reviewhub.jobs.catalog import check_key, isolation_report
from reviewhub.models import Consumer, Scope, Workspace
from reviewhub.provider.findings import Finding
from reviewhub.provider.isolation import inspect_gains
from reviewhub.queries.gate import pull_isolation
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.restores import frozen_scopes
from reviewhub.queries.sources import consumers_of

LISTED = 10


def frozen() -> Iterator[Check]:
    if count := frozen_scopes().count():
        ids = ", ".join(frozen_scopes().order_by("id").values_list("id", flat=True)[:LISTED])
        detail = f"Since a restore, nothing leaves {count:,} of the scopes: {ids}."
        yield Check("Frozen scopes", "warning", detail, "An owner reopens each, on its page.")


def isolation(scope_ids: Sequence[str]) -> Iterator[Check]:
    scopes = Scope.objects.filter(withdrawn_at=None).select_related("workspace").order_by("id")
    if scope_ids:
        scopes = scopes.filter(id__in=scope_ids)
        for unknown in sorted(set(scope_ids) - {scope.id for scope in scopes}):
            detail = f"There is no scope {unknown} in use."
            yield Check("Isolation", "failed", detail, "Take its ID from its page's address.")
    isolated = 0
    for workspace in Workspace.objects.order_by("name"):
        reached = _reach(workspace)
        yield reached
        if reached.state != "ok":
            continue
        for scope in scopes.filter(workspace=workspace):
            for check in _consumers(scope):
                if check.state == "ok":
                    isolated += 1
                else:
                    yield check
    if isolated:
        yield Check("Isolation", "ok", f"Consumers that are sealed or attested: {isolated:,}.")


def _reach(workspace: Workspace) -> Check:
    name = f"Workspace {workspace.name}"
    try:
        check_key(workspace)
    except Refusal as refusal:
        fix = (
            "Check REVIEWHUB_LOCAL_URL, or that this user can write to the data folder."
            if workspace.is_local
            else f"Set {workspace.key_variable} to a key of this workspace for every process, "
            "and check that this machine reaches the provider."
        )
        return Check(name, "failed", f"{refusal} Its consumers were not inspected.", fix)
    return Check(name, "ok")


def _consumers(scope: Scope) -> Iterator[Check]:
    # A scope is named by its ID, since its name may be a customer's.
    page = f"{settings.PUBLIC_URL}/scopes/{scope.id}/agents/"
    try:
        report = isolation_report(scope)
    except Refusal as refusal:
        fix = f"Run this again. If an agent or environment is gone, replace it at {page}"
        yield Check(f"Isolation of {scope.id}", "failed", str(refusal), fix)
        return
    attested = set(scope.attestations.values_list("digest", flat=True))

    def judge(name: str, findings: Sequence[Finding]) -> Check:
        routes = [each for each in findings if not (each.attestable and each.digest in attested)]
        if not routes:
            return Check(name, "ok")
        can_attest = all(each.attestable for each in routes)
        fix = (
            "Remove it, or have an admin attest it"
            if can_attest
            else "Undo it, or have an admin act"
        )
        return Check(name, "failed", " ".join(each.summary for each in routes), f"{fix} at {page}")

    agents = {each.consumer.id: each for each in report.agents}
    judged: set[str] = set()
    for consumer in consumers_of(scope.id):
        name = f"Isolation of {consumer.label} in {scope.id}"
        if consumer.slot == Consumer.Slot.PULL:
            findings = [pull_isolation(consumer)]
        elif agent := agents.get(consumer.id):
            working = consumer.slot == Consumer.Slot.WORK
            gains = inspect_gains(agent.pinned, agent.latest) if working else []
            findings = [*agent.findings, *gains]
        else:
            fix = f"Wait for the worker, or clear the scope's hold. See {page}"
            yield Check(name, "warning", "It has not been set up yet.", fix)
            continue
        judged.update(each.digest for each in findings)
        yield judge(name, findings)
    met = [each for each in report.findings if each.digest not in judged]
    if (check := judge(f"Isolation of a held session in {scope.id}", met)).state != "ok":
        yield check
