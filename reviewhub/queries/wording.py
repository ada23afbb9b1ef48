"""Journal lines as people read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reviewhub.models import Consumer, Proposal, Record, Scope
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.journal import Line, Reader
from reviewhub.queries.people import names_of
from reviewhub.queries.sentences import SENTENCES

_NOUNS = {
    "apr": "approval", "att": "attestation", "con": "agent", "hld": "hold", "prm": "permission",
    "prp": "proposal", "psk": "passkey", "rec": "record", "rev": "revision", "run": "run",
    "scp": "scope", "snd": "message", "src": "source", "sto": "store", "usr": "person",
    "wsp": "workspace", "ers": "erasure", "wrk": "work session", "pul": "pull", "tok": "token",
    "imp": "import", "ibs": "inbox session", "dre": "dream",
}  # fmt: skip
_PAGES = {
    "hld": "/holds/{}/",
    "run": "/runs/{}/",
    "src": "/sources/{}/",
    "wrk": "/runs/{}/",
    "pul": "/runs/{}/",
}
_QUOTED = (
    *("claim", "title", "sentence", "reason", "summary"),
    *("roles", "rights", "email", "name", "factor"),
)


@dataclass(frozen=True)
class Worded:
    line: Line
    actor: str
    sentence: str
    scope: str
    # A few words from the detail, for those who may read it.
    note: str
    # Where the entry's chain is shown.
    link: str


def short(row_id: str) -> str:
    noun = _NOUNS.get(row_id[:3])
    return f"{noun} …{row_id[-6:]}" if noun else row_id or "an unknown address"


def _consumer(consumer_id: str, slot: Consumer.Slot) -> str:
    """Never by its name, which only the scope's members may read."""
    return slot.label if slot in Consumer.RUN_SLOTS else f"{slot.label.lower()} …{consumer_id[-6:]}"


def names(ids: Iterable[str]) -> dict[str, str]:
    """Of the people, scopes and agents among these."""
    wanted = set(ids)
    agents = Consumer.objects.filter(id__in=wanted).values_list("id", "slot")
    return {
        **names_of(wanted),
        **dict(Scope.objects.filter(id__in=wanted).values_list("id", "name")),
        **{key: _consumer(key, Consumer.Slot(slot)) for key, slot in agents},
    }


def worded(reader: Reader, lines: Sequence[Line]) -> list[Worded]:
    known = names(key for each in lines for key in (each.actor_id, each.subject_id, each.scope_id))
    record_ids = {each.record_id for each in lines}
    # A record's ID is reserved by its first proposal, before the record exists.
    records = set(Record.objects.filter(id__in=record_ids).values_list("id", flat=True))
    proposals = Proposal.objects.filter(record_key__in=record_ids - records)
    pages = {key: f"/review/{row_id}/" for key, row_id in proposals.values_list("record_key", "id")}
    pages |= {key: f"/records/{key}/" for key in records}

    def link(line: Line) -> str:
        if line.scope_id in reader.scopes:
            if line.record_id in pages:
                return pages[line.record_id]
            for key in (line.subject_id, *line.related):
                if page := _PAGES.get(key[:3]):
                    return page.format(key)
        return f"/journal/?q={line.record_id or line.subject_id or line.actor_id}"

    def word(line: Line) -> Worded:
        actor = known.get(line.actor_id, line.actor_id)
        # A person's name stays as they wrote it.
        actor = actor.capitalize() if line.actor_id == COMMAND.id else actor
        rest = SENTENCES.get(line.action, "did something unknown to {subject}").format(
            subject=known.get(line.subject_id) or short(line.subject_id),
            record=short(line.record_id or line.subject_id),
        )
        scope = known.get(line.scope_id, "")
        return Worded(line, actor, f"{actor} {rest}.", scope, _note(line), link(line))

    return [word(line) for line in lines]


def _note(line: Line) -> str:
    value = next(filter(None, map((line.detail or {}).get, _QUOTED)), "")
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
