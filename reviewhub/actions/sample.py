"""A scope to try the product on."""

from importlib.resources import files

from reviewhub.actions.proposals import propose_rules
from reviewhub.actions.scopes import create_scope
from reviewhub.actions.sources import add_source
from reviewhub.actions.workspaces import local_workspace
from reviewhub.models import Person, Scope
from reviewhub.queries.actors import Command


def add_sample(actor: Command) -> None:
    """The first account owns it. It has no permission yet: only an owner can sign that."""
    if Scope.objects.filter(name="sample").exists():
        return
    owner = Person.objects.filter(is_active=True).order_by("created_at").first()
    scope = create_scope(actor, name="sample", workspace=local_workspace(actor), owner=owner)
    data = files("reviewhub.actions").joinpath("sample.md").read_bytes()
    revision = add_source(actor, scope_id=scope.id, title="AGENTS.md", data=data)
    propose_rules(actor, source_id=revision.source_id)
