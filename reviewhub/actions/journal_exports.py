"""An export of the journal is itself an entry."""

from dataclasses import asdict

from reviewhub.actions.change import site_change
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.journal import Filter, Reader
from reviewhub.queries.refusals import Forbidden


def begin_export(user: User, wanted: Filter, kind: str) -> Reader:
    """Returns what the export may read."""
    reader = Reader.of(user, Right.EXPORT)
    if not (reader.sees(wanted.scope_id) if wanted.scope_id else reader.site or reader.scopes):
        raise Forbidden("Exporting the journal needs the owner or auditor role, or a site role.")
    # Which filters were set, but not to what: a search term may be the hash of erasable text.
    filters = [name for name, value in asdict(wanted).items() if value]
    with site_change(user) as change:
        scopes = [each for each in sorted(reader.scopes) if wanted.scope_id in ("", each)]
        for scope_id in [""] * reader.site + scopes:
            change.scope_id = scope_id
            change.log("journal.exported", scope_id, format=kind, filters=filters)
    return reader
