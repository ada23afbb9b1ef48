"""An inbox store in a world, written from the provider's side or by a session."""

from reviewhub.actions.dreams import start_dream
from reviewhub.actions.inbox import read_now
from reviewhub.actions.inbox_sessions import Mount, start_inbox_session
from reviewhub.jobs.stores import create_store
from reviewhub.models import Store
from tests.support.world import work


class Desk:
    def __init__(self, world, name="Notes"):
        self.world, self.api = world, world.provider.sdk().beta
        made = create_store(
            world.owner, world.scope.workspace, world.scope, name=name, description=""
        )
        self.store = Store.objects.get(provider_id=made.id)
        self.id = self.store.id

    def write(self, content, path="/notes.md"):
        memories, store_id = self.api.memory_stores.memories, self.store.provider_id
        for memory in memories.list(store_id):
            if memory.path == path:
                return memories.update(memory.id, memory_store_id=store_id, content=content)
        return memories.create(store_id, path=path, content=content)

    def texts(self, store=None):
        listed = self.api.memory_stores.memories.list(
            (store or self.store).provider_id, view="full"
        )
        return {memory.path: memory.content for memory in listed}

    def read(self):
        read_now(self.world.reviewer, store_id=self.id)
        work()

    def claims(self):
        return list(self.world.scope.proposals.order_by("id").values_list("claim", flat=True))

    def start(self, task="", agent=None, by=None, mounts=None):
        return start_inbox_session(
            by or self.world.reviewer,
            scope_id=self.world.scope.id,
            agent=agent,
            mounts=mounts or [Mount(self.id, writable=True, instructions="Keep notes here.")],
            task=task,
        )

    def session(self, *task, **options):
        session = self.start(*task, **options)
        work()
        session.refresh_from_db()
        return session

    def dream(self, *session_ids):
        model = self.world.scope.workspace.allowed_models[0]
        return start_dream(self.world.owner, store_id=self.id, session_ids=session_ids, model=model)
