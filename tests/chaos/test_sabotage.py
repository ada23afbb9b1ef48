"""A broken product makes a real run fail, in the row that it should."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("sabotage", "row", "case"),
    [
        ("sdk-retries", "created_or_sent_twice", " messages"),
        ("no-read-back", "delivered_without_right", "never read from the store"),
    ],
)
def test_the_run_fails(tmp_path, sabotage, row, case):
    options = "--short --mode embedded --operations 10 --faults 1 --lease 20 --target message"
    finished = subprocess.run(
        [
            sys.executable,
            "-m",
            "chaos",
            *options.split(),
            "--sabotage",
            sabotage,
            "--only=drop_after",
        ],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 1
    assert finished.stdout, finished.stderr
    assert case in " ".join(json.loads(finished.stdout)["embedded"]["checks"][row]["examples"])
