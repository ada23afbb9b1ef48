import pytest

from tests.support.inbox import Desk


@pytest.fixture
def desk(world):
    return Desk(world)
