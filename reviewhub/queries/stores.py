"""Stores: who may see one, which has room, and what ReviewHub expects to find in it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Count, Q, QuerySet

from reviewhub.formats.digests import sha256_hex
from reviewhub.models import Record, Revision, Scope, Store, Workspace
from reviewhub.models.stores import KeptVersion, StoreState
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.access import Access, Right, access_of, is_admin
from reviewhub.queries.actors import User
from reviewhub.queries.compiled import compiled
from reviewhub.queries.refusals import NotVisible

NEARLY_FULL = 0.8

# The revisions whose bytes may not be put in a store.
REMOVED = (
    Q(record__withdrawn_at__isnull=False)
    | Q(record__erased_at__isnull=False)
    | Q(source_revision__source__withdrawn_at__isnull=False)
    | Q(source_revision__source__erased_at__isnull=False)
    | Q(scope__withdrawn_at__isnull=False)
    | Q(scope__erased_at__isnull=False)
)


def state_of(store: Store) -> StoreState:
    return store.state if hasattr(store, "state") else StoreState(store_id=store.id)


def reviewed_stores(scope: Scope) -> QuerySet[Store]:
    return _reviewed_stores(scope.id, scope.workspace_id)


def _reviewed_stores(scope_id: str, workspace_id: str) -> QuerySet[Store]:
    stores = Store.objects.filter(scope=scope_id, workspace=workspace_id)
    return stores.filter(purpose=Store.Purpose.REVIEWED, state__deleted_at=None).order_by("id")


@compiled
def _newest_open_store(scope_id: str, workspace_id: str) -> QuerySet[Store]:
    stores = _reviewed_stores(scope_id, workspace_id)
    return stores.filter(state__full_at=None, state__closed_at=None).reverse()[:1]


@compiled
def _record_count(store_id: str) -> QuerySet[Record, int]:
    records = Record.objects.filter(store=store_id).values("store")
    return records.annotate(count=Count("*")).values_list("count", flat=True)


def store_with_room(scope: Scope) -> tuple[Store, int] | None:
    """The scope's newest open store and how many more records it takes, unless it is full."""
    store = next(iter(_newest_open_store(scope.id, scope.workspace_id)), None)
    room = settings.STORE_CAPACITY - sum(_record_count(store.id)) if store else 0
    return (store, room) if store and room > 0 else None


@dataclass(frozen=True)
class Fullness:
    count: int
    refused: bool = False

    @property
    def capacity(self) -> int:
        return int(settings.STORE_CAPACITY)

    @property
    def full(self) -> bool:
        return self.refused or self.count >= self.capacity

    @property
    def nearly(self) -> bool:
        return self.full or self.count >= NEARLY_FULL * self.capacity


def with_fullness(stores: Collection[Store]) -> list[tuple[Store, Fullness]]:
    records = Record.objects.filter(store__in=stores)
    counts = dict(records.values_list("store").annotate(count=Count("*")))
    return [
        (store, Fullness(counts.get(store.id, 0), bool(state_of(store).full_at)))
        for store in stores
    ]


@dataclass(frozen=True)
class Opened:
    """A provider's store that this person may see. `registered` is None if no scope has it."""

    user: User
    workspace: Workspace
    provider_id: str
    registered: Store | None
    can: Access

    @property
    def is_reviewed(self) -> bool:
        return self.registered is not None and self.registered.purpose == Store.Purpose.REVIEWED

    @property
    def url(self) -> str:
        return f"/stores/{self.workspace.id}/{self.provider_id}/"


def open_store(user: User, workspace_id: str, provider_id: str, right: Right) -> Opened:
    """A scope's store is its members' alone, through whichever workspace it is asked for."""
    stores = Store.objects.select_related("scope", "workspace", "state")
    if store := stores.filter(provider_id=provider_id).first():
        access = access_of(user, store.scope_id)
        access.require(right)
        return Opened(user, store.workspace, provider_id, store, access)
    workspace = Workspace.objects.filter(id=workspace_id).first()
    if workspace is None or not is_admin(user):
        raise NotVisible
    return Opened(user, workspace, provider_id, None, Access(frozenset(Right)))


def kept_versions(store: Store, **filters: str) -> Iterator[MemoryVersion]:
    rows = KeptVersion.objects.filter(store=store, **filters).order_by("-created_at", "-id")
    for row in rows.iterator(200):
        content = None if row.content is None else bytes(row.content)
        yield MemoryVersion(
            id=row.version_id,
            memory_id=row.memory_id,
            store_id=store.provider_id,
            operation=row.operation,
            path=row.path or None,
            sha256=None if content is None else sha256_hex(content),
            content=content,
            created_at=row.created_at,
            created_by=row.created_by,
            redacted=row.redacted,
        )


def confirmed_as(store: Store, versions: Collection[MemoryVersion]) -> dict[str, int]:
    """The number of the revision that each version was read back as."""
    matching = Revision.objects.filter(
        sha256__in={each.sha256 for each in versions},
        receipts__store=store,
        receipts__delivery=None,
    )
    return dict(matching.values_list("receipts__version_id", "number"))
