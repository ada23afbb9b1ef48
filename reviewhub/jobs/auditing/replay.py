"""What the tables should hold, worked out from the journal alone."""

from datetime import datetime
from typing import Any

from reviewhub.actions.blanking import NEVER_BLANKED
from reviewhub.formats.times import format_time
from reviewhub.jobs.auditing.findings import Findings
from reviewhub.jobs.auditing.ledger import Fact, Ledger
from reviewhub.models import Entry
from reviewhub.queries.journal import Line, read_lines

_REPLAYED = (
    *("approval.signed", "approval.passkey_added", "revision.accepted", "revision.reverted"),
    *("answer.checked", "source.revised", "permission.granted", "permission.revoked"),
    *("member.changed", "account.created", "account.changed", "policy.set"),
    *("passkey.enrolled", "passkey.removed", "attestation.given", "attestation.revoked"),
    *("record.withdrawn", "record.reinstated", "source.withdrawn", "scope.withdrawn"),
    *("record.disputed", "record.dispute_resolved", "record.superseded"),
    *("legal_hold.placed", "legal_hold.released"),
    *("token.made", "token.granted", "token.revoked"),
    *("token.renewed", "token.paused", "token.resumed", "scope.frozen", "scope.reopened"),
    *("account.confirmed", "account.identity_linked", "account.identity_unlinked"),
    *("erasure.requested", "erasure.blanked", "policy.retention_set", "permission.extended"),
)


def membership_key(holder_id: str, scope_id: str) -> str:
    return f"of {holder_id} in scope {scope_id}"


def check_key(send_id: str, revision_id: str) -> str:
    return f"of send {send_id} for revision {revision_id}"


def replay(ledger: Ledger, findings: Findings) -> None:
    for index, action in (
        Entry.objects.filter(detail=None).values_list("index", "action").iterator()
    ):
        ledger.found_blank([index])
        if action.partition(".")[0] in NEVER_BLANKED:
            findings.add(f"The detail of entry {index} is blank, but is of a kind never erased.")
    for line in read_lines(Entry.objects.filter(action__in=_REPLAYED)):
        try:
            _replay(ledger, line)
        except (ValueError, LookupError, TypeError, OverflowError):
            findings.add(f"Entry {line.index} does not say what an entry of its kind must.")


def _replay(ledger: Ledger, line: Line) -> None:
    subject, detail = line.subject_id, line.detail or {}

    def say(fact: Fact, value: Any, key: str = subject) -> None:
        ledger.say(fact, key, value, line.index)

    match line.action:
        case "approval.signed":
            revision, proposal, source_revision, permission = line.related[:4]
            say(Fact.APPROVAL, [revision, line.actor_id, permission])
            say(Fact.APPROVAL_ENVELOPE, detail.get("envelope_sha256"))
            say(Fact.PASSKEY_SIGNATURE, detail.get("assertion_sha256"))
            say(Fact.REVISION, [line.scope_id, line.record_id, proposal, source_revision], revision)
            say(Fact.REVISION_BYTES, detail.get("sha256"), revision)
            ledger.goes_with(revision, line.record_id, proposal)
            ledger.goes_with(subject, revision)
        case "approval.passkey_added":
            say(Fact.PASSKEY_SIGNATURE, detail.get("assertion_sha256"))
        case "revision.accepted" | "revision.reverted":
            say(Fact.HEAD, subject, line.record_id)
        case "answer.checked":
            key = check_key(subject, line.related[0])
            say(Fact.ANSWER_CHECK, [line.outcome == "supported", line.actor_id], key)
            ledger.goes_with(key, line.related[0])
        case "source.revised":
            say(Fact.SOURCE_HEAD, line.related[0])
            say(Fact.SOURCE_BYTES, detail.get("sha256"), line.related[0])
            ledger.goes_with(subject, line.scope_id)
            ledger.goes_with(line.related[0], subject)
        case "permission.granted":
            say(Fact.PERMISSION, detail["envelope_sha256"])
        case "permission.revoked":
            say(Fact.REVOCATION, True)
        case "member.changed":
            ends_at = detail.get("ends_at")
            ends = [format_time(datetime.fromisoformat(ends_at))] if ends_at else []
            roles = [sorted(set(detail["roles"])), ends] if detail["roles"] else None
            say(Fact.ROLES, roles, membership_key(subject, line.scope_id))
        case "account.created" | "account.changed":
            roles = [detail["admin"], detail.get("auditor", False), detail.get("active", True)]
            say(Fact.SITE_ROLES, roles)
            if line.action == "account.created":
                say(Fact.VOUCHERS, detail.get("vouched_by") or None)
        case "account.confirmed":
            say(Fact.VOUCHERS, None)
        case "account.identity_linked":
            say(Fact.IDENTITY, [detail["issuer"], detail["subject"]])
        case "account.identity_unlinked":
            say(Fact.IDENTITY, None)
        case "passkey.enrolled":
            say(Fact.PASSKEY, [line.actor_id, detail["key"]])
        case "passkey.removed":
            say(Fact.PASSKEY, None)
        case "token.made" | "token.granted":
            say(Fact.RIGHTS, detail["rights"])
            say(Fact.GRANT, True, membership_key(subject, line.scope_id))
            if line.action == "token.made":
                say(Fact.EXPIRY, detail["expires_at"])
        case "token.renewed":
            say(Fact.EXPIRY, detail["expires_at"])
        case "token.paused" | "token.resumed":
            say(Fact.PAUSE, line.action == "token.paused" or None)
        case "scope.frozen" | "scope.reopened":
            say(Fact.FREEZE, line.action == "scope.frozen" or None)
        case "token.revoked":
            say(Fact.REVOKED_ACCESS, True)
        case "policy.set":
            say(Fact.RETENTION, detail.pop("retention"))
            say(Fact.POLICY, detail)
        case "policy.retention_set":
            say(Fact.RETENTION, detail["days"] * 86_400)
        case "permission.extended":
            say(Fact.EXTENSION, detail["envelope_sha256"])
        case "attestation.given":
            say(Fact.ATTESTATION, detail.get("digest"))
            ledger.goes_with(subject, line.scope_id)
        case "attestation.revoked":
            say(Fact.ATTESTATION, None)
        case "record.withdrawn" | "source.withdrawn" | "scope.withdrawn":
            say(Fact.WITHDRAWAL, True)
        case "record.reinstated":
            say(Fact.WITHDRAWAL, None)
        case "legal_hold.placed":
            say(Fact.LEGAL_HOLD, True)
        case "legal_hold.released":
            say(Fact.LEGAL_HOLD, None)
        case "record.disputed":
            say(Fact.DISPUTE, True)
        case "record.dispute_resolved":
            say(Fact.DISPUTE, None)
        case "record.superseded":
            say(Fact.SUPERSESSION, line.related[0])
        case "erasure.requested":
            ledger.erase(subject)
        case "erasure.blanked":
            ledger.listed_blank(map(int, line.related))
