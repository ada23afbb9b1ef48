"""Checks on text that every way in shares, so that each refuses it in the same words."""

from reviewhub.formats.record import KINDS, text_problem
from reviewhub.queries.refusals import Refusal

MAX_REASON_CHARS = 2_000
MAX_TASK_CHARS = 100_000


def check_text(text: str, *, field: str, limit: int, noun: str = "") -> str:
    if problem := text_problem(text, limit):
        raise Refusal(f"The {noun or field} {problem}.", field=field)
    return text


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise Refusal(f"The kind must be one of {', '.join(KINDS)}.", field="kind")
    return kind
