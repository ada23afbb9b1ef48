"""`audit` and `key`."""

import json
import os
import sys
from dataclasses import asdict
from typing import BinaryIO

import click

from reviewhub.cli.installation import installation

MAX_CHECKPOINT_BYTES = 100_000


@click.command()
@click.option(
    "--checkpoint",
    "files",
    type=click.File("rb"),
    multiple=True,
    help="A checkpoint kept elsewhere, which the journal must extend. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def audit(files: tuple[BinaryIO, ...], as_json: bool) -> None:
    """Verify the whole journal, and the database against it."""
    notes = {file.name: file.read(MAX_CHECKPOINT_BYTES).decode(errors="replace") for file in files}
    with installation():
        from reviewhub.jobs.audit import amount_of_work, run_audit

        with click.progressbar(
            length=amount_of_work(),
            label="Auditing",
            file=sys.stderr,
            hidden=not sys.stderr.isatty(),
        ) as bar:
            found = run_audit(notes, progress=bar.update, processes=os.cpu_count() or 1)
    if as_json:
        click.echo(json.dumps({"ok": not found.problem_count, **asdict(found)}, indent=2))
    else:
        for problem in found.problems:
            click.echo(problem)
        if unlisted := found.problem_count - len(found.problems):
            click.echo(f"And {unlisted:,} more.")
        verdict = f"FAILED. Problems: {found.problem_count:,}" if found.problem_count else "Intact"
        click.echo(
            f"{verdict}. Checked entries: {found.entries:,}, signatures: {found.signatures:,}, "
            f"checkpoints: {found.checkpoints:,}."
        )
    sys.exit(1 if found.problem_count else 0)


@click.command()
@click.option("--all", "with_retired", is_flag=True, help="Also the retired keys, newest first.")
@click.option("--rotate", is_flag=True, help="Once an admin allows it, sign with a new key.")
def key(with_retired: bool, rotate: bool) -> None:
    """Print the public verification key."""
    with installation():
        from reviewhub.cli.keys import rotate_once_allowed
        from reviewhub.formats.dsse import encode_public_key
        from reviewhub.queries.installation import keys

        if rotate:
            rotate_once_allowed()
        for public_key in keys().public_keys[: None if with_retired else 1]:
            click.echo(encode_public_key(public_key))


COMMANDS: list[click.Command] = [audit, key]
