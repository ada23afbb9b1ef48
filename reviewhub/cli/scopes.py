"""Imported only once Django is set up."""

from reviewhub.actions.inputs import check_text
from reviewhub.models import Scope
from reviewhub.queries.refusals import Refusal


def scope_named(name: str) -> Scope:
    check_text(name, field="scope", limit=100)
    scope = Scope.objects.filter(name=name).first()
    if scope is None:
        raise Refusal(f"There is no scope named {name!r}.")
    return scope
