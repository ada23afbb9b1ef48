"""What a passage stands under (headings, lead-ins, parent bullets), and how a claim says it."""

import re
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import pairwise

from reviewhub.text.prose import COLONS, SENTENCE_END

SHORT_LEAD = 200
# Words that can reverse the meaning of whatever stands under them.
NEGATION = re.compile(
    r"\b(?:not?|never|none|cannot|\w{2,6}n['’]t|donts?|avoid\w*|forbid\w*|prohibit\w*|ban(?:ned)?"
    r"|disallow\w*|deprecat\w*|obsolete|unsupported|wrong|bad|incorrect|except|unless)\b|禁止|[❌🚫⛔]",
    re.I,
)
POINTS_AHEAD = re.compile(r"\b(?:following|follows|below|these)\b|以下|次の", re.I)

_MAX_LEAD = 400
_MAX_LEADS = 5
_NUMBERING = re.compile(r"^[0-9]{1,2}(?:\.[0-9]{1,2})*[.)] ")
_FILE_TITLE = re.compile(
    r"(?:(?:agents?|claude|gemini|copilot|memory|readme|md|guide(?:lines)?|instructions|rules"
    r"|repo(?:sitory)?|project|for|this|the)\b[\s.]*)*",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Context:
    """`digest` covers the full text of all that stands above, even what a claim leaves out."""

    headings: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    digest: bytes = b""
    # What a claim repeats within its body: column names, or the `cd` before a command.
    labels: tuple[str, ...] = ()

    def depending_on(self, text: str) -> "Context":
        data = self.digest + text.encode(errors="surrogatepass")
        digest = blake2b(data).digest()[:16]
        return Context(self.headings, self.topics, self.leads, digest, self.labels)

    def labelled(self, *labels: str) -> "Context":
        return Context(self.headings, self.topics, self.leads, self.digest, labels)

    def lines(self) -> str:
        """All that a claim may repeat from outside its quote, a line each."""
        titles = dict.fromkeys((*self.headings, *self.topics))
        return "\n".join(filter(None, (*titles, *self.leads, *self.labels)))

    def under_heading(self, title: str, source: str) -> "Context":
        topics, topic = self.topics, _NUMBERING.sub("", title).rstrip(":：")
        if topics and _repeats(topic, topics[-1]):
            topics = topics[:-1]
        if topic and (self.headings or not _FILE_TITLE.fullmatch(topic)):
            topics += (topic,)
        return replace(self.depending_on(source), headings=(*self.headings, title), topics=topics)

    def under_lead(self, lead: str) -> "Context":
        leads = [*self.leads, _shorten(lead)]
        if len(leads) > _MAX_LEADS:
            leads.remove(min(leads[:-1], key=lambda text: bool(NEGATION.search(text))))
        return replace(self.depending_on(lead), leads=tuple(leads))

    def claim(self, body: str, *, every_heading: bool = False) -> str:
        topic = " › ".join(self.headings if every_heading else self.topics)
        if topic:
            topic += " — " if self.leads or ": " in body[:60] else ": "
        # A dash, unlike a colon, does not make "Never push" govern the advice beneath it.
        leads = (f"{lead} " if lead.endswith(COLONS) else f"{lead} — " for lead in self.leads)
        return (topic + "".join(leads) + body).replace(" \n```", "\n```", 1).lstrip("\n")


@dataclass(frozen=True, slots=True)
class Passage:
    """`body` is what the passage says; it is empty for headings, lead-ins and comments."""

    start: int
    end: int
    context: Context
    body: str = ""


def _repeats(topic: str, parent: str) -> bool:
    """Whether "Main Commands" makes its parent "Commands" needless."""
    inner, outer = (" ".join(title.casefold().split()) for title in (parent, topic))
    return f" {inner} " in f" {outer} "


def last_sentence(text: str) -> str:
    return SENTENCE_END.split(text.rstrip("。！？"))[-1]


def _shorten(lead: str) -> str:
    """Keep a long lead-in's last sentence, and any that negates or points ahead."""
    if len(lead) <= SHORT_LEAD:
        return lead
    starts = [0, *(end.end() for end in SENTENCE_END.finditer(lead) if end.end() < len(lead))]
    sentences = [lead[start:end] for start, end in pairwise(starts)]
    kept = [text for text in sentences if NEGATION.search(text) or POINTS_AHEAD.search(text)]
    lead = "".join(kept) + lead[starts[-1] :]
    if len(lead) <= _MAX_LEAD:
        return lead
    half = _MAX_LEAD // 2
    negation = NEGATION.search(lead, half - 20, len(lead) - half + 20)
    middle = f" … {lead[negation.start() : negation.start() + 80]}" if negation else ""
    return f"{lead[:half]}{middle} … {lead[-half:]}"
