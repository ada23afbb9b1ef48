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


@click.group()
def account() -> None:
    """Confirm or recover a person's account."""


@account.command()
@click.argument("email")
def confirm(email: str) -> None:
    """State that the person at EMAIL holds that account, and not whoever invited them."""
    with installation():
        from reviewhub.actions.confirmations import confirm_account
        from reviewhub.actions.recovery import account_at
        from reviewhub.queries.actors import COMMAND

        confirm_account(COMMAND, person_id=account_at(email).id)
        click.echo(f"{email} is confirmed.")


@account.command()
@click.argument("email")
@click.confirmation_option(
    prompt="End its password, second factors, single sign-on, sessions, tokens and links?"
)
def reset(email: str) -> None:
    """End every way into the account at EMAIL, and print a new sign-in link."""
    with installation():
        from reviewhub.actions.recovery import reset_account
        from reviewhub.queries.actors import COMMAND

        click.echo(reset_account(COMMAND, email=email))
