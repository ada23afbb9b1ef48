"""The one place where an SDK client is built."""

import logging
import os
from functools import cached_property
from wsgiref.types import WSGIApplication

import anthropic
import httpx2

from reviewhub.provider.agents import Agents
from reviewhub.provider.deadline import check_again_at_the_socket
from reviewhub.provider.dreams import Dreams
from reviewhub.provider.environments import Environments
from reviewhub.provider.errors import Refused
from reviewhub.provider.memories import Memories
from reviewhub.provider.meter import Meter, Metered
from reviewhub.provider.sessions import Sessions
from reviewhub.provider.stores import Stores
from reviewhub.provider.versions import Versions

logger = logging.getLogger(__name__)


class Provider:
    """One workspace of the provider. Holds no state of its own, so threads may share it."""

    def __init__(self, sdk: anthropic.Anthropic) -> None:
        self.stores = Stores(sdk)
        self.memories = Memories(sdk)
        self.versions = Versions(sdk)
        self._sdk = sdk

    # These load their part of the SDK, which storing records does not need.
    @cached_property
    def agents(self) -> Agents:
        return Agents(self._sdk)

    @cached_property
    def environments(self) -> Environments:
        return Environments(self._sdk)

    @cached_property
    def sessions(self) -> Sessions:
        return Sessions(self._sdk)

    @cached_property
    def dreams(self) -> Dreams:
        return Dreams(self._sdk)


class _InProcess(httpx2.WSGITransport):
    """Answers 500 when the application crashes, as a web server would."""

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = super().handle_request(request)
            response.read()
        except Exception as error:
            logger.error("The in-process provider raised %s", type(error).__name__)
            return httpx2.Response(500, json={"type": "error", "error": {"type": "api_error"}})
        return response


def connect(
    *,
    api_key: str,
    base_url: str,
    workspace_id: str = "",
    wsgi_app: WSGIApplication | None = None,
    timeout: float = 20,
    proxy: str = "",
    meter: Meter | None = None,
) -> Provider:
    """`timeout` bounds each socket operation. With `wsgi_app`, no socket is opened."""
    if not api_key.strip() or not base_url:
        raise Refused("The provider needs both an API key and a URL")
    if not all(
        value.isascii() and value.isprintable() for value in (api_key.strip(), workspace_id)
    ):
        raise Refused("The API key and the workspace ID must be printable ASCII")
    if os.environ.get("ANTHROPIC_CUSTOM_HEADERS"):
        raise Refused("Unset ANTHROPIC_CUSTOM_HEADERS, which would alter every provider request")
    # At DEBUG the SDK logs request bodies, which hold the text of records.
    logging.getLogger("anthropic").setLevel(logging.WARNING)
    if wsgi_app is None:
        http_client = anthropic.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=False,
            proxy=proxy or None,
            event_hooks={"request": [check_again_at_the_socket]},
        )
    else:
        http_client = anthropic.DefaultHttpxClient(
            follow_redirects=False, trust_env=False, transport=_InProcess(wsgi_app)
        )
    return Provider(
        anthropic.Anthropic(
            api_key=api_key,
            base_url=base_url,
            max_retries=0,
            timeout=timeout,
            default_headers={"anthropic-workspace-id": workspace_id} if workspace_id else None,
            http_client=http_client,
            open_telemetry=False,
            middleware=[Metered(meter)] if meter else [],
        )
    )
