"""An uploaded file's life: previewed, confirmed, and soon deleted."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from reviewhub.actions.change import Change, scope_change
from reviewhub.actions.operations import UNFINISHED, add_operations, finish
from reviewhub.actions.storable import for_database
from reviewhub.models import Operation
from reviewhub.models.imports import Import
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import SYSTEM, User
from reviewhub.queries.installation import files, import_file, import_folder
from reviewhub.queries.refusals import Forbidden, Refusal, Stale
from reviewhub.storage.files import Unavailable

KEPT_FOR = timedelta(days=1)
State = Import.State
_UNCONFIRMED = (State.CHECKING, State.PREVIEWED, State.REFUSED)


def own_import(user: User, import_id: str) -> Import:
    upload, _ = find(user, Import.objects.select_related("operation"), import_id, Right.PROPOSE)
    if upload.person_id != user.id:
        # The file may hold the memories of people who have nothing to do with this scope.
        raise Forbidden("Only whoever uploaded a file can see its import.")
    return upload


def upload_file(user: User, *, scope_id: str, name: str, content: Iterable[bytes]) -> Import:
    """The row comes before the file, so that no crash leaves a file that nothing would delete."""
    with scope_change(user, scope_id, Right.PROPOSE) as change:
        if change.scope.withdrawn_at:
            raise Refusal("This scope has been withdrawn.")
        mine = change.scope.imports.filter(person=user.person, state__in=_UNCONFIRMED)
        for earlier in mine.exclude(kept_until=None):
            discard(change, earlier)
        upload = Import.objects.create(
            scope=change.scope,
            person=user.person,
            uploaded_at=change.now,
            kept_until=change.now + KEPT_FOR,
            details={"name": for_database(name)},
        )
        change.log("import.uploaded", upload.id)
    try:
        files().put(import_file(upload.id), content)
        with scope_change(user, scope_id, Right.PROPOSE) as change:
            _begin(change, _kept(upload.id), State.CHECKING)
    except Exception:
        with suppress(Unavailable):  # the row then waits for its time to run out
            _discard_alone(upload)
        raise
    return upload


def choose(user: User, *, import_id: str, date_order: str, person: str) -> None:
    """Previews the file again."""
    with scope_change(user, own_import(user, import_id).scope_id, Right.PROPOSE) as change:
        upload = _previewed(import_id)
        upload.details |= {"date_order": date_order, "person": person}
        _begin(change, upload, State.CHECKING)


def confirm(user: User, *, import_id: str, preview_id: str) -> None:
    """`preview_id` is the operation whose preview the page showed."""
    with scope_change(user, own_import(user, import_id).scope_id, Right.PROPOSE) as change:
        if _kept(import_id).state in (State.RUNNING, State.DONE):
            return
        upload = _previewed(import_id)
        if upload.operation_id != preview_id or "refusal" in upload.details:
            raise Stale("The preview has changed. Look at it again.")
        _begin(change, upload, State.RUNNING)
        change.log("import.started", upload.id)


def discard_import(user: User, *, import_id: str) -> None:
    with scope_change(user, own_import(user, import_id).scope_id, Right.PROPOSE) as change:
        discard(change, Import.objects.get(id=import_id))


def discard_old_imports() -> None:
    old = Import.objects.filter(kept_until__lte=timezone.now())
    for import_id, scope_id in list(old.values_list("id", "scope")):
        with scope_change(SYSTEM, scope_id, None) as change:
            # It may have been confirmed since, which gives it more time.
            if upload := old.filter(id=import_id).first():
                discard(change, upload)


def discard(change: Change, upload: Import) -> None:
    """Stops it, and deletes all that it holds of the file. The proposals that it made stay."""
    files().remove_folder(import_folder(upload.id))
    if upload.kept_until is None:
        return
    working = Operation.objects.filter(id=upload.operation_id or "", state__in=UNFINISHED)
    finish(change, list(working), Operation.State.CANCELLED)
    upload.problems.all().delete()
    if upload.is_busy or upload.state == State.PREVIEWED:
        upload.counts = upload.counts if upload.state == State.RUNNING else {}
        upload.state = State.STOPPED
    upload.details, upload.kept_until = {}, None
    upload.save()
    change.log("import.discarded", upload.id)


def _discard_alone(upload: Import) -> None:
    with scope_change(SYSTEM, upload.scope_id, None) as change:
        discard(change, Import.objects.get(id=upload.id))


def _kept(import_id: str) -> Import:
    upload = Import.objects.get(id=import_id)
    if upload.kept_until is None:
        raise Stale("The file has been deleted. Upload it again.")
    return upload


def _previewed(import_id: str) -> Import:
    upload = _kept(import_id)
    if upload.state != State.PREVIEWED:
        raise Stale("This import is no longer waiting for you.")
    return upload


def _begin(change: Change, upload: Import, state: Import.State) -> None:
    upload.operation = Operation(kind=Operation.Kind.IMPORT)
    add_operations(change, [upload.operation])
    upload.state, upload.kept_until = state, change.now + KEPT_FOR
    upload.done, upload.counts = 0, {}
    upload.details.pop("refusal", None)
    upload.save()
