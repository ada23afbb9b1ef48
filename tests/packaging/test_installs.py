"""Each way of installing, in a clean environment outside the checkout, runs the main job."""

import re
import subprocess
import sys
import venv
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.browser.test_main_job import walk_the_main_job
from tests.support.server import Server

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    """Given no format, `build` makes the sdist and then the wheel from it."""
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT, cwd=folder)
    [built] = (folder / "dist").glob("*.whl")
    return built, (ROOT / "requirements.txt").read_text()


def git_url(_folder):
    return f"git+{ROOT.as_uri()}", run("git", "show", "HEAD:requirements.txt", cwd=ROOT)


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_runs_the_main_job(package, page, tmp_path):
    target, pins = package(tmp_path)
    # With hashes, pip would ask for one for ReviewHub too.
    constraints = tmp_path / "constraints.txt"
    constraints.write_text(re.sub(r" \\\n +--hash=\S+", "", pins))
    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    run(*pip, "install", "--no-compile", "--constraint", constraints, target, cwd=tmp_path)

    with Server(tmp_path / "server", programs=programs, PYTHONPATH="") as server:
        with urlopen(server.url) as reply:
            prefix = re.search(r"/static/\w+/", reply.read().decode())[0]
        for name in ("css/base.css", "js/app.js"):
            with urlopen(f"{server.url}{prefix}{name}") as reply:
                [installed] = programs.parent.glob(f"lib/*/*/reviewhub/_static/{name}")
                assert reply.read() == installed.read_bytes()
        walk_the_main_job(page, server)
        assert "Traceback" not in server.log
