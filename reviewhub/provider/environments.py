"""Environments, as raw JSON for the isolation check to judge."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from anthropic import Anthropic
from anthropic.resources import beta

from reviewhub.provider.replies import identified, required
from reviewhub.provider.shapes import Json
from reviewhub.provider.wire import PAGE_SIZE, pages, read, write


class Environments:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.Environments(sdk).with_raw_response

    def create_sealed(self, name: str, metadata: dict[str, str]) -> Json:
        return write(
            lambda: self._api.create(
                name=name,
                metadata=metadata,
                config={
                    "type": "cloud",
                    "networking": {
                        "type": "limited",
                        "allowed_hosts": [],
                        "allow_mcp_servers": False,
                        "allow_package_managers": False,
                    },
                },
            ),
            _environment,
        )

    def list(self) -> Iterator[Json]:
        return pages(partial(self._api.list, limit=PAGE_SIZE), _environment)

    def retrieve(self, environment_id: str) -> Json:
        return read(lambda: self._api.retrieve(environment_id), _environment)

    def delete(self, environment_id: str) -> None:
        # This reply's `id` is deprecated.
        write(
            lambda: self._api.delete(environment_id),
            partial(required, key="environment_id", kind=str),
        )


def _environment(reply: Any) -> Json:
    environment = identified(reply, "environment")
    required(environment, "name", str)
    required(environment, "metadata", dict)
    return environment
