"""Erases claims where agents wrote them: inbox stores, dreams' outputs, and their sessions.

Sessions go first and the stores last, because the stores are how a restart finds the rest.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from reviewhub.actions.blanking import tally
from reviewhub.actions.change import CHUNK
from reviewhub.actions.drafting import fingerprint
from reviewhub.actions.dreams import record_dream
from reviewhub.actions.erasures import bar_claims, erasure_change
from reviewhub.actions.inbox_erasure import (
    blank_dreams,
    blank_edits,
    blank_session,
    note_leftovers,
)
from reviewhub.actions.operations import Later
from reviewhub.jobs.connections import provider_for
from reviewhub.jobs.deletion import store_exists
from reviewhub.jobs.dreams import look_at
from reviewhub.jobs.inbox_sessions import sessions_made_for
from reviewhub.jobs.reach import require_workspace
from reviewhub.jobs.redaction import Progress, redact_all
from reviewhub.jobs.sessions import delete_session
from reviewhub.models import Operation, Store, Workspace
from reviewhub.models.erasures import ErasedFingerprint, Erasure
from reviewhub.models.inbox import Dream, Origin
from reviewhub.provider.errors import NotApplied, NotFound, PreconditionFailed
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.batches import batched
from reviewhub.queries.inbox import DREAMING, inbox_stores
from reviewhub.queries.installation import keys
from reviewhub.queries.removal import proposals_of
from reviewhub.text.memories import Wanted, without
from reviewhub.text.rules import split_rules

if TYPE_CHECKING:
    from reviewhub.provider.client import Provider


def erase_origins(operation: Operation, erasure: Erasure) -> Later | bool:
    if not inbox_stores().filter(scope=erasure.scope_id).exists():
        return False
    wanted = _wanted(operation, erasure)
    phrases = len(wanted.phrases)
    found = _search(erasure, wanted)
    if len(wanted.phrases) > phrases:
        # The agent's own wording has turned up, and may be quoted in what was already searched.
        found = _search(erasure, wanted)
    if _stop_dreams(operation, erasure, wanted, found):
        # An output store may have come to light, so the search starts again.
        return Later("Waiting for a dream to stop.")
    if wait := _delete_sessions(operation, erasure, wanted, found):
        return wait
    for store, versions in found.items():
        _clean(operation, erasure, wanted, store, versions)
    return False


def _wanted(operation: Operation, erasure: Erasure) -> Wanted:
    mark = partial(fingerprint, keys().secret("fingerprint"), erasure.scope_id)
    wanted = Wanted(mark, everything=erasure.kind == Erasure.Kind.SCOPE)
    ids = [] if wanted.everything else list(erasure.items.values_list("target_id", flat=True))
    for chunk in batched(ids, CHUNK):
        proposals = proposals_of(chunk)
        # A claim that a surviving record makes has no erased fingerprint, and stays.
        erased = ErasedFingerprint.objects.filter(scope=erasure.scope_id).values("fingerprint")
        going = proposals.filter(fingerprint__in=erased)
        origins = Origin.objects.filter(proposal__in=going).values_list("fingerprint", flat=True)
        with erasure_change(operation, erasure) as change:
            bar_claims(change, origins)
        wanted.fingerprints.update(origins, going.values_list("fingerprint", flat=True))
        wanted.learn(going.values_list("claim", flat=True))
    return wanted


def _holding(provider: "Provider", store: Store, wanted: Wanted) -> list[MemoryVersion]:
    """A memory's deletion has no text, but its path may be the text."""
    listed = provider.versions.list(store.provider_id, full=not wanted.everything)
    return [
        each
        for each in listed
        if not each.redacted and (wanted.is_in(_text(each)) or wanted.quoted_in(each.path or ""))
    ]


def _text(version: MemoryVersion) -> str:
    return (version.content or b"").decode()


def _search(erasure: Erasure, wanted: Wanted) -> dict[Store, list[MemoryVersion]]:
    found = {}
    for store in inbox_stores().filter(scope=erasure.scope_id).order_by("id"):
        provider = provider_for(store.workspace)
        if store_exists(provider, store) and (versions := _holding(provider, store, wanted)):
            found[store] = versions
    return found


def _stop_dreams(
    operation: Operation, erasure: Erasure, wanted: Wanted, found: dict[Store, list[MemoryVersion]]
) -> bool:
    dreams = erasure.scope.dreams.filter(status__in=DREAMING).select_related("input__workspace")
    stopping = [
        each
        for each in dreams
        if wanted.everything or each.input in found or _has_quoting_session(each, wanted)
    ]
    for dream in stopping:
        info = look_at(provider_for(dream.input.workspace), dream, cancelling=True)
        with erasure_change(operation, erasure) as change:
            record_dream(change, dream, info)
    return bool(stopping)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _quotes(workspace: Workspace, session_id: str, wanted: Wanted) -> bool:
    with suppress(NotFound):
        sessions = provider_for(workspace).sessions
        said = [sessions.retrieve(session_id).get("resources"), sessions.events(session_id)]
        return wanted.quoted_in("\n".join(_strings(said)))
    return False


def _has_quoting_session(dream: Dream, wanted: Wanted) -> bool:
    return any(_quotes(dream.input.workspace, each, wanted) for each in dream.session_ids)


def _delete_sessions(
    operation: Operation, erasure: Erasure, wanted: Wanted, found: dict[Store, list[MemoryVersion]]
) -> Later | None:
    versions = [version for each in found.values() for version in each]
    authors = {each.created_by.removeprefix("session_actor:") for each in versions}
    authors = {each for each in authors if each and ":" not in each}
    scope, left = erasure.scope, []

    def delete(workspace: Workspace, session_id: str) -> Later | None:
        provider = provider_for(workspace)
        wait = delete_session(provider, session_id)
        require_workspace(provider, scope, workspace.id)
        return wait

    for dream in scope.dreams.select_related("input__workspace", "output"):
        workspace, own = dream.input.workspace, dream.session_id
        touched = wanted.everything or dream.input in found or dream.output in found
        if touched and dream.status in (Dream.Status.UNKNOWN, Dream.Status.ABANDONED):
            left.append(f"Whatever dream {dream.id} made, if it started: its reply was lost.")
        if touched and dream.provider_id:
            left.append(f"The instructions of dream {dream.provider_id}, which cannot be deleted.")
        if (
            own
            and (touched or _quotes(workspace, own, wanted))
            and (wait := delete(workspace, own))
        ):
            return wait
        authors.discard(own)
    for session in scope.inbox_sessions.select_related("workspace"):
        workspace, own = session.workspace, session.session_id
        here = "\n".join(_strings([session.task, session.instructions, session.problem]))
        doomed = wanted.quoted_in(here) or own in authors
        authors.discard(own)
        if session.erased_at and not wanted.everything:
            continue
        if not (doomed or (own and _quotes(workspace, own, wanted))):
            continue
        lost = session.agent_id and not own
        made = sessions_made_for(provider_for(workspace), session) if lost else []
        for session_id in filter(None, [own, *(each["id"] for each in made)]):
            if wait := delete(workspace, session_id):
                return wait
        with erasure_change(operation, erasure) as change:
            blank_session(change, session, whole_scope=wanted.everything)
            tally(
                erasure, "Sessions with inbox stores deleted", bool(own and not session.erased_at)
            )
    left += [f"Session {each} wrote to an inbox, and is not ReviewHub's." for each in authors]
    with erasure_change(operation, erasure) as change:
        blank_dreams(change, wanted.quoted_in)
        note_leftovers(erasure, left)
    return None


def _clean(
    operation: Operation,
    erasure: Erasure,
    wanted: Wanted,
    store: Store,
    versions: Sequence[MemoryVersion],
) -> None:
    def progress(what: str, number: int) -> None:
        with erasure_change(operation, erasure):
            tally(erasure, what, number)

    with erasure_change(operation, erasure) as change:
        blank_edits(change, erasure, store, {each.sha256 for each in versions if each.sha256})
    provider = provider_for(store.workspace)
    archived = provider.stores.retrieve(store.provider_id).archived
    read = set(store.read_versions.filter(finished=True).values_list("version_id", flat=True))
    watermark = store.inbox.watermark
    by_memory = defaultdict(list)
    for version in versions:
        by_memory[version.memory_id].append(version)
    spared: dict[str, str] = {}
    for memory_id, history in by_memory.items():
        stuck, remaining = _clean_head(provider, store, memory_id, wanted, archived, progress)
        for each in history:
            unread = each.id not in read and (not watermark or each.created_at >= watermark)
            if each.id == stuck:
                spared[each.id] = "other claims that cannot be kept without it"
            elif unread and wanted.others_in(_text(each)) - remaining:
                spared[each.id] = "other claims that are nowhere else and have not been read"

    def unredacted() -> list[MemoryVersion]:
        return [each for each in _holding(provider, store, wanted) if each.id not in spared]

    def deletions() -> list[MemoryVersion]:
        """Each keeps the memory's path, which an agent tends to name after its text."""
        listed = provider.versions.list(store.provider_id)
        ours = (each for each in listed if each.memory_id in by_memory and not each.redacted)
        return [each for each in ours if each.operation == "deleted"]

    # These go first: after a restart, only the versions with the text lead to them.
    redact_all(provider, store, deletions(), progress)
    if deletions():
        raise NotApplied("The provider still shows an inbox deletion that is not redacted")
    redact_all(provider, store, unredacted(), progress)
    if unredacted():
        raise NotApplied("The provider still shows an inbox version that is not redacted")
    with erasure_change(operation, erasure):
        where = f"of inbox store {store.provider_id} keeps the text: it holds"
        note_leftovers(erasure, [f"Version {key} {where} {why}." for key, why in spared.items()])


def _clean_head(
    provider: "Provider",
    store: Store,
    memory_id: str,
    wanted: Wanted,
    archived: bool,
    progress: Progress,
) -> tuple[str, set[str]]:
    """The live version if the text has to stay in it, and the other claims that are still live."""
    try:
        live = provider.memories.retrieve(store.provider_id, memory_id)
    except NotFound:
        return "", set()
    text = (live.content or b"").decode()
    others = wanted.others_in(text)
    if not wanted.is_in(text) and not wanted.quoted_in(live.path):
        return "", others
    try:
        if not others:
            provider.memories.delete(store.provider_id, live.id, live.sha256)
            progress("Inbox memories deleted", 1)
            return "", others
        rest = without(text, wanted.rules_in(text))
        intact = others <= {rule.claim for rule in split_rules(rest)}
        if archived or not intact or wanted.is_in(rest) or wanted.quoted_in(live.path):
            return live.version_id, others
        provider.memories.update(
            store.provider_id, live.id, expected_sha256=live.sha256, content=rest.encode()
        )
    except PreconditionFailed:
        raise NotApplied("An inbox memory changed while it was being cleaned") from None
    progress("Inbox memories rewritten without the text", 1)
    return "", others
