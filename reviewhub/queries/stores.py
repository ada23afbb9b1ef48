from django.conf import settings

from reviewhub.models import Scope, Store


def store_with_room(scope: Scope) -> tuple[Store, int] | None:
    """The scope's newest reviewed store and how many more records it takes, unless it is full."""
    stores = scope.stores.filter(purpose=Store.Purpose.REVIEWED, workspace_id=scope.workspace_id)
    store = stores.order_by("id").last()
    room = settings.STORE_CAPACITY - store.records.count() if store else 0
    return (store, room) if store and room > 0 else None
