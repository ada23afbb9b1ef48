import json

import click

from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.record import MAX_RECORD_BYTES, InvalidRecord, parse_record


@click.command()
@click.argument("path", metavar="FILE")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def validate(path: str, as_json: bool) -> None:
    """Check a record's bytes. Prints their SHA-256, or the problems."""
    try:
        with click.open_file(path, "rb") as file:
            data = file.read(MAX_RECORD_BYTES + 1)
        parse_record(data)
        digest, problems = sha256_hex(data), []
    except InvalidRecord as invalid:
        digest, problems = None, invalid.problems
    except OSError as error:
        digest, problems = None, [f"{path} cannot be read: {error.strerror}."]
    if as_json:
        click.echo(json.dumps({"valid": not problems, "sha256": digest, "problems": problems}))
    else:
        click.echo(digest or "\n".join(problems), err=bool(problems))
    raise SystemExit(1 if problems else 0)
