"""Making, altering and verifying bundles."""

import io
import json
from base64 import b64decode
from dataclasses import replace
from zipfile import ZipFile

from reviewhub.formats.bundle import BundleStatement
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.passkeys import ReviewerKey
from reviewhub.formats.verifier.checklist import verify_file
from reviewhub.formats.verifier.results import Trust
from reviewhub.jobs.export import export_bundle
from reviewhub.queries.installation import keys
from reviewhub.text.extract import extract_text


def exported(world, record_id=None):
    file = io.BytesIO()
    export_bundle(world.auditor, scope_id=world.scope.id, record_id=record_id, into=file)
    with ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file


def verified(files, *reviewer_keys):
    pinned = [ReviewerKey.parse(each) for each in reviewer_keys]
    return verify_file(zipped(files), Trust(keys().public_keys, pinned, extract_text))


def payload_of(envelope):
    return b64decode(json.loads(envelope)["payload"])


def resigned(files, key=None):
    """With a manifest that matches these files, signed by default with the real key."""
    listed = [name for name in files if name not in ("manifest.json", "SHA256SUMS")]
    sums = "".join(f"{sha256_hex(files[name])}  {name}\n" for name in listed).encode()
    manifest = BundleStatement.decode(payload_of(files["manifest.json"]))
    payload = replace(manifest, sums_sha256=sha256_hex(sums)).encode()
    envelope = sign_envelope(payload, key or keys().signing_key)
    return files | {"SHA256SUMS": sums, "manifest.json": envelope}


def checked(world, revision, **verdicts):
    world.check(world.run(revision), revision, **verdicts)
    return revision
