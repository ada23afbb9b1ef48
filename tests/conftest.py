import os
from pathlib import Path

import pytest

pytest_plugins = [
    "tests.support.database",
    "tests.support.world",
    "tests.support.browser",
    "tests.support.s3",
]


@pytest.fixture(scope="session")
def shared():
    """Third-party samples and vectors, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI, a test that lacks a browser, a service or the samples has failed."""
    report = yield
    if report.skipped and os.environ.get("REVIEWHUB_TEST_STRICT"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which CI does not allow: {call.excinfo.value}"
    return report


def pytest_collection_modifyitems(config, items):
    """A `postgres` test belongs to the PostgreSQL run; the SQLite run leaves it out."""
    if not os.environ.get("DATABASE_URL", "").startswith("postgres"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("postgres")])
        items[:] = [item for item in items if not item.get_closest_marker("postgres")]
