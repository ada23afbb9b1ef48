import json
from importlib.util import find_spec

import click

from reviewhub.cli.installation import installation
from reviewhub.cli.remote import Remote


@click.group()
def token() -> None:
    """Make tokens for the JSON API and the MCP server."""


@token.command()
@click.option("--scope", "scope_names", required=True, multiple=True, metavar="NAME")
@click.option("--name", default="Agent", show_default=True, help="What reviewers see it as.")
@click.option("--push", is_flag=True, help="Also push sources. For CI, not for an agent.")
@click.option("--pull-as", default="", metavar="CONSUMER", help="Also fetch reviewed records.")
@click.option("--days", type=int, default=90, show_default=True, help="Days until it expires.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def create(
    scope_names: tuple[str, ...], name: str, push: bool, pull_as: str, days: int, as_json: bool
) -> None:
    """Print a new token, once. It can propose and read status. Repeat --scope for several."""
    with installation():
        from reviewhub.actions.tokens import DEFAULT_RIGHTS, make_token
        from reviewhub.cli.scopes import scope_named
        from reviewhub.models.tokens import TokenRight
        from reviewhub.queries.actors import COMMAND

        ids = [scope_named(each).id for each in scope_names]
        optional = {TokenRight.PUSH: push, TokenRight.PULL: pull_as}
        rights = [*DEFAULT_RIGHTS, *(right for right, asked in optional.items() if asked)]
        made = make_token(
            COMMAND,
            scope_id=ids[0],
            also=ids,
            name=name,
            rights=rights,
            days=days,
            consumer=pull_as,
        )
    result = {
        "token": made.secret,
        "id": made.token.id,
        "scopeIds": ids,
        "rights": made.token.rights,
        "expiresAt": made.token.expires_at.isoformat(timespec="seconds"),
    }
    click.echo(json.dumps(result) if as_json else made.secret)


@click.command()
def mcp() -> None:
    """Serve MCP on stdio, for the server at REVIEWHUB_URL with the token REVIEWHUB_TOKEN."""
    if find_spec("mcp") is None:
        raise click.ClickException(
            "The MCP server needs an extra. In a clone: pip install '.[mcp]'"
        )
    remote = Remote()
    from reviewhub.cli.mcp_server import server_for

    server_for(remote).run("stdio")


COMMANDS: list[click.Command] = [token, mcp]
