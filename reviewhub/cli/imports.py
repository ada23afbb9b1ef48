import json
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

import click

from reviewhub.cli.installation import installation
from reviewhub.cli.outputs import new_file

if TYPE_CHECKING:
    from reviewhub.jobs.importing import Importer
    from reviewhub.queries.imports import Outcome
    from reviewhub.text.importers.dates import DateOrder


class _Report:
    """Kept in nameless files: memory stays flat, and a late refusal cannot break the JSON."""

    def __init__(self, proposals: IO[str], problems: IO[str], *, as_json: bool) -> None:
        self.proposals, self.problems, self.as_json = proposals, problems, as_json
        self.counts: Counter[str] = Counter()
        self._begun: set[IO[str]] = set()

    def add(self, outcomes: "Sequence[Outcome]") -> None:
        from reviewhub.formats.times import format_time
        from reviewhub.queries.imports import NEW, Problem

        self.counts.update(each.result.name for each in outcomes)
        for each in outcomes:
            if isinstance(each, Problem):
                self.problem(each.row.line, each.row.problem)
            elif self.as_json and each.result in NEW:
                row, given = each.row, each.row.valid_from
                fields = {"claim": row.claim, "kind": row.kind, "quote": each.proposal.quote}
                self._item(self.proposals, **fields, validFrom=given and format_time(given))

    def problem(self, line: int | None, message: str) -> None:
        if self.as_json:
            self._item(self.problems, line=line, message=message)
        elif line:
            self.problems.write(f"Line {line}: {message}\n")

    def _item(self, stream: IO[str], **fields: Any) -> None:
        stream.write((", " if stream in self._begun else "") + json.dumps(fields))
        self._begun.add(stream)

    def print(self) -> None:
        parts: list[str | IO[str]] = [self.problems]
        if self.as_json:
            parts = ['{"proposals": [', self.proposals, '], "problems": [', self.problems, "]}\n"]
        for part in parts:
            if isinstance(part, str):
                sys.stdout.write(part)
            else:
                part.seek(0)
                shutil.copyfileobj(part, sys.stdout)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--scope", "scope_name", required=True, metavar="NAME", help="The scope's name.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2026.")
@click.option("--person", default="", help="Whose rows to read, in a file of several people.")
@click.option(
    "--bad-rows",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the bad rows to this new CSV file, to fix and import again.",
)
def import_(
    file: Path,
    scope_name: str,
    dry_run: bool,
    as_json: bool,
    date_order: "DateOrder | None",
    person: str,
    bad_rows: Path | None,
) -> None:
    """Propose the claims in FILE: a table, JSON, a rule file or another tool's export."""
    with (
        TemporaryFile("w+", encoding="utf-8") as proposals,
        TemporaryFile("w+", encoding="utf-8") as problems,
    ):
        report = _Report(proposals, problems, as_json=as_json)
        try:
            with _importer(file, scope_name, date_order or "", person) as importer:
                _work(importer, report, bad_rows, dry_run=dry_run)
        except click.ClickException as refusal:
            report.problem(None, refusal.message)
            raise
        finally:
            report.print()
    _summarise(importer, report, dry_run=dry_run)


@contextmanager
def _importer(file: Path, name: str, order: "DateOrder", person: str) -> "Iterator[Importer]":
    with installation():
        from reviewhub.cli.scopes import scope_named
        from reviewhub.jobs.importing import Importer
        from reviewhub.queries.actors import COMMAND
        from reviewhub.text.importers.read import ChoosePerson, UnreadableImport

        scope = scope_named(name)
        if not file.is_file():
            raise click.ClickException("FILE is read twice, so it cannot be a pipe. Save it first.")
        try:
            yield Importer(COMMAND, scope.id, file, file.name, date_order=order, person=person)
        except ChoosePerson as mixed:
            raise click.ClickException(f"{mixed} Give the name with --person.") from None
        except (UnreadableImport, OSError) as problem:
            raise click.ClickException(str(problem)) from None


def _work(importer: "Importer", report: _Report, bad_rows: Path | None, *, dry_run: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from reviewhub.queries.imports import Problem, Result
    from reviewhub.text.importers.bad_rows import BAD_ROWS_HEADER, bad_row_line

    with ExitStack() as stack:
        download = None
        if bad_rows:
            download = stack.enter_context(new_file(bad_rows))
            download.write(BAD_ROWS_HEADER.encode())
        bar = Progress(console=Console(stderr=True), transient=True)
        if sys.stderr.isatty():
            stack.enter_context(bar)
        task = bar.add_task("Checking" if dry_run else "Importing", total=importer.reading.total)
        for outcomes in importer.preview() if dry_run else importer.run():
            report.add(outcomes)
            bar.advance(task, len(outcomes))
            if download:
                bad = [x.row for x in outcomes if isinstance(x, Problem) and x.result == Result.BAD]
                download.writelines(bad_row_line(row).encode() for row in bad)


def _summarise(importer: "Importer", report: _Report, *, dry_run: bool) -> None:
    from reviewhub.queries.imports import labelled

    lines = [*importer.notes, *(f"{n:>7,}  {label}" for label, n in labelled(report.counts))]
    if dry_run:
        lines.append("This was a dry run: nothing has changed.")
    click.echo("\n".join(lines), err=report.as_json)


COMMANDS: list[click.Command] = [import_]
