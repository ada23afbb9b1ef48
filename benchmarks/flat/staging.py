"""Builds the stage of the tests' access matrix, with rows for every route, in the huge scope."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import chain, repeat
from typing import Any
from unittest.mock import DEFAULT, patch

from django.conf import settings
from django.db import connection
from django.test import override_settings

from benchmarks.context import OWNER, REVIEWER, Seeded
from reviewhub.jobs.connections import local_api_key
from reviewhub.models import Membership, Person, Scope
from reviewhub.queries.actors import User


def from_tests(name: str) -> Any:
    """Tests have no type annotations."""
    return import_module(f"tests.{name}")


@contextmanager
def staged(seeded: Seeded) -> Iterator[Any]:
    database, worlds = settings.DATA_DIR / "local-provider.sqlite3", from_tests("support.world")
    with (
        from_tests("support.faults").FaultyProvider(database, local_api_key()) as provider,
        override_settings(LOCAL_PROVIDER_URL=provider.url, ANTHROPIC_URL=provider.url),
        patch.dict(os.environ, ANTHROPIC_API_KEY=provider.api_key),
    ):
        home = worlds.World(provider, User(Person.objects.get(email=OWNER), "password"), "home")
        # The stage's first scope is not made, but is the huge one.
        scopes = chain([Scope.objects.get(id=seeded.scope_id)], repeat(DEFAULT))
        with patch.object(worlds, "create_scope", wraps=worlds.create_scope, side_effect=scopes):
            stage = from_tests("web.matrix.stage").Stage(home)
        many = Membership.objects.filter(person__email=REVIEWER).exclude(scope=seeded.scope_id)
        Membership.objects.bulk_create(
            Membership(scope_id=scope_id, person=stage.people[role].person, role=role)
            for scope_id in many.values_list("scope", flat=True)
            for role in ("owner", "reviewer", "contributor", "auditor")
        )
        if connection.vendor == "postgresql":
            connection.cursor().execute("ANALYZE reviewhub_membership")
        yield stage
