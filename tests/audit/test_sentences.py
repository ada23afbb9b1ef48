import ast
import re
from pathlib import Path

import reviewhub
from reviewhub.queries.sentences import SENTENCES

SOURCE = Path(reviewhub.__file__).parent
ACTION = re.compile(r"[a-z_]+\.[a-z_]+")
NOT_ACTIONS = re.compile(
    r"(reviewhub|django|user|agent|session)\.|.*\.(md|html|json|txt|zip|sqlite3|lock|pull)$"
)


def logged():
    """Literals passed to `log`, and anything shaped like an action that could reach it."""
    for layer in ("actions", "jobs", "web", "cli"):
        for file in (SOURCE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                match node:
                    case ast.Call(ast.Attribute(attr="log"), [ast.Constant(action), *_]):
                        yield action
                    case ast.Constant(str(text)) if ACTION.fullmatch(text):
                        yield from [] if NOT_ACTIONS.match(text) else [text]


def test_every_action_in_the_source_has_a_sentence():
    # The one action that is put together from parts: a proposal's decision.
    actions = {*logged(), "proposal.rejected", "proposal.changes_requested"}
    assert "approval.signed" in actions
    assert actions - set(SENTENCES) == set(), "Add a line for each to queries/sentences.py."
    for sentence in SENTENCES.values():
        assert sentence.format(subject="it", record="it")[0].islower()
