import pytest

from reviewhub.actions.accounts import change_account
from tests.support.api import prepare, served


@pytest.fixture
def world(world):
    """Its `maker` is an owner, a reviewer and a site admin."""
    maker = prepare(world).maker
    change_account(world.admin, person_id=maker.id, admin=True, auditor=False, active=True)
    maker.person.refresh_from_db()
    return world


@pytest.fixture
def url(world):
    with served() as address:
        yield address
