import json
import os
import re
from base64 import b64encode
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from reviewhub.cli.installation import installation
from reviewhub.cli.remote import Remote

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
    """Add FILE as a source or as its next revision, or confirm that it is unchanged.

    With REVIEWHUB_TOKEN set, it goes through the API at REVIEWHUB_URL.
    """
    from reviewhub.formats.digests import sha256_hex
    from reviewhub.text.extract import MAX_SOURCE_BYTES

    with file.open("rb") as opened:
        data = opened.read(MAX_SOURCE_BYTES + 1)
    title = title or file.name
    # Set but empty counts too: a CI job that lacks its secret must not make a data folder.
    if "REVIEWHUB_TOKEN" not in os.environ:
        result = _push_here(scope_name, title, file.name, data, stage, every)
    elif every is not None:
        raise click.ClickException("No token can set a heartbeat. Set it on the source's page.")
    else:
        remote = Remote()
        body = {"title": title, "fileName": file.name, "base64": b64encode(data).decode()}
        path = f"/scopes/{remote.scope_id(scope_name)}/sources"
        result = remote.call("POST", path, json=body | {"stage": stage})
    result |= {"title": title, "sha256": sha256_hex(data)}
    click.echo(json.dumps(result) if as_json else _SENTENCES[result["outcome"]].format(**result))


def _push_here(
    scope_name: str, title: str, name: str, data: bytes, stage: bool, every: timedelta | None
) -> dict[str, Any]:
    with installation():
        from reviewhub.actions.sources import Upload, push_source
        from reviewhub.cli.scopes import scope_named
        from reviewhub.queries.actors import COMMAND

        scope, upload = scope_named(scope_name), Upload(data, name)
        pushed = push_source(
            COMMAND, scope_id=scope.id, title=title, upload=upload, stage=stage, every=every
        )
    revision, due = pushed.revision, pushed.revision.source.heartbeat_due_at
    return {
        "outcome": pushed.outcome,
        "sourceId": revision.source_id,
        "revisionId": revision.id,
        "revision": revision.number,
        "heartbeatDueAt": due.isoformat(timespec="seconds") if due else None,
    }


COMMANDS: list[click.Command] = [source]
