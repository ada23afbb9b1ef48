"""Commands exit 0 on success and 1 on a refusal."""

import click

from reviewhub.cli.accounts import login_link
from reviewhub.cli.records import validate
from reviewhub.cli.serve import migrate, serve


@click.group(commands=[serve, migrate, login_link, validate])
@click.version_option(package_name="reviewhub")
def main() -> None:
    """ReviewHub: code review for agent memory."""
