"""The pin files install from any index, and satisfy pyproject.toml."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
WANTED = {
    "requirements.txt": PROJECT["dependencies"],
    "requirements-dev.txt": PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"],
}
PIN = re.compile(r"([\w.-]+)==([\w.!+]+)( ; [^/@]+?)?( +--hash=sha256:[0-9a-f]{64})+")


def entries(name):
    return (ROOT / name).read_text().replace("\\\n", "").splitlines()


def pins(name):
    return {PIN.fullmatch(entry).group(1, 2) for entry in entries(name)}


@pytest.mark.parametrize("name", WANTED)
def test_every_line_is_a_hashed_pin_and_so_names_no_host(name):
    assert [entry for entry in entries(name) if not PIN.fullmatch(entry)] == []


def on(python, lines):
    environment = {"python_version": python, "python_full_version": f"{python}.0"}
    listed = (Requirement(line.partition("--hash")[0].strip()) for line in lines)
    return [each for each in listed if not each.marker or each.marker.evaluate(environment)]


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("name", WANTED)
def test_every_dependency_is_pinned_within_its_range(name, python):
    pinned = [
        (each.name, pin.version) for each in on(python, entries(name)) for pin in each.specifier
    ]
    for wanted in on(python, WANTED[name]):
        versions = [v for package, v in pinned if package == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not pinned. Run `make lock`."
        assert all(version in wanted.specifier for version in versions), wanted


def test_the_tests_run_on_the_versions_that_users_get():
    assert pins("requirements.txt") <= pins("requirements-dev.txt")
