"""What is slow to import or large stays unloaded until it is needed."""

import re
import subprocess
import sys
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


SDK = """
import sys
from concurrent.futures import ThreadPoolExecutor
from reviewhub.provider.client import connect

def loaded():
    return [name for name in sys.modules if name.startswith("anthropic.")]

provider = connect(api_key="key", base_url="http://localhost")
for_storing = len(loaded())
with ThreadPoolExecutor(4) as pool:
    list(pool.map(provider.__getattribute__, ["agents", "dreams", "environments", "sessions"]))
for_everything = len(loaded())

# Each name that was served on demand is the one that the package's own __init__ gives.
import anthropic
from anthropic.resources import beta
on_demand = anthropic.Anthropic, anthropic.omit, anthropic.APIStatusError, beta.Agents, beta.Dreams
assert anthropic.AnthropicBedrock and dir(beta)
assert "__getattr__" not in {*vars(anthropic), *vars(beta)}
assert on_demand == (
    anthropic.Anthropic, anthropic.omit, anthropic.APIStatusError, beta.Agents, beta.Dreams
)
assert type(anthropic.Anthropic(api_key="key").beta.memory_stores) is beta.MemoryStores
print(for_storing, for_everything)
"""


def test_only_the_used_part_of_the_sdk_is_loaded_and_the_rest_still_works():
    result = subprocess.run([sys.executable, "-c", SDK], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for_storing, for_everything = map(int, result.stdout.split())
    # Of the pinned SDK's 3,780 modules.
    assert for_storing < 1400
    assert for_everything < 1800
