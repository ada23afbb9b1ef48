from reviewhub.models import Entry
from tests.web.matrix.stage import ADMIN, MEMBERS, SIGNED_IN, Case

SITE = ADMIN | {"site_auditor"}


def prepare(stage):
    made = Entry.objects.get(action="proposal.made", subject_id=stage.proposal.id)
    stage.entry_index = made.index


def of_scope(stage):
    return {"scope": stage.scope.id}


def agent(stage):
    return {"agent": stage.scope.consumers.first().id}


EXPORTERS = SITE | {"owner", "auditor", "stranger"}
CASES = [
    Case("GET", "entry", MEMBERS | SITE, "entry_index"),
    Case("POST", "export_journal", EXPORTERS, data=lambda s: {"format": "csv"}, statuses=(200,)),
    Case("GET", "received", SIGNED_IN, data=agent),
    Case("GET", "recipients", SIGNED_IN, data=lambda s: {"record": s.record.id}),
    Case("GET", "deliverable", SIGNED_IN, data=of_scope),
    Case("GET", "period_report", MEMBERS | SITE, data=of_scope),
    Case("GET", "checkpoints", SIGNED_IN),
    Case("GET", "checkpoint_text", SIGNED_IN),
    Case("GET", "checkpoint_json", SIGNED_IN),
    Case("POST", "check_journal", SITE),
]
