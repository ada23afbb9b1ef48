import json
import re
from datetime import timedelta
from pathlib import Path

import click

from reviewhub.cli.installation import installation

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SENTENCES = {
    "added": "Added {title}.",
    "revised": "Revision {revision} of {title} is in effect. Records not signed for it are held.",
    "confirmed": "{title} is unchanged. Confirmed revision {revision}.",
    "staged": "Staged a revision of {title}. It takes effect when the same bytes are pushed.",
    "unchanged": "{title} is unchanged, so there is nothing to stage.",
}


def _duration(text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,6})([mhdw])", text)
    if match is None:
        raise ValueError("Give a number and a unit (m, h, d or w), such as 36h or 7d.")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


@click.group()
def source() -> None:
    """Keep sources up to date."""


@source.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--scope", "scope_name", required=True, metavar="NAME", help="The scope's name.")
@click.option("--stage", is_flag=True, help="Let reviewers sign ahead; change nothing yet.")
@click.option("--title", default="", help="The source's title.  [default: the file's name]")
@click.option(
    "--every",
    type=_duration,
    metavar="DURATION",
    help="Hold its records unless it is pushed this often, such as 36h or 7d.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def push(
    file: Path, scope_name: str, stage: bool, title: str, every: timedelta | None, as_json: bool
) -> None:
    """Add FILE as a source or as its next revision, or confirm that it is unchanged."""
    with installation():
        from reviewhub.actions.inputs import check_text
        from reviewhub.actions.sources import Upload, push_source
        from reviewhub.models import Scope
        from reviewhub.queries.actors import COMMAND
        from reviewhub.text.extract import MAX_SOURCE_BYTES

        check_text(scope_name, field="scope", limit=100)
        scope = Scope.objects.filter(name=scope_name).first()
        if scope is None:
            raise click.ClickException(f"There is no scope named {scope_name!r}.")
        with file.open("rb") as opened:
            upload = Upload(opened.read(MAX_SOURCE_BYTES + 1), file.name)
        title = title or file.name
        pushed = push_source(
            COMMAND, scope_id=scope.id, title=title, upload=upload, stage=stage, every=every
        )
    revision, due = pushed.revision, pushed.revision.source.heartbeat_due_at
    result = {
        "outcome": pushed.outcome,
        "title": title,
        "sourceId": revision.source_id,
        "revisionId": revision.id,
        "revision": revision.number,
        "sha256": revision.sha256,
        "heartbeatDueAt": due.isoformat(timespec="seconds") if due else None,
    }
    click.echo(json.dumps(result) if as_json else _SENTENCES[pushed.outcome].format(**result))


COMMANDS: list[click.Command] = [source]
