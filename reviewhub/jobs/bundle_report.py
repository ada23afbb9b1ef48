"""The page inside a bundle. It loads nothing and runs nothing."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from html import escape

from reviewhub.formats.bundle import BundleStatement
from reviewhub.formats.times import format_time
from reviewhub.formats.verifier.results import LOCAL, Findings, RecordResult, Step
from reviewhub.queries.people import names_of
from reviewhub.text.visible import reveal

_PERSON = re.compile("usr_[0-9a-f]{24}")
_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ReviewHub evidence report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem;
  color: #1b1f24; background: #fff; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; padding-top: 1rem; border-top: 1px solid #bbb;
  break-after: avoid }
section { break-inside: avoid }
.text { white-space: pre-wrap; unicode-bidi: isolate }
blockquote { margin: .5rem 0; padding-left: 1rem; border-left: 3px solid #bbb }
.notice { padding: .5rem 1rem; border: 1px solid #8a6100 }
.ok, .verified { color: #11632b } .tampered, .failed { color: #b3141c }
.missing, .incomplete { color: #7a5500 } small { color: #555 }
</style></head><body><main>
"""


def report_of(manifest: BundleStatement, findings: Findings) -> Iterator[str]:
    @cache
    def person(person_id: str) -> str:
        name = names_of([person_id]).get(person_id)
        return f"{name} ({person_id})" if name else person_id

    def named(sentence: str) -> str:
        return _text(_PERSON.sub(lambda found: person(found[0]), sentence))

    yield _HEAD
    what = f"Record {manifest.record_id} of scope" if manifest.record_id else "Scope"
    yield (
        f"<h1>Evidence report: {_text(manifest.scope_name)}</h1>"
        f"<p>{what} {manifest.scope_id}, exported at {format_time(manifest.exported_at)} "
        f"by {named(manifest.exported_by)}.</p><p><strong>{findings.summary}</strong></p>"
        "<p>The server wrote this page. To check it without trusting the page, run "
        "<code>reviewhub verify FILE --key KEY</code> with a key that you obtained separately. "
        "The evidence shows what the agents were given, not what a model relied on.</p>\n"
    )
    if findings.local:
        yield f'<p class="notice">{LOCAL}</p>\n'
    for problem in findings.tampered:
        yield f'<p class="notice tampered">Tampered: {_text(problem)}</p>\n'
    for record in findings.records:
        yield from _record(record, named)
    yield "</main></body></html>\n"


def _record(record: RecordResult, named: Callable[[str], str]) -> Iterator[str]:
    notes = "".join(f", {note}" for note in record.notes)
    state = f'<span class="{record.state}">{record.state.label}</span>'
    yield f"<h2>{state}{notes}: {_text(record.record_id)}</h2>\n"
    for revision in record.revisions:
        yield f"<section><p><small>{_text(revision.revision_id)}: {revision.state.label}"
        if revision.sha256:
            yield (
                f"<br>SHA-256 {revision.sha256}</small></p>"
                f"<p><strong>{_text(revision.claim)}</strong></p>"
                f"<blockquote>{_text(revision.quote)}</blockquote>"
            )
        else:
            yield "</small></p>"
        yield f"{_steps(revision.links, named)}</section>\n"


def _steps(steps: Iterable[Step], named: Callable[[str], str]) -> str:
    items = "".join(
        f'<li>{each.name}: <strong class="{each.result}">{each.result}</strong>. '
        f"{named(each.sentence)}</li>"
        for each in steps
    )
    return f"<ol>{items}</ol>" if items else ""


def _text(text: str) -> str:
    runs = (f"<small>[{label}]</small>" if label else escape(run) for run, label in reveal(text))
    return f'<span class="text">{"".join(runs)}</span>'
