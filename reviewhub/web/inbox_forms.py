"""The forms that start a session with inbox stores, and a dream."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from reviewhub.actions.inbox_sessions import Mount
from reviewhub.models import Store
from reviewhub.provider.file_tools import has_file_tools
from reviewhub.provider.shapes import Json
from reviewhub.queries.inbox import MAX_INSTRUCTION_CHARS
from reviewhub.web.forms import Form, Text
from reviewhub.web.tags import spelled

NEW_AGENT = "new"
ACCESS = [("", "Not attached"), ("read_only", "Read only"), ("read_write", "Read and write")]
INSTRUCTIONS_HELP = f"Optional, up to {MAX_INSTRUCTION_CHARS:,} characters."


def _agent_label(agent: Json) -> str:
    lack = "" if has_file_tools(agent, writing=False) else ", no file tools"
    return spelled(f"{agent['name']} ({agent['model']['id']}{lack})")


class SessionForm(Form):
    def __init__(
        self, *, agents: Sequence[Json], stores: Mapping[Store, str], **options: Any
    ) -> None:
        super().__init__(**options)
        self.agents, self.stores = {agent["id"]: agent for agent in agents}, stores
        choices = [(agent["id"], _agent_label(agent)) for agent in agents]
        self.fields["agent"] = forms.ChoiceField(
            choices=[(NEW_AGENT, "A new note-taker, with only the file tools"), *choices]
        )
        self.fields["task"] = Text(
            required=False, help_text="Leave it empty to take the session ID and go on elsewhere."
        )
        for store, name in stores.items():
            self.fields[f"access_{store.id}"] = forms.ChoiceField(
                label=spelled(name), choices=ACCESS, required=False
            )
            self.fields[f"instructions_{store.id}"] = Text(
                label="How the agent should use it",
                help_text=INSTRUCTIONS_HELP,
                required=False,
                rows=2,
            )

    def store_fields(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [
            (self[f"access_{each.id}"], self[f"instructions_{each.id}"]) for each in self.stores
        ]

    def mounts(self) -> list[Mount]:
        given = self.cleaned_data
        return [
            Mount(store.id, access == "read_write", given[f"instructions_{store.id}"])
            for store in self.stores
            if (access := given[f"access_{store.id}"])
        ]


class DreamForm(Form):
    def __init__(
        self, *, sessions: Mapping[str, str], models: Sequence[str], **options: Any
    ) -> None:
        super().__init__(**options)
        self.fields["session_ids"] = forms.MultipleChoiceField(
            label="Sessions that it reads",
            choices=[(key, spelled(f"{name}: {key}")) for key, name in sessions.items()],
            widget=forms.CheckboxSelectMultiple,
        )
        self.fields["model"] = forms.ChoiceField(choices=[(name, name) for name in models])
        self.fields["instructions"] = Text(required=False, help_text=INSTRUCTIONS_HELP)
