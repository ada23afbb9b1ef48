"""What the journal says beside what the tables hold, in a temporary file so memory stays flat."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from enum import Enum

_SCHEMA = """
CREATE TABLE said (fact, key, value, entry, PRIMARY KEY (fact, key)) WITHOUT ROWID;
CREATE TABLE held (fact, key, value, PRIMARY KEY (fact, key)) WITHOUT ROWID;
CREATE TABLE erased (id PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE part (whole, id, PRIMARY KEY (whole, id)) WITHOUT ROWID;
CREATE TABLE blanked (entry INTEGER PRIMARY KEY, found DEFAULT 0, listed DEFAULT 0);
"""
_DIFFERENCES = """
WITH RECURSIVE gone (id) AS (
    SELECT id FROM erased UNION SELECT part.id FROM part JOIN gone ON part.whole = gone.id
)
SELECT fact, key, entry, held.value, key IN gone FROM said LEFT JOIN held USING (fact, key)
WHERE said.value IS NOT held.value
UNION ALL
SELECT fact, key, NULL, held.value, key IN gone FROM held LEFT JOIN said USING (fact, key)
WHERE said.key IS NULL
"""


class Fact(Enum):
    """Each value names the fact in a sentence, given its key."""

    APPROVAL = "Approval {}"
    APPROVAL_ENVELOPE = "The signed statement of approval {}"
    PASSKEY_SIGNATURE = "The passkey signature of approval {}"
    REVISION = "Revision {}"
    REVISION_BYTES = "The content of revision {}"
    HEAD = "The head revision of record {}"
    ANSWER_CHECK = "The answer check {}"
    SOURCE_HEAD = "The head revision of source {}"
    SOURCE_BYTES = "The hash of source revision {}"
    PERMISSION = "Permission {}"
    REVOCATION = "The revocation of permission {}"
    ROLES = "The membership {}"
    SITE_ROLES = "The site role or status of {}"
    PASSKEY = "Passkey {}"
    RIGHTS = "The set of rights of token {}"
    GRANT = "The access {}"
    REVOKED_ACCESS = "The revocation of token {}"
    EXPIRY = "The expiry of token {}"
    PAUSE = "The pause of token {}"
    IDENTITY = "The single sign-on identity of {}"
    VOUCHERS = "The confirmation of account {}"
    FREEZE = "The freeze of scope {}"
    POLICY = "The policy of scope {}"
    RETENTION = "The retention period of scope {}"
    EXTENSION = "The permission's extension {}"
    ATTESTATION = "Attestation {}"
    WITHDRAWAL = "The withdrawal of {}"
    LEGAL_HOLD = "The legal hold on {}"
    DISPUTE = "The dispute of record {}"
    SUPERSESSION = "The supersession of record {}"


# Erasure deletes or blanks these, over several transactions.
ERASABLE = {
    *(Fact.APPROVAL, Fact.APPROVAL_ENVELOPE, Fact.PASSKEY_SIGNATURE, Fact.ANSWER_CHECK),
    *(Fact.REVISION, Fact.REVISION_BYTES, Fact.HEAD, Fact.SOURCE_HEAD, Fact.SOURCE_BYTES),
    *(Fact.ATTESTATION, Fact.DISPUTE, Fact.SUPERSESSION),
}


def _encode(value: object) -> str | None:
    return None if value is None else json.dumps(value, sort_keys=True)


class Ledger:
    """A value of None means that the fact does not hold."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def say(self, fact: Fact, key: str, value: object, entry: int) -> None:
        row = (fact.name, key, _encode(value), entry)
        self._db.execute("REPLACE INTO said VALUES (?, ?, ?, ?)", row)

    def hold(self, fact: Fact, rows: Iterable[tuple[str, object]]) -> None:
        held = ((fact.name, key, _encode(value)) for key, value in rows if value is not None)
        self._db.executemany("REPLACE INTO held VALUES (?, ?, ?)", held)

    def erase(self, key: str) -> None:
        self._db.execute("REPLACE INTO erased VALUES (?)", [key])

    def goes_with(self, key: str, *wholes: str) -> None:
        """Erasing any of `wholes` erases `key`."""
        self._db.executemany("REPLACE INTO part VALUES (?, ?)", [(each, key) for each in wholes])

    def found_blank(self, entries: Iterable[int]) -> None:
        self._db.executemany(
            "INSERT INTO blanked (entry, found) VALUES (?, 1) ON CONFLICT DO UPDATE SET found = 1",
            zip(entries),
        )

    def listed_blank(self, entries: Iterable[int]) -> None:
        self._db.executemany(
            "INSERT INTO blanked (entry, listed) VALUES (?, 1)"
            " ON CONFLICT DO UPDATE SET listed = 1",
            zip(entries),
        )

    def problems(self) -> Iterator[str]:
        for entry, found in self._db.execute(
            "SELECT entry, found FROM blanked WHERE found<>listed"
        ):
            yield (
                f"The detail of entry {entry} was blanked without an erasure."
                if found
                else f"The detail of entry {entry} was erased, yet is not blank."
            )
        for name, key, entry, held, erased in self._db.execute(_DIFFERENCES):
            fact = Fact[name]
            what = fact.value.format(key)
            if erased and fact in ERASABLE and (held is None or entry is not None):
                continue
            if entry is None:
                yield f"{what} is in the database, but not in the journal."
            elif held is None:
                yield f"{what} is in journal entry {entry}, but not in the database."
            else:
                yield f"{what} differs from journal entry {entry}."
