"""Repeats on a restored scope the stricter side of a policy that was set after the backup."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from reviewhub.actions.change import Change
from reviewhub.actions.scopes import revise_policy

# Given the restored value and the later one, the one that holds.
STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "fresh_project_rule": min,
    "fresh_fact": min,
    "fresh_preference": min,
    "allow_self_approval": min,
    "signatures_required": max,
    "require_passkey": max,
    "personal": max,
    "session_cap_cents": min,
    "monthly_cap_cents": min,
    # Neither side is safe: too short erases what was to be kept, and too long breaks a promise.
    "retention": lambda _restored, later: later,
}


def tighten_policy(change: Change, settings: Sequence[str]) -> bool:
    """`settings` are the removal log's. False if one of them was looser, and so was left out."""
    changed, is_whole = {}, True
    for name, _, number in (each.partition("=") for each in settings):
        restored = getattr(change.scope, name)
        is_period = isinstance(restored, timedelta)
        later = timedelta(seconds=int(number)) if is_period else type(restored)(int(number))
        if STRICTER[name](restored, later) != later:
            is_whole = False
        elif later != restored:
            changed[name] = later
    if changed:
        revise_policy(change, changed)
    return is_whole
