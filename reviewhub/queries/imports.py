"""What becomes of an imported row. A dry run and a real one both ask here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from reviewhub.models import Proposal
from reviewhub.models.imports import Import
from reviewhub.queries.access import Right, access_of
from reviewhub.queries.actors import Actor, Command
from reviewhub.queries.claims import Past
from reviewhub.queries.wordings import histories_through_edits
from reviewhub.text.importers.rows import BadRow, Row


class Result(Enum):
    """Each value labels its count."""

    PROPOSED = "New, ready for review"
    UNSOURCED = "New, needing evidence: no source and quote are given"
    UNKNOWN_SOURCE = "New, needing evidence: the scope has no such source"
    UNLOCATED = "New, needing evidence: the quote is not in the source"
    EVIDENCED = "Already waiting for evidence, which the row gives"
    KNOWN = "Left out: repeated in the file, or already waiting or approved"
    BARRED = "Left out: rejected, withdrawn, replaced or erased before"
    BAD = "Bad rows"


NEEDING_EVIDENCE = (Result.UNSOURCED, Result.UNKNOWN_SOURCE, Result.UNLOCATED)
NEW = (Result.PROPOSED, *NEEDING_EVIDENCE)


@dataclass(frozen=True, slots=True)
class Claimed:
    """A readable row, and the unsaved proposal that it stands for."""

    result: Result
    row: Row
    proposal: Proposal


@dataclass(frozen=True, slots=True)
class Problem:
    result: Result
    row: BadRow


Outcome = Claimed | Problem
# By the start of a fingerprint: whether the claim still needs evidence.
Earlier = dict[bytes, bool]


def judge(actor: Actor, scope_id: str, rows: Sequence[Outcome], earlier: Earlier) -> list[Outcome]:
    """Takes the scope's history into account, and the `earlier` rows that are not saved."""
    claims = [each.proposal.fingerprint for each in rows if isinstance(each, Claimed)]
    known = histories_through_edits(scope_id, claims)
    judged: list[Outcome] = []
    # As on a claim's own page, a contributor gives evidence only to what they proposed.
    for_anyone = isinstance(actor, Command) or Right.OPERATE in access_of(actor, scope_id).rights
    for each in rows:
        if isinstance(each, Problem):
            judged.append(each)
            continue
        key = bytes.fromhex(each.proposal.fingerprint[:24])
        history = known.get(each.proposal.fingerprint)
        if key in earlier:
            past, lacks_evidence = Past.OPEN, earlier[key]
        elif history and history.past != Past.CLOSED:
            waiting = history.proposal if history.past == Past.OPEN else None
            past, lacks_evidence = history.past, False
            if waiting and not waiting.source_revision_id:
                lacks_evidence = for_anyone or waiting.proposed_by == actor.id
        else:
            earlier[key] = each.result != Result.PROPOSED
            judged.append(each)
            continue
        if lacks_evidence and each.result == Result.PROPOSED:
            earlier[key] = False
            judged.append(replace(each, result=Result.EVIDENCED))
        else:
            judged.append(left_out(each, past))
    return judged


def left_out(claimed: Claimed, past: Past) -> Outcome:
    if past in (Past.OPEN, Past.LIVE):
        return replace(claimed, result=Result.KNOWN)
    # Without its text: a report must not bring an erased claim back.
    return Problem(Result.BARRED, BadRow(claimed.row.line, f"This claim {past.value}.", {}))


def labelled(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(each.value, counts[each.name]) for each in Result if counts.get(each.name)]


def bad_rows_of(upload: Import) -> Iterator[bytes]:
    """A query for each piece, so that a slow download keeps no read open."""
    rows, after = upload.problems.order_by("id").values_list("id", "csv"), ""
    while piece := list(rows.filter(id__gt=after)[:500]):
        after = piece[-1][0]
        yield b"".join(line for _, line in piece)
