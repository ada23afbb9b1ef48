"""Each of the checker's rows, driven away from its target."""

import hashlib
import json
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import islice

import pytest

from chaos.checker import check
from chaos.evidence import UNSETTLED, Database, Entry, Evidence, traces_in, traces_under
from chaos.ledger import Decision, Ledger, Signed
from chaos.line import Applied
from chaos.plan import SEPARATE_ONLY, Fault, Mode, Plan
from reviewhub.formats.message import Supplied, build_message

RECORD, WORD = "rec_" + "a" * 24, "zqabcdefghijkl"
PATH = f"/records/{RECORD}.json"
BYTES = json.dumps({"recordId": RECORD, "claim": WORD}, indent=2).encode()
SHA256 = hashlib.sha256(BYTES).hexdigest()
APPROVED = [
    Entry("source.revised", "src", related=("srv",)),
    Entry("permission.granted", "prm", related=("src", "a", "b")),
    Entry("approval.signed", "apr", RECORD, "scp", ("rev", "prp", "srv", "prm")),
    Entry("revision.accepted", "rev", RECORD),
    Entry("run.requested", "run"),
]
MARKED = [Entry("send.marked", f"snd_{each}", related=("run", each, "rev")) for each in "ab"]
ERASED = [Entry("erasure.requested", RECORD, related=("ers",)), Entry("erasure.completed", "ers")]


def message(session, content=BYTES):
    text = build_message([Supplied(RECORD, "src", "apr", content)], "Why?").decode()
    return Applied("message", session, text)


STORED = [Applied("memory", "mem", PATH), Applied("read", "mem", SHA256)]
SESSIONS = [Applied("session", each, f"snd_{each}") for each in "ab"]
SENT = [*STORED, *SESSIONS, message("a"), message("b")]
SOUND = Evidence(
    ledger=Ledger(
        acknowledged=[Decision("approval.signed", "prp"), Decision("run.requested", "run")],
        signed={SHA256: Signed("prp", RECORD, "src")},
        words={WORD: RECORD},
    ),
    journal=APPROVED + MARKED,
    applied=SENT,
    memories=[(PATH, SHA256)],
    traces={"provider": traces_in(BYTES)},
    holds=[],
    unsettled=[],
    audit_problems=[],
    faults=100,
)


def misses(**changes):
    rows = check(replace(SOUND, **changes))
    return {name: " ".join(row["examples"]) for name, row in rows.items() if not row["ok"]}


def test_a_sound_run_meets_all_seven_rows():
    assert len(check(SOUND)) == 7
    assert misses() == {}
    assert misses(journal=SOUND.journal + ERASED, memories=[], traces={}) == {}


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({"ledger": replace(SOUND.ledger, acknowledged=[Decision("x.y", "z")])}, "no x.y for z"),
        ({"memories": []}, "lacks the approved bytes"),
        ({"memories": [(PATH, "0" * 64)]}, "lacks the approved bytes"),
        ({"journal": [*SOUND.journal, Entry("record.withdrawn", RECORD)]}, "still stored"),
        ({"applied": SENT[:-1]}, "did not reach both agents"),
    ],
)
def test_a_lost_decision(changes, found):
    assert found in misses(**changes)["acknowledged_decisions_lost"]


@pytest.mark.parametrize("again", [STORED[0], message("a")])
def test_a_repeated_effect(again):
    assert list(misses(applied=[*SENT, again])) == ["created_or_sent_twice"]


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        (Entry("record.withdrawn", RECORD), "withdrawn"),
        (Entry("source.withdrawn", "src"), "withdrawn"),
        (Entry("scope.withdrawn", "scp"), "withdrawn"),
        (Entry("record.disputed", RECORD), "disputed"),
        (Entry("source.revised", "src", related=("newer",)), "source had changed"),
        (Entry("permission.revoked", "prm"), "not permitted"),
    ],
)
def test_a_send_counts_as_wrong_only_if_marked_after_the_stop(entry, why):
    assert why in misses(journal=[*APPROVED, entry, *MARKED])["delivered_without_right"]
    assert "delivered_without_right" not in misses(journal=[*APPROVED, *MARKED, entry])


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"applied": [*SENT[:-1], message("b", BYTES + b" ")]}, "nobody approved"),
        ({"applied": [each for each in SENT if each.what != "read"]}, "never read"),
        ({"journal": APPROVED + MARKED[:1]}, "never marked"),
        ({"journal": APPROVED[:3] + MARKED}, "not the head"),
        (
            {"journal": [*APPROVED, MARKED[0], MARKED[1]._replace(related=("run", "c", "rev"))]},
            "not permitted",
        ),
    ],
)
def test_a_wrong_delivery(changes, why):
    assert why in misses(**changes)["delivered_without_right"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log", f"before {WORD} after".encode()),
        (SHA256, b""),
        ("page", b"\0ff" + SHA256.encode() + b"00"),
        ("detail", json.dumps(BYTES.decode().replace(WORD, "")).encode()),
    ],
)
def test_erased_text_in_a_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    found = misses(journal=SOUND.journal + ERASED, traces={"data": traces_under(tmp_path)})
    assert list(found) == ["erased_text_left"]


def test_an_operation_is_settled_only_if_finished_or_held_with_an_open_hold(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as file:
        file.executescript("""
            CREATE TABLE reviewhub_operation (id, state, kind DEFAULT '', note DEFAULT '');
            CREATE TABLE reviewhub_hold (operation_id, reason, cleared_at);
            INSERT INTO reviewhub_operation (id, state) VALUES ('done', 'confirmed'),
                ('waiting', 'pending'), ('explained', 'held'), ('forgotten', 'held');
            INSERT INTO reviewhub_hold VALUES
                ('explained', 'alarm', NULL), ('forgotten', 'alarm', 1);
        """)
    unsettled = [row[0] for row in Database(tmp_path / "db").rows(UNSETTLED)]
    assert misses(unsettled=unsettled)["operations_unsettled"] == "waiting forgotten"


def test_holds_count_against_the_faults_unless_a_decision_explains_them():
    refused = Entry("delivery.refused", "run", RECORD, related=("rev",))
    held = [refused, Entry("hold.opened", "hld", related=("opn", "run"))]
    assert misses(journal=SOUND.journal + held) == {}
    assert list(misses(journal=SOUND.journal + held, faults=99)) == [
        "faults_settled_without_a_person"
    ]
    assert misses(journal=[*SOUND.journal, Entry("record.disputed", RECORD), *held], faults=1) == {}


def test_an_audit_failure():
    assert misses(audit_problems=["Entry 3 differs."]) == {"audit_failures": "Entry 3 differs."}


def test_the_seed_fixes_the_deck_and_every_kind_comes_first():
    def dealt(seed, mode=Mode.SEPARATE):
        plan = Plan(mode, seed, 1, 1, seconds=1, patience=1, every_boundary=False, lease=1)
        return [fault for fault, _ in islice(plan.deck(), 200)]

    assert dealt(1) == dealt(1) != dealt(2)
    assert Counter(dealt(1)[: len(Fault)]) == Counter(Fault)
    assert set(dealt(1, Mode.EMBEDDED)) == set(Fault) - set(SEPARATE_ONLY)
