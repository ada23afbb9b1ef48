"""Writes an evidence bundle."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.utils import timezone

from reviewhub.actions.exports import record_export
from reviewhub.formats import bundle
from reviewhub.formats.bundle import Archive, BundleStatement
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.verifier.checklist import judge_evidence
from reviewhub.formats.verifier.results import Findings, Trust
from reviewhub.jobs.bundle_report import report_of
from reviewhub.models import Scope
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import Actor
from reviewhub.queries.evidence import Evidence
from reviewhub.queries.installation import keys
from reviewhub.queries.keys import signing_key
from reviewhub.queries.proofs import current_checkpoint
from reviewhub.queries.refusals import NotVisible
from reviewhub.text.extract import extract_text


def export_bundle(
    actor: Actor, *, scope_id: str, record_id: str | None, into: IO[bytes]
) -> Findings:
    """`into` is also read and rewound. If this raises, what it holds must be thrown away."""
    scope, _ = find(actor, Scope.objects.all(), scope_id, Right.EXPORT)
    if record_id is not None and not scope.records.filter(id=record_id).exists():
        raise NotVisible
    checkpoint, note = current_checkpoint()
    evidence = Evidence(scope_id, record_id, checkpoint.size)
    manifest = BundleStatement(
        scope_id=scope_id,
        scope_name=scope.name,
        record_id=record_id,
        exported_by=actor.id,
        exported_at=timezone.now(),
        signatures_required=scope.signatures_required,
        allow_self_approval=scope.allow_self_approval,
        require_passkey=scope.require_passkey,
        sums_sha256="",
    )
    with ZipFile(into, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        sums = {
            bundle.CHECKPOINT: _add(archive, bundle.CHECKPOINT, [note.encode()]),
            bundle.JOURNAL: _add(archive, bundle.JOURNAL, evidence.journal()),
        }
        sums |= {name: _add(archive, name, [data]) for name, data in evidence.files()}
        # The report is the verifier's own reading of what was just written.
        findings = Findings(manifest)
        trust = Trust(keys().public_keys, [], extract_text)
        judge_evidence(Archive(archive), manifest, trust, findings)
        report = (piece.encode() for piece in report_of(manifest, findings))
        sums[bundle.REPORT] = _add(archive, bundle.REPORT, report)
        lines = (f"{sha256}  {name}\n".encode() for name, sha256 in sums.items())
        signed = replace(manifest, sums_sha256=_add(archive, bundle.SUMS, lines))
        _add(archive, bundle.MANIFEST, [sign_envelope(signed.encode(), signing_key())])
    record_export(actor, scope_id=scope_id, record_id=record_id, size=checkpoint.size)
    into.seek(0)
    return findings


def _add(archive: ZipFile, name: str, pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    with archive.open(name, "w", force_zip64=not isinstance(pieces, list)) as file:
        for piece in pieces:
            file.write(piece)
            digest.update(piece)
    return digest.hexdigest()
