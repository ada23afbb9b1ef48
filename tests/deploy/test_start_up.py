"""What is slow to import or large stays unloaded until it is needed."""

import re
from urllib.request import urlopen

from tests.support.server import Server

HEAVY = {
    *("anthropic", "boto3", "botocore", "docx", "httpx2", "jwt", "mcp", "ninja", "psycopg"),
    *("prometheus_client", "pydantic", "pypdf", "python_calamine", "redis", "requests", "rich"),
    *("selectolax", "structlog", "werkzeug"),
}
EMBEDDED = {"DATABASE_URL": "", "REDIS_URL": "", "PYTHONPROFILEIMPORTTIME": "1"}


def packages(report):
    return set(re.findall(r"^import time:.*\| +(\w+)", report, re.MULTILINE))


def test_serve_and_the_commands_start_without_the_heavy_libraries(tmp_path):
    with Server(tmp_path, **EMBEDDED) as server:
        urlopen(server.first_link).close()
        server.stop()
        # The SDK is loaded in the background, after the server has announced itself.
        started = packages(server.log.partition("ReviewHub is at")[0])
        assert {"django", "celery", "waitress"} <= started
        assert started & HEAVY == set()
        assert packages(server.log) & HEAVY <= {"anthropic", "httpx2", "pydantic"}

        for command in (["login-link"], ["migrate"]):
            result = server.command(*command)
            assert (result.returncode, packages(result.stderr) & HEAVY) == (0, set())
        listed = packages(server.command("--help").stderr)
        assert "click" in listed
        assert listed & {*HEAVY, "celery", "django"} == set()
