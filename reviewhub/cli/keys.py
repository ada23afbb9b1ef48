"""The command line's side of the installation's keys."""

import time

import click
from django.conf import settings

from reviewhub.actions.keys import (
    adopt_keys,
    ask_to_rotate,
    give_up_rotation,
    journal_interrupted_rotation,
    journaled_keys_id,
    own_keys_id,
    rotate_key,
)
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.people import usable_links


def require_own_keys(*, adopt: bool) -> None:
    """With `adopt`, a journal that names no keys yet is given these."""
    if adopt:
        adopt_keys(COMMAND)
    if journaled_keys_id() not in (None, own_keys_id()):
        raise click.ClickException(
            f"This database's journal was started with other keys than those in "
            f"{settings.KEYS_DIR}. Set REVIEWHUB_DATA to its own data folder, or restore "
            "the keys from a backup: a new key cannot verify earlier approvals."
        )
    journal_interrupted_rotation(COMMAND)


def rotate_once_allowed() -> None:
    """In a browser, because a passkey or single sign-on cannot answer in a terminal."""
    link, address = ask_to_rotate(COMMAND)
    click.echo(f"Waiting for an admin to allow it, within 15 minutes, at\n{address}", err=True)
    try:
        while usable_links().filter(id=link.id).exists():
            time.sleep(0.25)
    finally:
        give_up_rotation(COMMAND, link)
    rotate_key(COMMAND, link)
