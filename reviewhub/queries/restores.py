"""The removal log's place and health, and what a restore has left for the owners."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from reviewhub.models import Consumer, Operation, Scope, Send
from reviewhub.models.restores import FoundRecord, RemovalBatch, Replayed, Restore, SessionSearch
from reviewhub.queries.installation import REMOVALS, address_of, keys, own_place
from reviewhub.storage.files import FileStore
from reviewhub.storage.removal_log import RemovalLog

# A database has this table from the start of a restore until its end.
UNFINISHED_RESTORE = "reviewhub_unfinished_restore"
# The stop reason of a send that only the provider knew of.
FOUND = "found"
# These could put erased text back at the provider.
WAIT_FOR_REOPENING = (
    Operation.Kind.WRITE,
    Operation.Kind.MOVE,
    Operation.Kind.PROVISION,
    Operation.Kind.INBOX,
)


def removal_log_place() -> str:
    return address_of(REMOVALS)


def removal_log() -> RemovalLog:
    return RemovalLog(keys().current, FileStore(own_place(REMOVALS)))


def own_batches() -> QuerySet[RemovalBatch]:
    return RemovalBatch.objects.filter(number__isnull=False).order_by("number")


def newest_written() -> str:
    return own_batches().filter(unwritten=None).values_list("sha256", flat=True).last() or ""


def removal_log_problems() -> list[str]:
    waiting = RemovalBatch.objects.filter(unwritten__isnull=False).count()
    behind = [f"Changes that it does not have yet: {waiting:,}."] if waiting else []
    newest = newest_written()
    return behind + (removal_log().survey(newest).problems if newest else [])


def restore_is_unfinished() -> bool:
    return UNFINISHED_RESTORE in connection.introspection.table_names()


def frozen_scopes() -> QuerySet[Scope]:
    return Scope.objects.filter(frozen_at__isnull=False, erased_at=None)


def searches_for(scope: Scope) -> QuerySet[SessionSearch]:
    """In the scope's workspace, and in those that it has moved from."""
    former = Consumer.objects.filter(scope=scope).values("workspace")
    return SessionSearch.objects.filter(Q(workspace=scope.workspace_id) | Q(workspace__in=former))


def found_with(record_ids: Collection[str]) -> QuerySet[Send]:
    found = FoundRecord.objects.filter(record_id__in=record_ids)
    return Send.objects.filter(id__in=found.values("send"))


def is_being_checked(scope: Scope) -> bool:
    """A check that is on hold has ended, and one that waits for a move cannot end while frozen."""
    pending = scope.operations.filter(state=Operation.State.PENDING)
    return pending.filter(kind=Operation.Kind.CHECK_DRIFT).exists() and (
        not pending.filter(kind=Operation.Kind.MOVE).exists() or searches_for(scope).exists()
    )


@dataclass(frozen=True)
class Aftermath:
    """Of every restore since the scope was last open."""

    restores: list[Restore]
    replayed: QuerySet[Replayed]
    found: QuerySet[Send]

    @property
    def log_complete(self) -> bool:
        return all(each.log_complete for each in self.restores)


def aftermath_of(scope: Scope) -> Aftermath:
    restores = list(Restore.objects.filter(restored_at__gte=scope.frozen_at).order_by("id"))
    members: Any = scope.memberships.values("person")
    about_it = Q(scope_id=scope.id) | Q(scope_id="", subject_id__in=members)
    found = scope.sends.filter(stop_reason=FOUND, created_at__gte=scope.frozen_at)
    return Aftermath(
        restores,
        Replayed.objects.filter(about_it, restore__in=restores),
        found.select_related("consumer").defer("message", "answer"),
    )
