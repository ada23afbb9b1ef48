import logging
import os
import signal
import socket
import sys
import threading
from contextlib import nullcontext
from importlib import import_module
from ipaddress import ip_address
from typing import Any
from wsgiref.types import WSGIApplication

import click

from reviewhub.cli.installation import installation

logger = logging.getLogger(__name__)


@click.command()
def migrate() -> None:
    """Create or update the database's tables."""
    with installation(migrate=True):
        click.echo("The database is up to date.")


port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    envvar="REVIEWHUB_PORT",
    show_envvar=True,
)


@click.command()
@port_option
@click.option(
    "--host",
    type=ip_address,
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    envvar="REVIEWHUB_HOST",
    show_envvar=True,
)
@click.option("--sample", is_flag=True, help="Add a scope with proposals to try the product on.")
def serve(port: int, host: Any, sample: bool) -> None:
    """Migrate, then serve the pages. Without REDIS_URL it also runs the worker."""
    if not host.is_loopback:
        _require_url_and_keys()
    try:
        family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
        listener = socket.create_server((str(host), port), family=family)
    except OSError as error:
        problem = os.strerror(error.errno or 0)
        raise click.ClickException(f"Port {port}: {problem}. Choose another with --port.") from None
    # "localhost", because browsers refuse passkeys on a bare IP address.
    here = f"http://localhost:{listener.getsockname()[1]}"
    os.environ["REVIEWHUB_URL"] = os.environ.get("REVIEWHUB_URL") or here
    with installation(migrate=True, serving=True):
        _serve(listener, sample=sample)


def _require_url_and_keys() -> None:
    from django.core.exceptions import ImproperlyConfigured

    from reviewhub.environment import data_folder, given_url, has_keys

    try:
        url, data = given_url(), data_folder()
        keyed = has_keys(data)
    except (ImproperlyConfigured, OSError) as error:
        raise click.ClickException(str(error)) from None
    if not url.startswith("https://"):
        raise click.ClickException(
            "Serving beyond this machine needs REVIEWHUB_URL, the https:// address of its proxy."
        )
    # Keys made in passing, as in a container without its volume, would be lost with it.
    if not keyed:
        raise click.ClickException(
            f"Serving beyond this machine needs the installation's keys in {data / 'keys'}. "
            "Copy them from another of its machines, or make the first with `reviewhub migrate`."
        )


def _serve(listener: socket.socket, *, sample: bool) -> None:
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from waitress.server import create_server

    from reviewhub.actions.sample import add_sample
    from reviewhub.cli.foreground import Foreground
    from reviewhub.cli.worker import embedded_worker
    from reviewhub.environment import note_url
    from reviewhub.queries.actors import COMMAND
    from reviewhub.web.proxy import behind

    pages = Foreground(get_wsgi_application())
    app: WSGIApplication = pages
    proxy: dict[str, Any] = {}
    if settings.BEHIND_PROXY:
        app = behind(settings.TRUSTED_PROXIES, app)
        proxy = {"clear_untrusted_proxy_headers": False, "url_scheme": "https"}
    server = create_server(
        app,
        sockets=[listener],
        threads=8,
        ident="ReviewHub",
        max_request_body_size=settings.MAX_REQUEST_BYTES,
        **proxy,
    )
    # Commands run later need the address to print links with.
    note_url(settings.DATA_DIR, settings.PUBLIC_URL)
    # Either signal lets the worker finish what it has begun, and is no failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with nullcontext() if settings.REDIS_URL else embedded_worker(pages.give_way):
        if sample:
            add_sample(COMMAND)
        _announce()
        # The SDK takes seconds to import: after the first page, but before the first approval.
        warm_up = threading.Timer(1, import_module, ["reviewhub.provider.client"])
        warm_up.start()
        try:
            server.run()
        finally:
            warm_up.cancel()


def _announce() -> None:
    from django.conf import settings

    from reviewhub.actions.accounts import issue_sign_in_link
    from reviewhub.models import Person
    from reviewhub.queries.actors import COMMAND

    place = f"ReviewHub is at {settings.PUBLIC_URL}, with its data in {settings.DATA_DIR}"
    is_new = not Person.objects.exists()
    # What a production server prints is collected and kept, so it never holds a link.
    if settings.BEHIND_PROXY:
        logger.info(place)
        if is_new:
            logger.warning("There is no account yet. `reviewhub login-link` prints a link.")
    else:
        click.echo(place)
        if is_new:
            link = issue_sign_in_link(COMMAND)
            click.echo(f"Create your account with this one-time link:\n{link}")
