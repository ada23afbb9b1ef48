import io
import json
import warnings
from itertools import combinations
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.actions.change import scope_change
from reviewhub.formats import bundle
from reviewhub.formats.bundle import InvalidBundle
from reviewhub.formats.canonical import dump_object
from reviewhub.formats.checkpoint import open_checkpoint, sign_checkpoint
from reviewhub.formats.dsse import sign_envelope
from reviewhub.formats.verifier.checklist import verify_file
from reviewhub.formats.verifier.results import Trust
from reviewhub.models import Chunk, Entry, Proposal
from reviewhub.queries.actors import SYSTEM
from reviewhub.queries.installation import keys
from tests.proof.bundles import checked, exported, payload_of, resigned, verified, zipped
from tests.support.authenticator import SoftPasskey
from tests.support.world import RULES, work

NOT_EVIDENCE = ("manifest.json", "SHA256SUMS", "report.html")


@pytest.fixture
def files(world):
    [revision] = SoftPasskey(world.reviewer).approve(world, world.propose())
    work()
    checked(world, revision)
    found = exported(world)
    assert verified(resigned(found)).counts["verified"] == 1
    return found


def caught(files, *names):
    problems = verified(files).tampered
    assert problems, names
    assert problems[0].startswith(names), problems


def altered(value):
    """Every copy of a JSON value in which one field differs."""
    if isinstance(value, dict):
        yield from (value | {key: new} for key in value for new in altered(value[key]))
    elif isinstance(value, list):
        yield [*value, "00"]
        for place, item in enumerate(value):
            yield from ([*value[:place], new, *value[place + 1 :]] for new in altered(item))
    elif isinstance(value, str):
        yield ("1" if value.startswith("0") else "0") + value[1:]
    else:
        yield (not value) if isinstance(value, bool) else (value or 0) + 1


def without(files, name):
    return {key: data for key, data in files.items() if key != name}


def test_any_change_to_the_files_is_caught_and_named(files):
    for name, data in files.items():
        caught(files | {name: data[:20] + b"~" + data[21:]}, name)
        if name != "manifest.json":
            caught(without(files, name), name)
    for a, b in combinations(files, 2):
        caught(files | {a: files[b], b: files[a]}, a, b)
    caught(files | {"records/extra.json": b"{}"}, "records/extra.json")
    caught(resigned(files, Ed25519PrivateKey.generate()), "manifest.json")


def test_the_real_key_on_the_manifest_hides_no_change_to_the_evidence(files):
    evidence = [name for name in files if name not in NOT_EVIDENCE]
    for name in evidence:
        caught(resigned(without(files, name)), name)
        caught(resigned(files | {name: files[name] + b" "}), name)
        if not name.endswith(".json"):
            continue
        document = json.loads(files[name])
        for changed in altered(document):
            caught(resigned(files | {name: dump_object(changed)}), name)
        if "payload" in document:
            for changed in altered(json.loads(payload_of(files[name]))):
                envelope = sign_envelope(dump_object(changed), keys().signing_key)
                caught(resigned(files | {name: envelope}), name)
    for a, b in combinations(evidence, 2):
        caught(resigned(files | {a: files[b], b: files[a]}), a, b)
    caught(resigned(files | {"approvals/extra.json": b"{}"}), "approvals/extra.json")
    checkpoint = open_checkpoint(files["checkpoint.txt"].decode(), keys().public_keys)
    note = sign_checkpoint(checkpoint, Ed25519PrivateKey.generate())
    caught(resigned(files | {"checkpoint.txt": note.encode()}), "checkpoint.txt")


def test_no_journal_line_can_be_changed_blanked_or_moved(files):
    lines = files["journal.jsonl"].splitlines(keepends=True)

    def journal(*parts):
        return resigned(files | {"journal.jsonl": b"".join(parts)})

    for place, line in enumerate(lines):
        before, after, entry = lines[:place], lines[place + 1 :], json.loads(line)
        headers = altered(json.loads(entry["header"])) if place < 3 else []
        changes = [*altered(entry), *(entry | {"header": dump_object(h).decode()} for h in headers)]
        for changed in changes:
            caught(
                journal(*before, dump_object(changed), b"\n", *after),
                f"journal.jsonl, line {place + 1}:",
            )
        blank = dump_object(entry | {"detail": None, "salt": None})
        index = json.loads(entry["header"])["index"]
        caught(journal(*before, blank, b"\n", *after), f"journal.jsonl, entry {index}:")
        caught(journal(*before, line, line, *after), f"journal.jsonl, entry {index}:")
        if b"answer.checked" in line or b"send.confirmed" in line or b"write.confirmed" in line:
            assert verified(journal(*before, *after)).counts["incomplete"] == 1
        if b"source.revised" in line or b"approval.signed" in line or b"permission.granted" in line:
            caught(journal(*before, *after), "sources/", "approvals/", "permissions/")
    caught(journal(*reversed(lines)), "journal.jsonl")


def test_a_journal_that_states_what_its_evidence_does_not_show_is_caught(world):
    sent, unsent = checked(world, world.stored()), world.stored("Never deploy on a Friday.")
    marked = Entry.objects.filter(action="send.marked").first()
    related = json.loads(marked.header)["related"]
    confirmed = json.loads(Entry.objects.get(action="write.confirmed", subject_id=unsent.id).detail)
    with scope_change(SYSTEM, world.scope.id, None) as change:
        detail = json.loads(marked.detail)
        change.log("send.marked", "snd_false", related=[*related[:2], unsent.id], **detail)
        change.log("write.confirmed", sent.id, record_id=sent.record_id, **confirmed)
    retrieval, message = verified(exported(world)).tampered
    assert "not what was approved" in retrieval
    assert f"does not hold the approved bytes of {unsent.record_id}" in message


def test_a_signed_quote_that_is_not_in_its_source_is_caught(world):
    proposal, invented = world.propose(), "Deploy only from test."
    # The review page reads the stored text, and the verifier the original bytes.
    Chunk.objects.update(text=RULES.replace(proposal.quote, invented))
    Proposal.objects.update(quote=invented)
    world.approve(proposal)
    [problem] = verified(exported(world)).tampered
    assert problem.endswith(f"The quote of {proposal.record_key} is not in it.")


def refused(file):
    with pytest.raises(InvalidBundle) as refusal:
        verify_file(file, Trust([], [], bytes.decode))
    return str(refusal.value)


def test_what_is_no_bundle_is_refused(monkeypatch):
    def archive(members, compression=ZIP_DEFLATED):
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"), ZipFile(file, "w", compression) as opened:
            for name, data in members:
                opened.writestr(name, data)
        return file

    assert "no manifest.json" in refused(zipped({"a": b""}))
    for name in ("../a", "/a", "a/../b", "a\\b", "C:a", "a/", "a\nb", "\u202e"):
        assert "unsafe name" in refused(zipped({name: b""}))
    assert "two files" in refused(archive([("manifest.json", b"1"), ("manifest.json", b"2")]))
    assert "larger than" in refused(archive([("manifest.json", bytes(100_000))]))
    assert "neither stored" in refused(archive([("manifest.json", b"1")], ZIP_BZIP2))
    monkeypatch.setattr(bundle, "MAX_ITEM_BYTES", 100_000)
    assert "times its size" in refused(archive([("bomb", bytes(5_000_000))]))
    monkeypatch.setattr(bundle, "MAX_FILES", 1)
    assert "more than 1 files" in refused(zipped({"a": b"", "b": b""}))
    monkeypatch.setattr(bundle, "MAX_DIRECTORY_BYTES", 200)
    assert "directory is over" in refused(zipped(dict.fromkeys("abcdefgh", b"")))
    monkeypatch.setattr(bundle, "MAX_BUNDLE_BYTES", 10)
    assert "larger than 10" in refused(zipped({"a": b""}))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 130), st.binary(max_size=4))
def test_a_broken_zip_is_refused_or_tampered_and_never_a_crash(place, noise):
    data = zipped({"manifest.json": b"{}"}).getvalue()
    file = io.BytesIO(data[:place] + noise + data[place + (len(noise) or 1) :])
    try:
        assert verify_file(file, Trust([], [], bytes.decode)).tampered
    except InvalidBundle as refusal:
        assert str(refusal).endswith(".")  # noqa: PT017
