import os
import signal
import socket
import sys
import threading
from contextlib import nullcontext
from importlib import import_module
from ipaddress import ip_address
from typing import Any

import click

from reviewhub.cli.installation import installation


@click.command()
def migrate() -> None:
    """Create or update the database's tables."""
    with installation(migrate=True):
        click.echo("The database is up to date.")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--host", type=ip_address, default="127.0.0.1", show_default=True, metavar="ADDRESS")
@click.option("--sample", is_flag=True, help="Add a scope with proposals to try the product on.")
def serve(port: int, host: Any, sample: bool) -> None:
    """Migrate, then serve the pages. Without REDIS_URL it also runs the worker."""
    if not host.is_loopback and not os.environ.get("REVIEWHUB_URL", "").startswith("https://"):
        raise click.ClickException(
            "Serving beyond this machine needs REVIEWHUB_URL, the https:// address of its proxy."
        )
    try:
        family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
        listener = socket.create_server((str(host), port), family=family)
    except OSError as error:
        problem = os.strerror(error.errno or 0)
        raise click.ClickException(f"Port {port}: {problem}. Choose another with --port.") from None
    # "localhost", because browsers refuse passkeys on a bare IP address.
    os.environ.setdefault("REVIEWHUB_URL", f"http://localhost:{listener.getsockname()[1]}")
    with installation(migrate=True, serving=True):
        _serve(listener, sample=sample)


def _serve(listener: socket.socket, *, sample: bool) -> None:
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from waitress.server import create_server

    from reviewhub.actions.accounts import issue_sign_in_link
    from reviewhub.actions.sample import add_sample
    from reviewhub.cli.worker import embedded_worker
    from reviewhub.models import Person
    from reviewhub.queries.actors import COMMAND

    proxy: dict[str, Any] = {}
    if settings.BEHIND_PROXY:
        proxy = {
            "trusted_proxy": "*",
            "trusted_proxy_headers": "x-forwarded-for",
            "url_scheme": "https",
        }
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=8,
        ident="ReviewHub",
        max_request_body_size=settings.MAX_REQUEST_BYTES,
        **proxy,
    )
    # Commands run later need the address to print links with.
    settings.URL_FILE.write_text(settings.PUBLIC_URL)
    # Either signal lets the worker finish what it has begun, and is no failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with nullcontext() if settings.REDIS_URL else embedded_worker():
        if sample:
            add_sample(COMMAND)
        click.echo(f"ReviewHub is at {settings.PUBLIC_URL}, with its data in {settings.DATA_DIR}")
        if not Person.objects.exists():
            click.echo(
                f"Create your account with this one-time link:\n{issue_sign_in_link(COMMAND)}"
            )
        # The SDK takes seconds to import: after the first page, but before the first approval.
        warm_up = threading.Timer(1, import_module, ["reviewhub.provider.client"])
        warm_up.start()
        try:
            server.run()
        finally:
            warm_up.cancel()
