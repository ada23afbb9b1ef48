import ast
import re
from pathlib import Path

import reviewhub
from reviewhub.queries.sentences import SENTENCES

SOURCE = Path(reviewhub.__file__).parent
ACTION = re.compile(r"[a-z_]+\.[a-z_]+")
NOT_ACTIONS = re.compile(
    r"(reviewhub|django|user|agent|session)\.|.*\.(md|html|json|txt|zip|sqlite3)$"
)


def logged():
    """Literals passed to `log`, and anything shaped like an action that could reach it."""
    for layer in ("actions", "jobs", "web", "cli"):
        for file in (SOURCE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "log":
                    if isinstance(node.args[0], ast.Constant):
                        yield node.args[0].value
                elif isinstance(node, ast.Constant) and isinstance(text := node.value, str):
                    if ACTION.fullmatch(text) and not NOT_ACTIONS.match(text):
                        yield text


def test_every_action_in_the_source_has_a_sentence():
    # The one action that is put together from parts: a proposal's decision.
    actions = {*logged(), "proposal.rejected", "proposal.changes_requested"}
    assert "approval.signed" in actions
    assert actions - set(SENTENCES) == set(), "Add a line for each to queries/sentences.py."
    for sentence in SENTENCES.values():
        assert sentence.format(subject="it", record="it")[0].islower()
