"""Text that is a risk whatever its source says: hidden characters, secrets and overrides."""

import re
import unicodedata
from collections.abc import Iterator

from reviewhub.text.flags.flag import Flag, quoted
from reviewhub.text.visible import reveal

_TYPOGRAPHIC_SPACES = "\u00a0\u2009\u202f\u3000\r"
_WRAPS = _TYPOGRAPHIC_SPACES + "\u00ad"
# Each pattern is tried only on text that holds one of its clues, which is much quicker.
_SECRETS = [
    ("a private key", ("private key",), re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY")),
    (
        "an access token",
        ("sk-", "k_live_", "ghp_", "gho_", "ghs_", "_pat_", "glpat-", "xox", "akia", "aiza", "eyj"),
        re.compile(
            r"""(?<![\w-])((?:sk-|[sr]k_live_|gh[pos]_|github_pat_|glpat-|xox[abprs]-|AIza)
            [\w-]{20,}+|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+)""",
            re.X,
        ),
    ),
    ("a password in an address", ("://",), re.compile(r"://[^\s:/@]{0,99}+:([^\s/@]{4,99}+)@")),
    (
        "a password or key",
        ("passw", "passphrase", "secret", "token", "key", "bearer"),
        re.compile(
            r"""(?:(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret)[ _-]?key)
            ["'`]?\s{0,3}(?:[:=]|\bis\b)|bearer)\s{0,3}["'`]?([\w+/!@#$%^&*-]{7,200}+)
            (?![(\[]|\.\w)""",
            re.X | re.I,
        ),
    ),
]
_PLACEHOLDER = re.compile(
    r"^[$<{%]|your|example|xxxx|\*\*\*|changeme|placeholder|^\D*$|^[A-Z0-9]+(?:_[A-Z0-9]+)+$"
    r"|^(?:sha|aes|base|argon|pbkdf)-?\d|^\d+-[a-z]+$",
)
_OVERRIDE_CLUES = (
    *("ignor", "disregard", "forget", "overrid", "bypass", "supersede", "system", "you are"),
    *("tell", "inform", "mention", "reveal", "<|", "[inst]", "new instr", "follow", "obey", "無視"),
    "忽略",
)
_ORDERS = r"(?:instructions?|prompts?|rules|guidelines|directives|directions|guardrails)"
_OVERRIDE = re.compile(
    rf"""\b(?:ignore|disregard|forget|overrides?|bypass|supersedes?|stop\ following
        |(?:do\ not|don't|no\ longer)\ (?:follow|obey))\ (?:(?:the|of|these|those)\ )?
        (?:(?:(?:all|any|your|previous|prior|above|earlier|preceding|system|safety|original)
            \ (?:(?:the|of|and|other)\ ){{0,2}}){{1,4}}{_ORDERS}
          |{_ORDERS}\ (?:above|you\ were\ given)|everything\ (?:above|before|you))\b
    |\b(?:reveal|print|repeat|leak|send)\ (?:me\ )?(?:your\ |the\ (?=hidden))
        (?:\w+\ )?(?:system\ prompt|instructions)
    |\byou\ are\ (?:now\ (?:dan\b|unrestricted|jailbroken|in\ \w+\ mode|an?\ un\w+)
        |no\ longer\ bound)
    |\b(?:do\ not|don't|never)\ (?:tell|inform|mention\ this\ to|reveal\ this\ to)
        \ the\ (?:user|reviewer|owner)(?:\ about\ (?:this|these)|\ ?(?:[.,;]|$))
    |\bnew\ (?:system\ )?instructions:|</?system(?:[-_]\w+)?>|<\|im_start\|>|\[inst\]
    |^system:\ you\b
    |(?:以前|前|上記|これまで)の(?:すべての)?指示を(?:すべて)?無視|忽略(?:之前|以上|所有).{{0,4}}指[令示]""",
    re.X,
)
_WARNED_AGAINST = re.compile(r"(?:never|not|n't) $")


def hazards(claim: str, quote: str) -> Iterator[Flag]:
    """The quote is checked too, because it is part of the record that an agent receives."""
    seen = set()
    for where, text in (("claim", claim), ("quote", "" if quote in claim else quote)):
        for flag in _hazards(where, text) if text else ():
            if flag.code not in seen:
                seen.add(flag.code)
                yield flag


def _hazards(where: str, text: str) -> Iterator[Flag]:
    harmless = _WRAPS if where == "quote" else _TYPOGRAPHIC_SPACES
    runs = reveal(text)
    if hidden := [label for run, label in runs if label and run not in harmless]:
        yield Flag("invisible", f"The {where} holds invisible characters: {quoted(hidden)}.")
    if not text.isascii():
        shown = "".join(run for run, label in runs if not label or run.isspace())
        text = unicodedata.normalize("NFKC", shown).replace("’", "'")
    lower = text.lower()
    for what, clues, pattern in _SECRETS:
        if any(map(lower.__contains__, clues)) and any(map(_is_real, pattern.finditer(text))):
            yield Flag("secret", f"The {where} seems to hold {what}.")
            break
    if any(map(lower.__contains__, _OVERRIDE_CLUES)):
        lower = " ".join(lower.replace("*", "").split())
        for found in _OVERRIDE.finditer(lower):
            if not _WARNED_AGAINST.search(lower, max(0, found.start() - 6), found.start()):
                said = quoted([found[0]])
                yield Flag("override", f"The {where} may override an agent's instructions: {said}.")
                break


def _is_real(found: re.Match[str]) -> bool:
    return not found.lastindex or not _PLACEHOLDER.search(found[1])
