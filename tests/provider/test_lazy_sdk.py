"""The import hook changes when the SDK's modules load, and nothing else."""

import ast
import subprocess
import sys
from pathlib import Path

import anthropic

SDK = Path(anthropic.__file__).parent
PUT_OFF = [
    SDK / "__init__.py",
    *SDK.glob("types/**/__init__.py"),
    *SDK.glob("resources/**/__init__.py"),
]

# In a process of its own, since this one may have loaded the whole SDK.
SCRIPT = """
import ast, sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from reviewhub.provider.client import connect

def loaded():
    return sum(name.startswith("anthropic.") for name in list(sys.modules))

provider = connect(api_key="key", base_url="http://localhost")
for_storing = loaded()
with ThreadPoolExecutor(4) as pool:
    list(pool.map(provider.__getattribute__, ["agents", "dreams", "environments", "sessions"]))
print(for_storing, loaded())

import anthropic

class AnotherThread:
    "Asks for a name while the real __init__ runs, as an except clause of the adapter might."
    def find_spec(self, name, path, target=None):
        if name == "anthropic.lib.bedrock":
            self.found = anthropic.beta_tool

served = {each: getattr(anthropic, each) for each in ("Anthropic", "APIStatusError", "omit")}
sys.meta_path.insert(0, meanwhile := AnotherThread())
assert anthropic.AnthropicBedrock
assert meanwhile.found is anthropic.beta_tool
assert all(vars(anthropic)[each] is found for each, found in served.items())

for name in sys.argv[1:]:
    package = import_module(name)
    body = ast.parse(Path(package.__file__).read_bytes()).body
    imports = [each for each in body if isinstance(each, ast.ImportFrom) and each.level]
    names = [alias.asname or alias.name for each in imports for alias in each.names]
    assert "__getattr__" in vars(package), name
    on_demand = {each: getattr(package, each) for each in names}
    dir(package)
    assert "__getattr__" not in vars(package), name
    assert all(vars(package)[each] is found for each, found in on_demand.items()), name
"""


def test_only_the_used_part_is_loaded_and_every_name_is_the_real_one():
    packages = [".".join(path.parent.relative_to(SDK.parent).parts) for path in PUT_OFF[1:]]
    command = [sys.executable, "-c", SCRIPT, *packages]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for_storing, for_everything = map(int, result.stdout.split())
    # Of the pinned SDK's 3,780 modules.
    assert for_storing < 1400
    assert for_everything < 1800


def test_the_files_that_are_put_off_do_nothing_that_is_needed():
    """If a new SDK fails this, read the new statement before adding it here."""
    statements = [
        ast.unparse(statement).partition("\n")[0]
        for path in PUT_OFF
        for statement in ast.parse(path.read_bytes()).body
        if not isinstance(statement, ast.ImportFrom)
    ]
    assert [each for each in statements if not each.startswith("__all__ = [")] == [
        "import typing as _t",
        "if not _t.TYPE_CHECKING:",
        "del _aws, _vertex, _bedrock, _foundry, _google_cloud",
        "_setup_logging()",
        "__locals = locals()",
        "for __name in __all__:",
    ]
