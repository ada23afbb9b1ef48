"""The first three links of a chain: permission, source revision and approval."""

from dataclasses import dataclass
from functools import lru_cache

from reviewhub.formats import bundle
from reviewhub.formats.bundle import Archive, BundleStatement
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.passkeys import open_assertion
from reviewhub.formats.record import MemoryRecord, parse_record
from reviewhub.formats.statements import ApprovalStatement, PermissionStatement, signatures_missing
from reviewhub.formats.verifier.history import Event, History
from reviewhub.formats.verifier.results import Step, Tampered, Trust, at, require

_UNJOURNALED = "It is not the one that the journal names."


@dataclass(frozen=True)
class Signed:
    entry: Event
    statement: ApprovalStatement
    with_passkey: bool


class Review:
    """Reads the files that the journal names, and remembers which those were."""

    def __init__(
        self, archive: Archive, history: History, manifest: BundleStatement, trust: Trust
    ) -> None:
        self.archive, self.history, self.manifest, self.trust = archive, history, manifest, trust
        self.used: set[str] = set()
        self._permissions: dict[str, tuple[Event, PermissionStatement]] = {}
        # Revisions are judged source by source, so one is enough.
        self._source = lru_cache(1)(self._read_source)
        self._extensions = [
            self.permission("permission.extended", entry.subject_id)
            for entry in history.extensions
            # A scope's erasure takes its extensions with it.
            if bundle.permission_file(entry.subject_id) in archive.names
        ]
        for entry, extension in self._extensions:
            require(
                extension.scope_id == manifest.scope_id
                and extension.extends_below is not None
                and extension.extends_below <= entry.index,
                bundle.permission_file(entry.subject_id),
                "It does not extend approvals that this scope had when it was signed.",
            )

    def allows(self, approval: Signed, consumer_id: str, send: Event) -> bool:
        """It names the consumer, or the owner had by then extended it to that consumer."""
        return consumer_id in approval.statement.consumers or any(
            consumer_id in extension.consumers
            and approval.entry.index < (extension.extends_below or 0)
            and entry.index < send.index
            for entry, extension in self._extensions
        )

    def _read(self, name: str) -> bytes:
        self.used.add(name)
        return self.archive.read(name)

    def approval(self, entry: Event) -> Signed:
        name, journaled = bundle.approval_file(entry.subject_id), entry.detail or {}
        with at(name):
            envelope = self._read(name)
            payload = open_envelope(envelope, self.trust.keys)
            signed = ApprovalStatement.decode(payload)
        named = (signed.approval_id, signed.record_id, signed.approver_id, signed.scope_id)
        require(
            sha256_hex(envelope) == journaled["envelope_sha256"]
            and named == (entry.subject_id, entry.record_id, entry.actor_id, self.manifest.scope_id)
            and (signed.revision_id, signed.sha256) == (entry.related[0], journaled["sha256"]),
            name,
            _UNJOURNALED,
        )
        added = self.history.last("approval.passkey_added", entry.subject_id)
        expected = ((added or entry).detail or {}).get("assertion_sha256")
        key = None
        if expected:
            with at(passkey_name := bundle.assertion_file(entry.subject_id)):
                assertion = self._read(passkey_name)
                key = open_assertion(assertion, payload, signed.approver_id, self.trust.keys)
            require(sha256_hex(assertion) == expected, passkey_name, _UNJOURNALED)
        pinned = self.trust.reviewer_keys
        require(not pinned or key in pinned, name, "No pinned reviewer's passkey signed it.")
        return Signed(entry, signed, key is not None)

    def record(self, approvals: list[Signed]) -> MemoryRecord:
        first = approvals[0].statement
        with at(name := bundle.record_file(first.record_id, first.revision_id)):
            content = self._read(name)
            approved = {each.statement.sha256 for each in approvals}
            require(approved == {sha256_hex(content)}, name, "These are not the approved bytes.")
            record = parse_record(content)
        require(
            (record.record_id, record.owner_scope_id, record.source_id, record.source_revision)
            == (first.record_id, first.scope_id, first.source_id, f"sha256:{first.source_sha256}"),
            name,
            "It names another record, scope or source than its approval does.",
        )
        return record

    def permission(self, action: str, permission_id: str) -> tuple[Event, PermissionStatement]:
        if permission_id not in self._permissions:
            with at(name := bundle.permission_file(permission_id)):
                envelope = self._read(name)
                signed = PermissionStatement.decode(open_envelope(envelope, self.trust.keys))
            entry = self.history.last(action, permission_id)
            if entry is None or entry.detail != {"envelope_sha256": sha256_hex(envelope)}:
                raise Tampered(name, _UNJOURNALED)
            self._permissions[permission_id] = entry, signed
        return self._permissions[permission_id]

    def permission_link(self, approvals: list[Signed]) -> Step:
        for approval in reversed(approvals):
            signed = approval.statement
            entry, permission = self.permission("permission.granted", signed.permission_id)
            revoked = self.history.index("permission.revoked", signed.permission_id)
            require(
                permission.scope_id == signed.scope_id
                and permission.source_id in (None, signed.source_id)
                and set(signed.consumers) <= set(permission.consumers)
                and entry.index < approval.entry.index
                and not 0 <= revoked < approval.entry.index,
                bundle.approval_file(signed.approval_id),
                "Its permission did not cover it when it was signed.",
            )
        since = ", and since revoked" if revoked >= 0 else ""
        return Step("Permission", "ok", f"Signed by {permission.owner_id}{since}.")

    def _read_source(self, name: str, is_text: bool) -> tuple[str, str | None]:
        with at(name):
            data = self._read(name)
            return sha256_hex(data), self.trust.decode(data) if is_text else None

    def source_link(self, signed: ApprovalStatement, record: MemoryRecord) -> Step:
        name = bundle.source_file(signed.source_revision_id)
        entry = self.history.source(signed.source_revision_id)
        if entry is None or entry.subject_id != signed.source_id:
            raise Tampered(name, "No journal entry accounts for it.")
        detail = entry.detail or {"sha256": signed.source_sha256, "media_type": None}
        sha256, text = self._source(name, detail["media_type"] == "text/markdown")
        reviewed = sha256 == signed.source_sha256 == detail["sha256"]
        require(reviewed, name, "It is not the source that was reviewed.")
        if signed.pointer_confirmed:
            quote = "The reviewer confirmed a pointer into it."
        elif text is None:
            quote = "It is not known to be plain text, so look for the quote yourself."
        else:
            require(record.quote in text, name, f"The quote of {record.record_id} is not in it.")
            quote = "The quote is in it."
        return Step("Source revision", "ok", f"{name} has the reviewed SHA-256. {quote}")

    def approval_link(self, approvals: list[Signed]) -> Step:
        policy, first = self.manifest, approvals[0]
        edits = self.history.all("proposal.edited", first.entry.related[1])
        authors = {first.statement.proposer_id, *(each.actor_id for each in edits)}
        counted = [
            each.statement
            for each in approvals
            if (each.with_passkey or not policy.require_passkey)
            and (policy.allow_self_approval or authors.isdisjoint(each.statement.possible_signers))
        ]
        passkey = " with a pinned passkey" if self.trust.reviewer_keys else " with a passkey"
        signers = " and ".join(
            each.statement.approver_id
            + (" (its author)" if each.statement.approver_id in authors else "")
            + f" on {each.statement.approved_at:%Y-%m-%d}"
            + (passkey if each.with_passkey else "")
            for each in approvals
        )
        if missing := signatures_missing(counted, policy.signatures_required):
            sentence = f"Signed by {signers}. The policy needs {missing} more."
            return Step("Approval", "missing", sentence)
        return Step("Approval", "ok", f"Signed by {signers}.")
