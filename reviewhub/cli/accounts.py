import click

from reviewhub.cli.installation import installation


@click.command()
@click.argument("email", default="")
def login_link(email: str) -> None:
    """Print a one-time sign-in link for EMAIL, or for the first admin."""
    with installation():
        from reviewhub.actions.accounts import issue_sign_in_link
        from reviewhub.queries.actors import COMMAND

        click.echo(issue_sign_in_link(COMMAND, email=email))
