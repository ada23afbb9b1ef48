"""Takes the client's address from `X-Forwarded-For`, but only on a proxy's connection."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress.proxy_headers import proxy_headers_middleware


def behind(proxies: Sequence[IPv4Network | IPv6Network], app: WSGIApplication) -> WSGIApplication:
    """Waitress's own setting takes one address, or everyone."""
    believing = proxy_headers_middleware(app, "*", trusted_proxy_headers={"x-forwarded-for"})
    ignoring = proxy_headers_middleware(app)

    def choose(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        peer = ip_address(environ["REMOTE_ADDR"])
        chosen: WSGIApplication = believing if any(peer in each for each in proxies) else ignoring
        return chosen(environ, start_response)

    return choose
