"""The checks on a bundle as a whole, in order. The first that fails ends them."""

import hashlib
from collections.abc import Iterable
from typing import IO

from reviewhub.formats import bundle
from reviewhub.formats.bundle import Archive, BundleStatement, InvalidBundle
from reviewhub.formats.checkpoint import open_checkpoint
from reviewhub.formats.dsse import open_envelope
from reviewhub.formats.erasure import ErasureStatement
from reviewhub.formats.verifier.chains import judge_records
from reviewhub.formats.verifier.history import History
from reviewhub.formats.verifier.results import Findings, Step, Tampered, Trust, at, require
from reviewhub.formats.verifier.review import Review

_FRAME = {bundle.MANIFEST, bundle.SUMS, bundle.CHECKPOINT, bundle.JOURNAL, bundle.REPORT}


def verify_file(file: IO[bytes], trust: Trust) -> Findings:
    """Raises InvalidBundle for what is neither a bundle nor a receipt, or is past a limit."""
    if file.read(1) == b"{":
        return _verify_receipt(b"{" + file.read(bundle.MAX_ITEM_BYTES), trust)
    return _verify_bundle(Archive.open(file), trust)


def _verify_receipt(envelope: bytes, trust: Trust) -> Findings:
    if len(envelope) > bundle.MAX_ITEM_BYTES:
        raise InvalidBundle(f"A receipt is at most {bundle.MAX_ITEM_BYTES:,} bytes.")
    if trust.reviewer_keys:
        raise InvalidBundle("This is not a bundle, so it has no approvals for a reviewer's key.")
    try:
        receipt = ErasureStatement.decode(open_envelope(envelope, trust.keys))
    except ValueError as problem:
        return Findings(steps=[Step("Erasure receipt", "tampered", f"receipt: {problem}")])
    signed = Step("Erasure receipt", "ok", "Signed by a key that you gave.")
    return Findings(receipt=receipt, steps=[signed])


def _verify_bundle(archive: Archive, trust: Trust) -> Findings:
    findings = Findings()
    if bundle.MANIFEST not in archive.names:
        raise InvalidBundle(f"This is not a bundle: it has no {bundle.MANIFEST}.")
    step = "Manifest"
    try:
        with at(bundle.MANIFEST):
            envelope = archive.read(bundle.MANIFEST, bundle.MAX_MANIFEST_BYTES)
            findings.manifest = BundleStatement.decode(open_envelope(envelope, trust.keys))
        findings.steps.append(Step(step, "ok", "Signed by a key that you gave."))
        step = "Files"
        count = _check_files(archive, findings.manifest)
        findings.steps.append(Step(step, "ok", f"All {count:,} match, and there is no other."))
    except Tampered as problem:
        findings.steps.append(Step(step, "tampered", str(problem)))
    else:
        judge_evidence(archive, findings.manifest, trust, findings)
    return findings


def judge_evidence(
    archive: Archive, manifest: BundleStatement, trust: Trust, findings: Findings
) -> None:
    """Everything that does not rest on the manifest's signature."""
    steps, step = findings.steps, "Checkpoint"
    try:
        with at(bundle.CHECKPOINT):
            checkpoint = open_checkpoint(archive.read(bundle.CHECKPOINT).decode(), trust.keys)
        log = f"{checkpoint.origin} at {checkpoint.size:,} entries"
        steps.append(Step(step, "ok", f"Signed by a key that you gave: {log}."))

        step = "Journal"
        require(bundle.JOURNAL in archive.names, bundle.JOURNAL, "It is missing.")
        history = History(archive.lines(bundle.JOURNAL), checkpoint, manifest.scope_id)
        erased = history.erased_details
        sentence = f"All {history.count:,} entries are in that log."
        blanked = f" An erasure accounts for each of {erased:,} blank details." if erased else ""
        steps.append(Step(step, "ok", sentence + blanked))

        step = "Records"
        review = Review(archive, history, manifest, trust)
        findings.records = judge_records(review)
        if not findings.tampered:
            for name in sorted(archive.names - _FRAME - review.used):
                raise Tampered(name, "No journal entry accounts for it.")
            ids = [each.record_id for each in findings.records]
            named = manifest.record_id is None or ids == [manifest.record_id]
            require(named, bundle.MANIFEST, "It names another record than the bundle holds.")
    except Tampered as problem:
        steps.append(Step(step, "tampered", str(problem)))


def _check_files(archive: Archive, manifest: BundleStatement) -> int:
    require(bundle.SUMS in archive.names, bundle.SUMS, "It is missing.")
    intact = _sha256(archive.pieces(bundle.SUMS)) == manifest.sums_sha256
    require(intact, bundle.SUMS, "It is not the list that the manifest signs.")
    listed = {}
    for line in archive.lines(bundle.SUMS):
        sha256, _, name = line.decode(errors="replace").removesuffix("\n").partition("  ")
        listed[name] = sha256
    for name in sorted(archive.names - listed.keys() - {bundle.MANIFEST, bundle.SUMS}):
        raise Tampered(name, "The manifest does not list it.")
    for name, sha256 in listed.items():
        require(name in archive.names, name, "It is missing.")
        require(_sha256(archive.pieces(name)) == sha256, name, "It has been changed.")
    return len(listed)


def _sha256(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
