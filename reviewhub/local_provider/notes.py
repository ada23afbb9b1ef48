"""The one thing that a Local agent does with its file tools: it notes what it is told to."""

import re

from . import documents, memories
from .call import Call, Json
from .errors import ApiError

PATH = "/notes.md"
REQUEST = re.compile(r"^(?:please )?remember(?: that\b|:)? +(\S.*)$", re.IGNORECASE | re.MULTILINE)


def asked_to_remember(message: str) -> list[str]:
    return [note[0].upper() + note[1:].rstrip() for note in REQUEST.findall(message)]


def writable_store(session: Json) -> Json | None:
    stores = (each for each in session["resources"] if each.get("access") == "read_write")
    return next(stores, None) if _can_write(session["agent"]) else None


def _can_write(agent: Json) -> bool:
    for tool in agent["tools"]:
        if tool["type"] == "agent_toolset_20260401":
            own = [config for config in tool["configs"] if config["name"] == "write"]
            return bool((own[0] if own else tool["default_config"])["enabled"])
    return False


def take(call: Call, store_id: str, notes: list[str], session_id: str) -> tuple[str, str]:
    """The file's new content, and why it could not be written, if it could not."""
    before = memories.text_at(call.db, store_id, PATH)
    content = "\n".join([*before.splitlines(), *(f"- {note}" for note in notes), ""])
    try:
        documents.get_unarchived(call.db, "memory_store", store_id)
        memories.put(call, store_id, PATH, content, session_id)
    except ApiError as error:
        return content, str(error)
    return content, ""
