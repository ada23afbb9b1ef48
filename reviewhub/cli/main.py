"""Commands exit 0 on success and 1 on a refusal."""

import click

from reviewhub.cli import audit, backup, bundles, imports, sources, tokens
from reviewhub.cli.accounts import account, login_link
from reviewhub.cli.doctor import doctor
from reviewhub.cli.health import health
from reviewhub.cli.places import replace_store
from reviewhub.cli.records import validate
from reviewhub.cli.serve import migrate, serve
from reviewhub.cli.worker import worker

# Click would exit 2, but to a script a wrong argument is a refusal like any other.
click.UsageError.exit_code = 1


@click.group(
    commands=[
        serve,
        migrate,
        login_link,
        validate,
        worker,
        health,
        doctor,
        account,
        *backup.COMMANDS,
        replace_store,
        *sources.COMMANDS,
        *audit.COMMANDS,
        *bundles.COMMANDS,
        *imports.COMMANDS,
        *tokens.COMMANDS,
    ]
)
@click.version_option(package_name="reviewhub")
def main() -> None:
    """ReviewHub: code review for agent memory."""
