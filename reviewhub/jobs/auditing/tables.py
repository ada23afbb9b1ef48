"""What the tables hold, in the terms that the replay of the journal uses."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from django.db.models import F, QuerySet

from reviewhub.actions.scopes import policy_of
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.times import format_instant, format_time
from reviewhub.jobs.auditing.findings import as_bytes
from reviewhub.jobs.auditing.ledger import Fact, Ledger
from reviewhub.jobs.auditing.replay import check_key, membership_key
from reviewhub.models import (
    AnswerCheck,
    ApiToken,
    Approval,
    Attestation,
    Extension,
    Grant,
    LegalHold,
    Membership,
    Passkey,
    Permission,
    Person,
    Record,
    Revision,
    Scope,
    Source,
    SourceRevision,
)
from reviewhub.models.people import Identity


def _rows(rows: QuerySet[Any], *columns: str) -> Iterator[Any]:
    return rows.values_list(*columns).iterator(200)


def read_tables(ledger: Ledger) -> None:
    def columns(fact: Fact, rows: QuerySet[Any], *names: str) -> None:
        found = _rows(rows, "id", *names)
        ledger.hold(fact, ((row[0], row[1:] if len(names) > 1 else row[1]) for row in found))

    def hashed(fact: Fact, rows: QuerySet[Any], name: str) -> None:
        found = _rows(rows, "id", name)
        ledger.hold(fact, ((key, sha256_hex(as_bytes(data))) for key, data in found if data))

    def is_set(fact: Fact, rows: QuerySet[Any], name: str) -> None:
        ledger.hold(fact, ((key, True) for (key,) in _rows(rows.exclude(**{name: None}), "id")))

    approvals, revisions = Approval.objects.all(), Revision.objects.all()
    records, permissions = Record.objects.all(), Permission.objects.all()
    columns(Fact.APPROVAL, approvals, "revision", "approver", "permission")
    hashed(Fact.APPROVAL_ENVELOPE, approvals, "envelope")
    hashed(Fact.PASSKEY_SIGNATURE, approvals, "assertion")
    columns(Fact.REVISION, revisions, "scope", "record", "proposal", "source_revision")
    hashed(Fact.REVISION_BYTES, revisions, "content")
    columns(Fact.HEAD, records, "head")
    columns(Fact.SUPERSESSION, records, "superseded_by")
    is_set(Fact.DISPUTE, records, "disputed_at")
    for withdrawable in (records, Source.objects.all(), Scope.objects.all()):
        is_set(Fact.WITHDRAWAL, withdrawable, "withdrawn_at")
    held = _rows(LegalHold.objects.all(), "target_id")
    ledger.hold(Fact.LEGAL_HOLD, ((key, True) for (key,) in held))
    hashed(Fact.PERMISSION, permissions, "envelope")
    is_set(Fact.REVOCATION, permissions, "revoked_at")
    columns(Fact.SITE_ROLES, Person.objects.all(), "is_admin", "is_auditor", "is_active")
    columns(Fact.PASSKEY, Passkey.objects.filter(removed_at=None), "person", "key")
    columns(Fact.RIGHTS, ApiToken.objects.all(), "rights")
    is_set(Fact.REVOKED_ACCESS, ApiToken.objects.all(), "revoked_at")
    is_set(Fact.PAUSE, ApiToken.objects.all(), "paused_at")
    expiries = _rows(ApiToken.objects.all(), "id", "expires_at")
    ledger.hold(Fact.EXPIRY, ((key, format_instant(at)) for key, at in expiries))
    vouchers = _rows(Person.objects.all(), "id", "vouched_by")
    ledger.hold(Fact.VOUCHERS, ((key, ids or None) for key, ids in vouchers))
    identities = _rows(Identity.objects.all(), "person", "issuer", "subject")
    ledger.hold(Fact.IDENTITY, ((row[0], row[1:]) for row in identities))
    is_set(Fact.FREEZE, Scope.objects.all(), "frozen_at")
    grants = _rows(Grant.objects.all(), "token", "scope")
    ledger.hold(Fact.GRANT, ((membership_key(*row), True) for row in grants))
    columns(Fact.ATTESTATION, Attestation.objects.all(), "digest")
    in_effect = SourceRevision.objects.exclude(number=None)
    columns(Fact.SOURCE_BYTES, in_effect, "sha256")
    heads = in_effect.filter(number=F("source__head_number"))
    ledger.hold(Fact.SOURCE_HEAD, _rows(heads, "source", "id"))
    checks = _rows(AnswerCheck.objects.all(), "send", "revision", "supported", "checked_by")
    ledger.hold(Fact.ANSWER_CHECK, ((check_key(*row[:2]), row[2:]) for row in checks))
    ledger.hold(Fact.ROLES, _roles())
    hashed(Fact.EXTENSION, Extension.objects.all(), "envelope")
    for scope in Scope.objects.iterator():
        policy = {"version": scope.policy_version, **policy_of(scope)}
        ledger.hold(Fact.RETENTION, [(scope.id, policy.pop("retention"))])
        ledger.hold(Fact.POLICY, [(scope.id, policy)])


def _roles() -> Iterator[tuple[str, object]]:
    ordered = Membership.objects.order_by("person", "scope")
    rows = _rows(ordered, "person", "scope", "role", "ends_at")
    for key, group in groupby(rows, lambda row: membership_key(*row[:2])):
        held = list(group)
        yield key, [sorted(row[2] for row in held), [format_time(r[3]) for r in held if r[3]]]
