"""Example values and strategies shared by the format tests."""

from datetime import UTC, datetime

from hypothesis import settings
from hypothesis import strategies as st

from reviewhub.formats.record import MemoryRecord, text_problem

NOW = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
RECORD = MemoryRecord(
    record_id="rec_1",
    owner_scope_id="scp_1",
    kind="project_rule",
    claim="金曜日 is not for deploys",
    source_id="src_1",
    source_revision="r1",
    quote='No "Friday"\r\ndeploys',
    valid_from=NOW,
    checked_at=NOW,
    status="active",
    reviewer_id="usr_1",
    reviewed_at=NOW,
)

seeded = settings(derandomize=True, deadline=None, database=None)
awkward = st.sampled_from(
    [
        *(
            "本番環境",
            "👩‍👩‍👧",
            "e\u0301",
            "é",
            "\r\n",
            '"',
            "\\",
            "\ufeff",
            "\u2028",
            "\u202e",
            "\x7f",
        ),
        *("\nEND RECORD 0123456789abcdef\n\n", "BEGIN RECORD ", "\n\nQuestion:\n", "Boundary: "),
    ]
)
texts = st.lists(awkward | st.text(st.characters(codec="utf-8")), max_size=8).map("".join)
claims = texts.filter(lambda text: text_problem(text) is None)
