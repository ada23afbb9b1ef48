import json

from reviewhub.models import Entry, Proposal
from reviewhub.models.stores import KeptVersion
from tests.jobs.test_drift import NO_HISTORY, check
from tests.support.faults import drop_after_commit
from tests.support.world import client_of, open_holds, reasons, remedy, supplied, work


def url_of(store):
    return f"/stores/{store.workspace_id}/{store.provider_id}/"


def versions(client, url):
    return [step.version for step in client.get(url).context["page"].rows]


def outcomes(action):
    entries = Entry.objects.filter(action=action).order_by("index")
    return list(entries.values_list("outcome", flat=True))


def test_an_inbox_store_from_creation_to_deletion(world):
    client = client_of(world.owner)
    world.provider.inject("POST", "/memory_stores$", drop_after_commit())
    store = client.post(f"/scopes/{world.scope.id}/stores/", {"name": "Notes"})["location"]
    url = client.post(f"{store}new/", {"path": "/a/b.md", "content": " one\n"})["location"]
    assert "/a/b.md" in client.get(store, {"folder": "/a/"}).text
    assert client.post(f"{store}new/", {"path": "/a", "content": "x"}).status_code == 400

    [first] = versions(client, url)
    client.post(url, {"path": "/c.md", "content": "two", "seen": first.id})
    stale = client.post(url, {"path": "/c.md", "content": "typed", "seen": first.id})
    assert (stale.status_code, "typed" in stale.text) == (409, True)
    client.post(f"{url}{first.id}/restore/", {"seen": versions(client, url)[0].id})
    assert world.memories() == {"/c.md": b" one\n"}

    head = versions(client, url)[0]
    assert client.post(f"{url}{head.id}/redact/").status_code == 400
    client.post(f"{url}{first.id}/redact/")
    world.provider.inject("DELETE", "/memories/", drop_after_commit())
    assert "may have been made" in client.post(f"{url}delete/", {"seen": head.id}).text
    assert outcomes("memory.delete") == ["pending", "unknown"]
    assert outcomes("memory.create") == ["pending", "done", "pending", "refused"]
    *lines, last = map(json.loads, client.post(f"{store}versions/").getvalue().splitlines())
    assert [line["content"] for line in lines] == [None, " one\n", "two", None]
    assert last == {"complete": True, "local": True}

    client.post(f"{store}settings/", {"name": "Old notes"})
    assert client.post(f"{store}delete/", {"name": "Notes"}).status_code == 400
    client.post(f"{store}delete/", {"name": "Old notes"})
    assert client.get(store).status_code == 404
    assert "Deleted" in client.get(f"/scopes/{world.scope.id}/stores/").text


def test_an_assigned_store_leaves_the_admin_s_sight(world):
    admin, owner = client_of(world.admin), client_of(world.owner)
    listing = f"/workspaces/{world.scope.workspace_id}/stores/"
    store = admin.post(listing, {"name": "Loose"})["location"]
    assert ("Loose" in admin.get(listing).text, owner.get(store).status_code) == (True, 404)
    admin.post(f"{store}assign/", {"scope": world.scope.name})
    assert (admin.get(store).status_code, owner.get(store).status_code) == (404, 200)
    assert admin.get(listing).context["page"].rows == []


def test_a_reviewed_store_changes_only_by_proposal_and_keeps_its_history(world):
    old = world.stored()
    new = world.successor(old)
    work()
    world.edit_store(old, content="a password")
    check(world)
    held = open_holds()[0]
    remedy(world, "store_differs", "rewrite")
    client, store = client_of(world.owner), url_of(old.record.store)
    url = f"{store}memories/{old.record.memory_id}/"
    head, leak, _, first = versions(client, url)
    for path in (url, f"{url}delete/", f"{store}new/"):
        assert client.post(path, {"path": "/x", "content": "x", "seen": head.id}).status_code == 400

    client.post(f"{url}{leak.id}/redact/")
    check(world)
    held.refresh_from_db()
    assert "text" not in held.found
    assert {each.content for each in KeptVersion.objects.all()} == {old.content, new.content, None}
    world.provider.inject(*NO_HISTORY)
    assert [each.content for each in versions(client, url)][1:] == [None, new.content, old.content]

    client.post(f"{url}{first.id}/restore/")
    proposal = Proposal.objects.get(decided_at=None)
    assert (proposal.claim, proposal.replaces_id) == (old.proposal.claim, new.id)
    assert list(world.memories().values()) == [new.content]


def test_archiving_and_deleting_a_reviewed_store_strands_nothing(world):
    revision = world.stored()
    client, store = client_of(world.owner), url_of(revision.record.store)
    confirmed = {"name": f"ReviewHub {world.scope.id}"}
    assert client.post(f"{store}delete/", confirmed).status_code == 400
    assert client.post(f"{store}archive/", confirmed).status_code == 302
    work()
    assert client.post(f"{store}delete/", confirmed).status_code == 302
    check(world)
    world.run(revision)
    assert (reasons(), supplied(world)) == ([], [[revision.content]] * 2)
