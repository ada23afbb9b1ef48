"""Exporting evidence, and verifying it with nothing but the file and the keys."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, TypeVar

import click

from reviewhub.cli.installation import installation
from reviewhub.cli.outputs import new_file
from reviewhub.formats.bundle import InvalidBundle
from reviewhub.formats.canonical import to_object
from reviewhub.formats.dsse import decode_public_key
from reviewhub.formats.passkeys import ReviewerKey
from reviewhub.formats.verifier.checklist import verify_file
from reviewhub.formats.verifier.results import LOCAL, Findings, State, Step, Trust
from reviewhub.text.visible import reveal

Key = TypeVar("Key")
MAX_KEY_FILE_BYTES = 1_000_000
# A longer bundle gets a line for each record; --json always has every link.
MAX_RECORDS_IN_FULL = 20


@click.command()
@click.option("--scope", "scope_name", required=True, metavar="NAME")
@click.option("--record", "record_id", metavar="ID", help="Only this record of the scope.")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
def export(scope_name: str, record_id: str | None, out: Path) -> None:
    """Write the evidence of a scope or record as a bundle (zip)."""
    with installation():
        from reviewhub.cli.scopes import scope_named
        from reviewhub.jobs.export import export_bundle
        from reviewhub.queries.actors import COMMAND

        scope = scope_named(scope_name)
        if record_id is not None and not scope.records.filter(id=record_id).exists():
            raise click.ClickException(f"That scope has no record {record_id!r}.")
        try:
            with new_file(out) as file:
                found = export_bundle(COMMAND, scope_id=scope.id, record_id=record_id, into=file)
        except OSError as error:
            raise click.ClickException(f"Cannot write {out}: {error.strerror}.") from None
    click.echo(f"Wrote {out}. {found.summary}")
    for problem in found.tampered:
        click.echo(_plain(f"Tampered: {problem}"), err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--key",
    "keys",
    multiple=True,
    required=True,
    metavar="KEY",
    help="The installation's public key, or a file of keys. Repeat it after a rotation.",
)
@click.option(
    "--reviewer-key",
    "reviewer_keys",
    multiple=True,
    metavar="KEY",
    help="A reviewer's passkey, or a file of them. Every approval must then be signed by one.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def verify(file: IO[bytes], keys: list[str], reviewer_keys: list[str], as_json: bool) -> None:
    """Check a bundle or an erasure receipt offline. Exits 0 if nothing is tampered."""
    from reviewhub.text.extract import extract_text

    try:
        trust = Trust(
            _read_keys(keys, "ed25519:", decode_public_key),
            _read_keys(reviewer_keys, "passkey:", ReviewerKey.parse),
            extract_text,
        )
        findings = verify_file(file, trust)
    except (InvalidBundle, click.ClickException) as refusal:
        if as_json:
            click.echo(json.dumps({"ok": False, "refused": str(refusal)}))
        raise click.ClickException(_plain(str(refusal))) from None
    if as_json:
        click.echo(json.dumps(_document(findings)))
    else:
        for line in _checklist(findings):
            click.echo(_plain(line))
    if findings.tampered:
        raise SystemExit(1)


def _read_keys(given: Sequence[str], prefix: str, parse: Callable[[str], Key]) -> list[Key]:
    keys: list[Key] = []
    for value in given:
        try:
            words = [value] if value.startswith(prefix) else _words_in(Path(value))
            # An empty file must not pass for "no keys wanted".
            keys += map(parse, words or [""])
        except OSError:
            raise click.ClickException(f"{value!r} is neither a {prefix} key nor a file.") from None
        except ValueError as problem:
            raise click.ClickException(f"Cannot use the key {value!r}. {problem}") from None
    return keys


def _words_in(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig") as file:
        return file.read(MAX_KEY_FILE_BYTES).split()


def _checklist(findings: Findings) -> Iterator[str]:
    if manifest := findings.manifest:
        when = f"{manifest.exported_at:%Y-%m-%d %H:%M} UTC"
        yield f"Bundle of scope {manifest.scope_name} ({manifest.scope_id}), exported {when}"
    for number, step in enumerate(findings.steps, 1):
        yield _line(str(number), step)
    if receipt := findings.receipt:
        when = f"{receipt.finished_at:%Y-%m-%d %H:%M} UTC"
        yield f"   {receipt.erasure_id} in scope {receipt.scope_id}, finished {when}"
        yield from (f"   Erased: {each}" for each in receipt.erased_ids)
        yield from (f"   Gone: {each}" for each in receipt.gone)
        yield from (f"   Out of reach: {each}" for each in receipt.out_of_reach)
    in_full = len(findings.records) <= MAX_RECORDS_IN_FULL
    for number, record in enumerate(findings.records, len(findings.steps) + 1):
        yield f"{number}. Record {record.record_id}: " + ", ".join(
            [record.state.label, *record.notes]
        )
        for revision in record.revisions:
            if in_full:
                yield f"   Revision {revision.revision_id}: {revision.state.label}"
            for place, link in enumerate(revision.links, 1):
                telling = link is revision.gap and revision.state == State.INCOMPLETE
                if in_full or telling:
                    yield "   " + _line(f"{number}.{place}", link)
    yield ""
    if findings.local:
        yield LOCAL
    if findings.records or (manifest and not findings.tampered):
        yield findings.summary
    for problem in findings.tampered:
        yield f"TAMPERED: {problem}"
    if not findings.tampered:
        yield "Nothing is tampered."


def _line(number: str, step: Step) -> str:
    return f"{number}. [{step.result}] {step.name}. {step.sentence}"


def _plain(text: str) -> str:
    """Nothing from a file may move the cursor or begin a line of its own."""
    shown = "".join(f"[{label}]" if label else run for run, label in reveal(text))
    return shown.replace("\n", " ")


def _document(findings: Findings) -> dict[str, Any]:
    return {
        "ok": not findings.tampered,
        "tampered": findings.tampered,
        "manifest": findings.manifest and to_object(findings.manifest),
        "receipt": findings.receipt and to_object(findings.receipt),
        "local": findings.local,
        "counts": findings.counts,
        "steps": [asdict(each) for each in findings.steps],
        "records": [
            {
                "recordId": record.record_id,
                "state": record.state,
                "withdrawn": record.withdrawn,
                "disputed": record.disputed,
                "superseded": record.superseded,
                "fullExercise": record.full_exercise,
                "revisions": [
                    {
                        "revisionId": each.revision_id,
                        "state": each.state,
                        "sha256": each.sha256 or None,
                        "messageErased": each.message_erased,
                        "links": [asdict(link) for link in each.links],
                    }
                    for each in record.revisions
                ],
            }
            for record in findings.records
        ],
    }


COMMANDS: list[click.Command] = [export, verify]
