import hashlib
import json
import os
import subprocess

import pytest

from reviewhub.formats.record import MAX_RECORD_BYTES, encode_record
from tests.formats.examples import RECORD
from tests.support.server import BIN

GOOD = encode_record(RECORD)


def changed(**fields):
    record = json.loads(GOOD) | fields
    return json.dumps({key: value for key, value in record.items() if value is not None}).encode()


@pytest.fixture
def reviewhub(tmp_path):
    def run(*arguments, data=GOOD, **environment):
        (tmp_path / "record.json").write_bytes(data)
        result = subprocess.run(
            [BIN / "reviewhub", *arguments],
            cwd=tmp_path,
            env={**os.environ, "REVIEWHUB_DATA": str(tmp_path / "data"), **environment},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr
        assert not (tmp_path / "data").exists()
        return result

    return run


def test_a_good_record_gives_its_hash_without_django_or_the_sdk(reviewhub):
    result = reviewhub("validate", "record.json", PYTHONPROFILEIMPORTTIME="1")

    assert (result.returncode, result.stdout) == (0, f"{hashlib.sha256(GOOD).hexdigest()}\n")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "reviewhub.formats.record" in imported
    assert not imported & {"django", "celery", "anthropic"}


BAD = {
    "unknown key": (changed(extra="x"), "extra"),
    "missing key": (changed(claim=None), "claim"),
    "repeated key": (GOOD.replace(b"{", b'{"kind": "fact",', 1), "kind"),
    "number": (changed(sourceId=1), "sourceId"),
    "blank": (changed(claim=" "), "claim"),
    "status": (changed(status="draft"), "status"),
    "impossible time": (changed(validFrom="2026-02-30T00:00:00Z"), "validFrom"),
    "local time": (changed(checkedAt="2026-01-01T00:00:00+01:00"), "checkedAt"),
    "NUL": (changed(claim="a\0b"), "NUL"),
    "surrogate": (changed(claim="\ud800"), "surrogate"),
    "BOM": (b"\xef\xbb\xbf" + GOOD, "BOM"),
    "Latin-1": (b"\xe9", "UTF-8"),
    "empty": (b"", "JSON"),
    "array": (b"[]", "object"),
    "too large": (GOOD + b" " * MAX_RECORD_BYTES, "bytes"),
}


@pytest.mark.parametrize(("data", "named"), BAD.values(), ids=BAD)
def test_a_bad_record_is_refused_with_its_problem(reviewhub, data, named):
    result = reviewhub("validate", "record.json", data=data)

    assert (result.returncode, result.stdout) == (1, "")
    assert named in result.stderr


def test_json_is_one_document_whatever_the_outcome(reviewhub):
    good = reviewhub("validate", "--json", "record.json")
    bad = reviewhub("validate", "--json", "record.json", data=changed(claim="", kind="x"))
    missing = reviewhub("validate", "--json", "absent.json")

    assert [each.returncode for each in (good, bad, missing)] == [0, 1, 1]
    digest = hashlib.sha256(GOOD).hexdigest()
    assert json.loads(good.stdout) == {"valid": True, "sha256": digest, "problems": []}
    assert len(json.loads(bad.stdout)["problems"]) == 2
    assert json.loads(missing.stdout) == {
        "valid": False,
        "sha256": None,
        "problems": ["absent.json cannot be read: No such file or directory."],
    }


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "Usage"),
        (["unknown"], "No such command"),
        (["--unknown"], "No such option"),
        (["validate"], "Missing argument"),
        (["validate", "absent.json"], "absent.json cannot be read"),
        (["validate", "."], "cannot be read"),
        (["serve", "--port", "70000"], "--port"),
        (["serve", "--host", "nowhere"], "--host"),
    ],
)
def test_a_wrong_argument_exits_1(reviewhub, arguments, named):
    result = reviewhub(*arguments)

    assert result.returncode == 1
    assert named in result.stderr
