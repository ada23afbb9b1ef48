"""A token cannot read sources, so it must not learn whether its guess at one was right."""

from dataclasses import replace

from reviewhub.actions.drafting import Draft
from reviewhub.actions.inputs import check_text
from reviewhub.formats.record import MAX_QUOTE_CHARS
from reviewhub.queries.actors import Token
from reviewhub.queries.sources import full_text, head_revisions
from reviewhub.text.locate import locate

NOT_FOUND = "Not found in the source: "


def without_verdict(token: Token, source_id: str, draft: Draft) -> Draft:
    """A misquote becomes a pointer that says so, which only the reviewer sees."""
    head = head_revisions().filter(source_id=source_id).first()
    # A token that pushed the text has nothing to learn, and is better off told.
    if draft.is_pointer or head is None or head.added_by == token.id:
        return draft
    quote = check_text(draft.quote, field="quote", limit=MAX_QUOTE_CHARS)
    if locate(full_text(head.id), quote):
        return draft
    return replace(draft, quote=f"{NOT_FOUND}{quote}"[:MAX_QUOTE_CHARS], is_pointer=True)
