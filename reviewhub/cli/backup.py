"""`backup-key`, `backup`, `restore` and `appoint-admin`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from reviewhub.cli.installation import installation, started

if TYPE_CHECKING:
    from pyrage.x25519 import Identity, Recipient

    from reviewhub.models.restores import Restore

_IDS_NAMED = 10


@click.command()
def backup_key() -> None:
    """Print a new pair of keys for backups. Nothing is saved."""
    from reviewhub.storage.encryption import new_key_pair

    secret, public = new_key_pair()
    click.echo(
        "# Keep this away from the server, as in a password manager. No restore works without it.\n"
        f"REVIEWHUB_BACKUP_SECRET_KEY={secret}\n"
        "# Set this where `reviewhub backup` runs. It cannot read a backup.\n"
        f"REVIEWHUB_BACKUP_PUBLIC_KEY={public}"
    )


def _variable(name: str) -> str:
    from reviewhub.environment import env

    try:
        return str(env.str(name, "")).strip()
    except (OSError, UnicodeError):
        raise click.ClickException(f"The file in {name}_FILE cannot be read as text.") from None


def _public_keys() -> "list[Recipient]":
    """No key is made in passing: one that only this machine had would be lost with it."""
    from reviewhub.storage.encryption import BadKey, public_keys_in

    if not (text := _variable("REVIEWHUB_BACKUP_PUBLIC_KEY")):
        raise click.ClickException(
            "A backup is encrypted. Set REVIEWHUB_BACKUP_PUBLIC_KEY, which `reviewhub backup-key` "
            "makes."
        )
    try:
        return public_keys_in(text)
    except BadKey as problem:
        raise click.ClickException(f"Check REVIEWHUB_BACKUP_PUBLIC_KEY. {problem}") from None


def _secret_keys() -> "list[Identity]":
    from reviewhub.storage.encryption import BadKey, secret_keys_in

    text = _variable("REVIEWHUB_BACKUP_SECRET_KEY")
    if not text and sys.stdin.isatty():
        text = click.prompt("The backup's secret key", hide_input=True, err=True)
    try:
        return secret_keys_in(text)
    except BadKey as problem:
        raise click.ClickException(
            f"Give the backup's key in REVIEWHUB_BACKUP_SECRET_KEY, or at a terminal. {problem}"
        ) from None


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the database, files and keys to FILE. The server may keep running.

    FILE is encrypted to REVIEWHUB_BACKUP_PUBLIC_KEY, which `backup-key` makes.
    """
    if os.path.lexists(file):
        raise click.ClickException(f"{file} exists, and a backup replaces nothing.")
    from reviewhub.environment import data_folder, has_keys

    if not has_keys(data_folder()):
        raise click.ClickException(f"{data_folder()} holds no keys. Check REVIEWHUB_DATA.")
    to = _public_keys()
    with installation():
        from reviewhub.jobs.backup import make_backup
        from reviewhub.queries.actors import COMMAND
        from reviewhub.queries.restores import removal_log_place

        try:
            saved = make_backup(COMMAND, file, to)
        except OSError as error:
            raise click.ClickException(f"{file} was not written: {error.strerror}.") from None
        click.echo(
            f"Saved {file}: {file.stat().st_size:,} bytes. Journal entries: {saved.entries:,}, "
            f"files: {saved.files:,}.\n"
            f"A restore needs the secret key of {' or '.join(map(str, to))}, "
            f"and the removal log in {removal_log_place()}, as it is by then."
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
    """Restore FILE into an empty installation. Stop the old one first.

    Asks for the backup's secret key, unless it is in REVIEWHUB_BACKUP_SECRET_KEY.
    """
    keys = _secret_keys()
    os.environ["REVIEWHUB_RESTORING"] = "1"
    with started():
        from django.conf import settings

        from reviewhub.cli.locks import only_migration, only_server
        from reviewhub.formats.backup import InvalidBackup
        from reviewhub.jobs.restore import carry_out, plan_restore
        from reviewhub.queries.actors import COMMAND
        from reviewhub.storage.backup_file import reading
        from reviewhub.storage.durable import make_private_folder

        # The disk that is to hold the text anyway. A refusal must not have made the data folder.
        folder = next(x for x in (settings.DATA_DIR, *settings.DATA_DIR.parents) if x.is_dir())
        try:
            with reading(file, keys, folder=folder) as opened:
                plan = plan_restore(opened, log_copies=log_copies, without_log=without_log)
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


COMMANDS: list[click.Command] = [backup_key, backup, restore, appoint_admin]
