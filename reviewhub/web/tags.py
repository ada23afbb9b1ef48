"""Filters for every template."""

from datetime import datetime
from functools import lru_cache
from html import escape

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from reviewhub.queries.passkeys import has_passkey
from reviewhub.queries.standing import WAITING, Standing
from reviewhub.text.diff import Piece
from reviewhub.text.visible import reveal

register = template.Library()
register.filter(has_passkey)

_TONES = {
    "ok": ("current", "verified", "checked", "done", "approved", "supported", "answered"),
    "busy": ("storing", "running"),
    "info": ("supplied_only", "unchecked", "pending", "not_yet_valid", *WAITING),
    "bad": ("held", "failed", "refused", "alarm", "unsupported", "disputed", "rejected"),
    "warn": ("incomplete", "source_changed", "source_silent", "expired", "unpermitted", "unknown"),
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states}


def _html(markup: str) -> SafeString:
    """For markup built here, in which every piece of text has been escaped."""
    return SafeString(markup)


@register.filter
def visible(text: str | bytes) -> SafeString:
    """Escapes users' text, and draws each character that would be invisible or reorder it."""
    runs = reveal(text.decode() if isinstance(text, bytes) else text)
    return _html("".join([_chips(run, label) if label else escape(run) for run, label in runs]))


@register.filter
def marked(runs: list[tuple[str, bool]]) -> SafeString:
    """Pieces of users' text, each with whether it is highlighted."""
    return _html(
        "".join([f"<mark>{visible(text)}</mark>" if lit else visible(text) for text, lit in runs])
    )


@register.filter
def spelled(text: str) -> str:
    """As `visible`, for places that take no markup: a page's title, or an option."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        "".join(f"[U+{ord(char):04X}]" for char in run) if label else run
        for run, label in reveal(text)
    )


@register.filter
def options(labels: dict[str, str], chosen: str) -> SafeString:
    return _html(
        "".join(
            f'<option value="{escape(value)}"{" selected" if value == chosen else ""}>'
            f"{escape(spelled(label))}</option>"
            for value, label in labels.items()
        )
    )


def _chips(run: str, label: str) -> str:
    return "".join(
        f'<span class="invisible-char" data-char="{ord(char)}" title="{escape(label)}">'
        f"U+{ord(char):04X}</span>"
        for char in run
    )


@register.filter
def diff(pieces: list[Piece]) -> SafeString:
    tags = {"removed": "del", "added": "ins"}
    return _html(
        "".join(
            f"<{tag}>{visible(piece.text)}</{tag}>"
            if (tag := tags.get(piece.op))
            else visible(piece.text)
            for piece in pieces
        )
    )


def _time(moment: datetime | None, attribute: str) -> SafeString:
    if moment is None:
        return _html("")
    text = moment.isoformat(timespec="seconds")
    return _html(f'<time datetime="{text}"{attribute}>{text[:10]} {text[11:16]} UTC</time>')


@register.filter
def when(moment: datetime | None) -> SafeString:
    """In the reader's zone once the page's script has run."""
    return _time(moment, "")


@register.filter
def ago(moment: datetime | None) -> SafeString:
    return _time(moment, " data-relative")


@register.filter
def dollars(cents: int | None) -> str:
    return "unknown" if cents is None else f"${cents / 100:,.2f}"


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ").capitalize()


@register.filter
def badge(state: str) -> SafeString:
    label = getattr(state, "label", None) or words(state)
    return _html(f'<span class="badge {_TONE_OF.get(state, "")}">{escape(label)}</span>')


@register.filter
@lru_cache(maxsize=256)
def badges(pairs: tuple[tuple[str, str], ...]) -> SafeString:
    """Each pair is a tone and a label. A page of rows has only a few different sets."""
    return format_html_join("", '<span class="badge {}">{}</span>', pairs)


@register.filter
def standing(code: str) -> SafeString:
    return badge(Standing(code))
