"""Marks the places of the files and of the removal log as this installation's own."""

from reviewhub.actions.change import site_change
from reviewhub.queries.actors import Command
from reviewhub.queries.installation import PURPOSES, keys, own_place
from reviewhub.queries.refusals import Refusal


def mark_places() -> None:
    """Only as an installation begins. Later, an empty place may be a volume that is not mounted."""
    for purpose in PURPOSES:
        own_place(purpose).mark()


def replace_lost_store(actor: Command, purpose: str) -> None:
    place = own_place(purpose)
    if place.is_marked():
        raise Refusal(f"The store of {purpose} is in its place. Nothing was changed.")
    # Journaled first: a store must never begin afresh without a trace.
    with site_change(actor) as change:
        change.log("installation.store_replaced", keys().current.id, purpose=purpose)
    place.mark()
