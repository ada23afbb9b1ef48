"""`backup`, `restore` and `appoint-admin`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from reviewhub.cli.installation import installation, started

if TYPE_CHECKING:
    from reviewhub.models.restores import Restore

_IDS_NAMED = 10


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the database, files and keys to FILE. The server may keep running."""
    if os.path.lexists(file):
        raise click.ClickException(f"{file} exists, and a backup replaces nothing.")
    from reviewhub.environment import data_folder, has_keys

    if not has_keys(data_folder()):
        raise click.ClickException(f"{data_folder()} holds no keys. Check REVIEWHUB_DATA.")
    with installation():
        from reviewhub.jobs.backup import make_backup
        from reviewhub.queries.actors import COMMAND
        from reviewhub.queries.restores import removal_log_place

        try:
            saved = make_backup(COMMAND, file)
        except OSError as error:
            raise click.ClickException(f"{file} was not written: {error.strerror}.") from None
        click.echo(
            f"Saved {file}: {file.stat().st_size:,} bytes. Journal entries: {saved.entries:,}, "
            f"files: {saved.files:,}. It holds the signing key and all text, so keep it private.\n"
            f"A restore also needs the removal log in {removal_log_place()}, as it is by then."
        )
    if lacking := saved.without_file:
        raise click.ClickException(
            f"The backup is usable, but lacks files that are missing or damaged: {len(lacking):,}. "
            f"They belong to {', '.join(lacking[:_IDS_NAMED])}."
        )


def _place(_context: click.Context, _option: click.Parameter, values: list[str]) -> list[str]:
    return [each if each.startswith("s3://") else str(Path(each).resolve()) for each in values]


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--removal-log",
    "log_copies",
    multiple=True,
    callback=_place,
    metavar="PLACE",
    help="The old installation's removal log, if it is not where this one keeps its own.",
)
@click.option(
    "--without-removal-log",
    "without_log",
    is_flag=True,
    help="Go on although the log is lost or has gaps. Erased text may come back.",
)
def restore(file: BinaryIO, log_copies: list[str], without_log: bool) -> None:
    """Restore FILE into an empty installation. Stop the old one first."""
    os.environ["REVIEWHUB_RESTORING"] = "1"
    with started():
        from django.conf import settings

        from reviewhub.cli.locks import only_migration, only_server
        from reviewhub.formats.backup import InvalidBackup
        from reviewhub.jobs.restore import carry_out, plan_restore
        from reviewhub.queries.actors import COMMAND
        from reviewhub.storage.backup_file import Backup
        from reviewhub.storage.durable import make_private_folder

        try:
            plan = plan_restore(Backup(file), log_copies=log_copies, without_log=without_log)
            make_private_folder(settings.DATA_DIR)
            with only_server(), only_migration():
                restored = carry_out(COMMAND, plan)
        except (InvalidBackup, OSError) as problem:
            raise click.ClickException(str(problem)) from None
        _report(restored)


def _report(restored: "Restore") -> None:
    from reviewhub.formats.times import format_time
    from reviewhub.models import Person
    from reviewhub.queries.restores import frozen_scopes

    click.echo(
        f"Restored the backup of {format_time(restored.backup_at)}. Later changes repeated: "
        f"{restored.replayed.filter(outcome='repeated').count():,}. Every sign-in, link and token "
        f"has ended.\nScopes frozen until an owner reopens them: {frozen_scopes().count():,}."
    )
    if not restored.log_complete:
        click.echo("The removal log was not complete. Each owner is told so before reopening.")
    for actions, advice in (
        (("account.password_changed", "account.identity_unlinked"), "needs `reviewhub login-link`"),
        (("account.factor_removed",), "has lost a second factor, and should set one up again"),
        (("account.factor_reset",), "has no recovery codes, and should make new ones"),
    ):
        ids = restored.replayed.filter(action__in=actions).values("subject_id")
        for person in Person.objects.filter(id__in=ids, is_active=True).order_by("email"):
            click.echo(f"{person.email} {advice}.")
    if restored.replayed.filter(action="key.rotated").exists():
        click.echo("The signing key was rotated again. Publish what `reviewhub key` prints.")
    if Person.objects.exists() and not Person.objects.filter(is_admin=True, is_active=True):
        click.echo("No site admin is left. Name one with `reviewhub appoint-admin EMAIL`.")
    click.echo("Run `reviewhub audit`, then start the server, whose workers finish the erasures.")


@click.command()
@click.argument("email")
def appoint_admin(email: str) -> None:
    """Make an account a site admin, if a restore has left none."""
    with installation():
        from reviewhub.actions import restores
        from reviewhub.queries.actors import COMMAND

        restores.appoint_admin(COMMAND, email=email)
        click.echo(f"{email} is a site admin.")


COMMANDS: list[click.Command] = [backup, restore, appoint_admin]
