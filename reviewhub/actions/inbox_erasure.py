"""What an erasure records and removes in the tables of inboxes, their sessions and dreams."""

from collections.abc import Callable, Collection, Iterable

from reviewhub.actions.change import Change
from reviewhub.models.erasures import ErasedFingerprint, Erasure
from reviewhub.models.inbox import InboxSession, Leftover


def bar_claims(change: Change, fingerprints: Iterable[str]) -> None:
    ErasedFingerprint.objects.bulk_create(
        (ErasedFingerprint(scope=change.scope, fingerprint=each) for each in fingerprints),
        ignore_conflicts=True,
    )


def note_leftovers(erasure: Erasure, sentences: Collection[str]) -> None:
    Leftover.objects.bulk_create(Leftover(erasure=erasure, sentence=each) for each in sentences)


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
