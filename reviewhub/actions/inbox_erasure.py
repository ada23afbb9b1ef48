"""What an erasure records and removes in the tables of inboxes, their sessions and dreams."""

from collections.abc import Callable, Collection

from reviewhub.actions.blanking import blank, blankable
from reviewhub.actions.change import Change
from reviewhub.models import Entry, Store
from reviewhub.models.erasures import Erasure
from reviewhub.models.inbox import InboxSession, Leftover


def note_leftovers(erasure: Erasure, sentences: Collection[str]) -> None:
    Leftover.objects.bulk_create(Leftover(erasure=erasure, sentence=each) for each in sentences)


def blank_edits(change: Change, erasure: Erasure, store: Store, hashes: Collection[str]) -> None:
    """A change made by hand was journaled with the memory's path and hashes."""
    edits = blankable(Entry.objects.filter(subject_id=store.id, action__startswith="memory."))
    indexes = [
        index
        for index, detail in edits.values_list("index", "detail").iterator()
        if any(sha256.encode() in bytes(detail or b"") for sha256 in hashes)
    ]
    blank(change, erasure, Entry.objects.filter(index__in=indexes))


def blank_session(change: Change, session: InboxSession, *, whole_scope: bool) -> None:
    InboxSession.objects.filter(id=session.id).update(
        erased_at=change.now,
        task="",
        instructions={},
        problem="",
        mounts=[{"store": each["store"], "access": each["access"]} for each in session.mounts],
        agent_name="Erased" if whole_scope else session.agent_name,
    )


def blank_dreams(change: Change, holds_text: Callable[[str], bool]) -> None:
    for dream in change.scope.dreams.exclude(instructions="", problem=""):
        if holds_text(f"{dream.instructions}\n{dream.problem}"):
            dream.instructions, dream.problem, dream.cancel_asked_at = "", "", change.now
            dream.save()
