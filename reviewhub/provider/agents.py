"""Agents, as raw JSON for the isolation check to judge."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from anthropic import Anthropic
from anthropic.resources import beta

from reviewhub.provider.file_tools import FILE_TOOLS, TOOLSET
from reviewhub.provider.replies import identified, required
from reviewhub.provider.shapes import Json
from reviewhub.provider.wire import PAGE_SIZE, given, pages, read, write


class Agents:
    def __init__(self, sdk: Anthropic) -> None:
        self._api = beta.Agents(sdk).with_raw_response

    def create_sealed(self, name: str, model: str, system: str, metadata: dict[str, str]) -> Json:
        return self._create(name, model, system, metadata, [])

    def create_with_file_tools(
        self, name: str, model: str, system: str, metadata: dict[str, str]
    ) -> Json:
        toolset = {
            "type": TOOLSET,
            "default_config": {"enabled": False},
            "configs": [{"name": tool, "enabled": True} for tool in FILE_TOOLS],
        }
        return self._create(name, model, system, metadata, [toolset])

    def _create(
        self, name: str, model: str, system: str, metadata: dict[str, str], tools: Sequence[Any]
    ) -> Json:
        return write(
            lambda: self._api.create(
                name=name,
                model=model,
                system=system,
                metadata=metadata,
                tools=tools,
                mcp_servers=[],
                skills=[],
                execution_identity={"type": "service_account"},
            ),
            _agent,
        )

    def list(self) -> Iterator[Json]:
        return pages(partial(self._api.list, limit=PAGE_SIZE), _agent)

    def retrieve(self, agent_id: str, version: int | None = None) -> Json:
        return read(lambda: self._api.retrieve(agent_id, version=given(version)), _agent)

    def archive(self, agent_id: str) -> Json:
        """An agent cannot be deleted."""
        return write(lambda: self._api.archive(agent_id), _agent)


def _agent(reply: Any) -> Json:
    agent = identified(reply, "agent")
    required(agent, "name", str)
    required(agent, "version", int)
    required(agent, "metadata", dict)
    required(required(agent, "model", dict), "id", str)
    return agent
