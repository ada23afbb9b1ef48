"""`replace-store`."""

import click

from reviewhub.cli.installation import installation

_AFTERWARDS = {
    "files": "Erasures will no longer reach the old one, and originals of sources stay missing.",
    "removals": "Older backups lose the log that they need, so take a new backup at once.",
}


@click.command()
@click.argument("purpose", type=click.Choice(list(_AFTERWARDS)))
@click.option("--yes", is_flag=True, help="Do not ask.")
def replace_store(purpose: str, yes: bool) -> None:
    """Begin an empty store of files, or an empty removal log, when the old one is lost."""
    with installation():
        from reviewhub.actions.places import replace_lost_store
        from reviewhub.queries.actors import COMMAND
        from reviewhub.queries.installation import address_of

        click.echo(f"The store of {purpose} is to be in {address_of(purpose)}.")
        click.echo(_AFTERWARDS[purpose])
        if not yes:
            click.confirm("Is the old one destroyed, and not just unmounted?", abort=True)
        replace_lost_store(COMMAND, purpose)
        click.echo("It is in use now.")
