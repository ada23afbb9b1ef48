"""Ways to break the product inside a launched process, which the checker must then notice."""

from functools import partialmethod
from typing import Any
from unittest.mock import patch

import anthropic

from chaos.plan import Sabotage
from reviewhub.actions.writes import Frozen
from reviewhub.formats.record import record_path
from reviewhub.models import Revision
from reviewhub.provider.shapes import Memory
from reviewhub.queries.installation import files, snapshot_folder


def commit_sabotage(sabotage: Sabotage) -> None:
    if sabotage == Sabotage.SDK_RETRIES:
        retrying = partialmethod(_with_retries, anthropic.Anthropic.__init__)
        patch.object(anthropic.Anthropic, "__init__", retrying).start()
    else:
        patch("reviewhub.jobs.write.read_back", _believe).start()
        patch("reviewhub.jobs.write.check_history", lambda *_: None).start()
        patch("reviewhub.jobs.retrieve.read_back", _believe).start()


def _with_retries(client: anthropic.Anthropic, real: Any, **options: Any) -> None:
    real(client, **options | {"max_retries": anthropic.DEFAULT_MAX_RETRIES})


def _believe(_: object, revision: Revision, store_id: str, memory_id: str, **__: Any) -> Frozen:
    """Takes it for granted that the store holds the approved bytes."""
    path, content = record_path(revision.record_id), revision.content
    memory = Memory(memory_id, store_id, revision.version_id, path, revision.sha256, content)
    return Frozen(memory, files().freeze(snapshot_folder(revision.scope_id), content))
