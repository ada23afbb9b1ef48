from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.formats.digests import sha256_hex
from reviewhub.models import Link, Person
from reviewhub.models.tokens import ApiToken
from reviewhub.queries.actors import COMMAND, SYSTEM
from reviewhub.queries.compiled import compiled
from reviewhub.queries.refusals import Refusal


@compiled
def _names(ids: Collection[str], *, model: type[Person | ApiToken]) -> QuerySet[Any, Any]:
    return model.objects.filter(id__in=ids).values_list("id", "name")


def names_of(actor_ids: Iterable[str]) -> dict[str, str]:
    ids = set(actor_ids)
    names = {COMMAND.id: "the command line", SYSTEM.id: "ReviewHub"}
    names.update(_names(ids, model=Person))
    tokens = _names([each for each in ids if each.startswith("tok_")], model=ApiToken)
    names |= {key: f"{name} (token)" for key, name in tokens}
    return names | {each: f"store …{each[-6:]}" for each in ids if each.startswith("sto_")}


def usable_links() -> QuerySet[Link]:
    return Link.objects.filter(used_at=None, expires_at__gt=timezone.now())


def usable_link(token: str) -> Link:
    link = usable_links().filter(token_hash=sha256_hex(token.encode())).first()
    if link is None:
        raise Refusal("This link has been used, was cancelled or has expired.")
    return link
