"""Ties a database to the keys that it was started with."""

import click
from django.conf import settings

from reviewhub.actions.change import site_change
from reviewhub.models import Entry
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.installation import keys

STARTED = "installation.started"


def require_own_keys(*, adopt: bool) -> None:
    """With `adopt`, a journal that names no keys yet is given these."""
    # From the master secret, so that it outlasts a rotation of the signing key.
    own_id = f"key_{keys().secret('installation id').hex()[:24]}"
    named = Entry.objects.filter(action=STARTED).order_by("index").values_list("subject_id")
    if adopt and not named.exists():
        with site_change(COMMAND) as change:
            change.log(STARTED, own_id)
    if named.first() not in (None, (own_id,)):
        raise click.ClickException(
            f"This database's journal was started with other keys than those in "
            f"{settings.KEYS_DIR}. Set REVIEWHUB_DATA to its own data folder, or restore "
            "the keys from a backup: a new key cannot verify earlier approvals."
        )
