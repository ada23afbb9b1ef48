import pytest

from tests.web.matrix.stage import Stage


@pytest.fixture
def stage(world, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.provider.api_key)
    return Stage(world)
