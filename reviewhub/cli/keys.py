"""Ties a database to the keys that it was started with."""

import click
from django.conf import settings

from reviewhub.actions.keys import adopt_keys, journaled_keys_id, own_keys_id
from reviewhub.queries.actors import COMMAND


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
