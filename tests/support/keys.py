import shutil

import pytest

from reviewhub.queries.installation import keys


@pytest.fixture
def own_keys(settings, tmp_path):
    """For a test that rotates them, since all the others share one ring."""
    settings.KEYS_DIR = shutil.copytree(settings.KEYS_DIR, tmp_path / "keys")
    keys.cache_clear()
    yield
    keys.cache_clear()
