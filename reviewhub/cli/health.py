"""Health checks, for a container or a service manager to run beside the process."""

import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException

import click

from reviewhub.cli.installation import installation
from reviewhub.cli.serve import port_option


@click.group()
def health() -> None:
    """Exit 0 if this machine's web process or worker is fit for work."""


@health.command()
@port_option
def web(port: int) -> None:
    """Ask the web process on this machine whether it is ready."""
    try:
        with closing(HTTPConnection("localhost", port, timeout=20)) as server:
            server.request("GET", "/readyz")
            reply = server.getresponse()
            parts = reply.read(500).decode(errors="replace")
    except (OSError, HTTPException):
        raise click.ClickException(f"Nothing answers on port {port}.") from None
    if reply.status != 200:
        raise click.ClickException(parts)
    click.echo(parts)


@health.command()
def worker() -> None:
    """Look for a recent heartbeat of a worker on this machine."""
    with installation():
        from reviewhub.queries.workers import queue_statuses

        host = socket.gethostname()
        served = [
            status.queue
            for status in queue_statuses()
            if any(name.endswith(f"@{host}") for name in status.workers)
        ]
        if not served:
            raise click.ClickException(f"No worker on {host} has been heard from lately.")
        click.echo(f"Serving {', '.join(served)}.")
