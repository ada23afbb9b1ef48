"""The provider is not rolled back between visits, so most of these leave its stores as they are."""

from reviewhub.actions.drift import check_now
from reviewhub.jobs.stores import create_store
from tests.support.world import open_holds, work
from tests.web.matrix.stage import ADMIN, HOSTILE, MEMBERS, OPERATORS, OWNER, SECRET, Case

NAMED = {"name": f"{SECRET} {HOSTILE}", "description": HOSTILE}
MEMORY = {"path": f"/{SECRET}<xss>.md", "content": f"{SECRET} {HOSTILE}"}


def prepare(stage):
    world, workspace = stage.world, stage.scope.workspace
    stage.store_workspace = workspace
    stage.inbox = create_store(world.owner, workspace, stage.scope, **NAMED)
    stage.loose = create_store(world.admin, workspace, None, name=HOSTILE, description=HOSTILE)
    stage.reviewed = stage.record.store.provider_id
    stage.reviewed_memory = stage.record.memory_id
    memories = world.provider.sdk().beta.memory_stores.memories
    stage.memory = memories.create(stage.inbox.id, **MEMORY)
    stage.old_version = stage.memory.memory_version_id
    memories.update(stage.memory.id, memory_store_id=stage.inbox.id, content=stage.quote)

    memories.create(stage.reviewed, **MEMORY)
    check_now(world.owner, scope_id=stage.scope.id)
    base = world.stored(f"Base {stage.quote}", stage.quote, source=stage.source)
    world.edit_store(base, content=stage.quote)
    world.successor(base, f"Update {stage.quote}")
    work()
    holds = {hold.reason: hold for hold in open_holds()}
    stage.conflict, stage.intruder = holds["write_conflict"], holds["foreign_memory"]


def grow(stage):
    memories = stage.world.provider.sdk().beta.memory_stores.memories
    memories.create(stage.inbox.id, path=f"/more/{stage.scope.proposals.count()}.md", content="")
    memories.update(stage.memory.id, memory_store_id=stage.inbox.id, content="More")


INBOX, LOOSE = "store_workspace inbox", "store_workspace loose"
IN_INBOX = f"{INBOX} memory"
STALE = {"seen": "older"}

CASES = [
    Case("GET", "scope_stores", MEMBERS, "scope"),
    Case("POST", "scope_stores", OWNER, "scope", lambda s: {"name": "Notes"}),
    Case("POST", "check_stores", OPERATORS, "scope"),
    Case("GET", "workspace_stores", ADMIN, "store_workspace"),
    Case("POST", "workspace_stores", ADMIN, "store_workspace", lambda s: {"name": "Loose"}),
    Case("GET", "store", ADMIN, LOOSE),
    Case("GET", "store", MEMBERS, "store_workspace reviewed"),
    Case("GET", "store", MEMBERS, INBOX),
    Case("GET", "store_settings", OWNER, INBOX),
    Case("POST", "store_settings", OWNER, INBOX, lambda s: NAMED),
    Case("GET", "assign_store", ADMIN, LOOSE),
    Case("POST", "assign_store", ADMIN, LOOSE, lambda s: {"scope": s.scope.name}),
    Case("GET", "archive_store", OWNER, INBOX),
    Case("POST", "archive_store", OWNER, INBOX, lambda s: {"name": "Wrong"}, (400,)),
    Case("GET", "delete_store", OWNER, INBOX),
    Case("POST", "delete_store", OWNER, INBOX, lambda s: {"name": "Wrong"}, (400,)),
    Case("GET", "store_versions", MEMBERS, INBOX),
    Case("POST", "store_versions", OWNER | {"auditor"}, INBOX, statuses=(200,)),
    Case("GET", "new_memory", OPERATORS, INBOX),
    Case("POST", "new_memory", OPERATORS, INBOX, lambda s: MEMORY, (400,)),
    Case("GET", "memory", MEMBERS, "store_workspace reviewed reviewed_memory"),
    Case("GET", "memory", MEMBERS, IN_INBOX),
    Case("POST", "memory", OPERATORS, IN_INBOX, lambda s: MEMORY | STALE, (409,)),
    Case("POST", "delete_memory", OPERATORS, IN_INBOX, lambda s: STALE, (409,)),
    Case("POST", "restore_version", OPERATORS, f"{IN_INBOX} old_version", lambda s: STALE, (409,)),
    Case("POST", "redact_version", OWNER, f"{IN_INBOX} old_version", statuses=(302, 400)),
    Case("GET", "hold", MEMBERS, "conflict"),
    Case("GET", "hold", MEMBERS, "intruder"),
    Case("POST", "hold", OWNER, "conflict", lambda s: {"remedy": "merge", "claim": "Both."}),
    Case("POST", "hold", OWNER, "conflict", lambda s: {"remedy": "reject_update"}),
    # The stage has a legal hold, which stops even an owner.
    Case("POST", "hold", OWNER, "intruder", lambda s: {"remedy": "delete_foreign"}, (400,)),
]
