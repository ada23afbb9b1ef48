import hashlib
from datetime import timedelta, timezone

import pytest
from anthropic import BadRequestError, ConflictError, NotFoundError

from tests.support.faults import FaultyProvider


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_store_is_updated_archived_and_deleted(api):
    stores = api.memory_stores
    store = stores.create(name="n", metadata={"a": "1", "b": "2"})
    assert (store.description, store.archived_at) == ("", None)
    changed = stores.update(store.id, description="d", name=None, metadata={"a": None, "c": "3"})
    assert (changed.name, changed.description, changed.metadata) == ("n", "d", {"b": "2", "c": "3"})
    assert changed.updated_at > store.updated_at
    archived = stores.archive(store.id)
    assert stores.archive(store.id) == stores.retrieve(store.id) == archived
    assert list(stores.list()) == []
    assert list(stores.list(include_archived=True)) == [archived]
    assert stores.delete(store.id).type == "memory_store_deleted"
    with pytest.raises(NotFoundError):
        stores.retrieve(store.id)


@pytest.mark.parametrize(
    "fields",
    [
        {"name": ""},
        {"name": "n" * 256},
        {"name": "line\n"},
        {"name": 7},
        {"description": "d" * 1025},
        {"metadata": {str(n): "" for n in range(17)}},
        {"metadata": {"k" * 65: ""}},
        {"metadata": {"k": "v" * 513}},
        {"extra_body": {"colour": "red"}},
        {"extra_query": {"colour": "red"}},
    ],
)
def test_bad_store_fields_are_refused(api, store_id, fields):
    with pytest.raises(BadRequestError):
        api.memory_stores.create(**{"name": "n"} | fields)
    with pytest.raises(BadRequestError):
        api.memory_stores.update(store_id, **fields)


def test_archived_store_allows_only_reading_deleting_and_redacting(
    api, memories, versions, store_id
):
    memory = memories.create(store_id, path="/a", content="x")
    api.memory_stores.archive(store_id)
    with pytest.raises(BadRequestError):
        memories.create(store_id, path="/b", content="x")
    with pytest.raises(BadRequestError):
        memories.update(memory.id, memory_store_id=store_id, content="y")
    with pytest.raises(BadRequestError):
        api.memory_stores.update(store_id, name="other")
    assert memories.retrieve(memory.id, memory_store_id=store_id).content == "x"
    memories.delete(memory.id, memory_store_id=store_id)
    assert versions.redact(memory.memory_version_id, memory_store_id=store_id).redacted_at


@pytest.mark.parametrize("text", ["", "e\u0301\r\n\x00\u2028😀", "é" * 51_200], ids=len)
def test_content_comes_back_unchanged_and_only_in_the_full_view(memories, store_id, text):
    memory = memories.create(store_id, path="/a", content=text)
    assert (memory.content, memory.content_sha256) == (None, sha256(text))
    assert memory.content_size_bytes == len(text.encode())
    assert memories.retrieve(memory.id, memory_store_id=store_id).content == text
    assert memories.retrieve(memory.id, memory_store_id=store_id, view="basic") == memory
    assert list(memories.list(store_id)) == [memory]
    assert memories.list(store_id, view="full").data[0].content == text


@pytest.mark.parametrize("content", [None, "é" * 51_200 + "x"], ids=["null", "one byte over"])
def test_bad_content_is_refused(memories, store_id, content):
    with pytest.raises(BadRequestError):
        memories.create(store_id, path="/a", content=content)


def test_path_rules(memories, store_id):
    memory = memories.create(store_id, path="/a" * 20, content="")
    memories.create(store_id, path="/" + "b" * 1023, content="")
    shapes = ["", "/", "c", "c/d", "/c/", "/c//d", "/.", "/c/../d", "/c" * 21, "/" + "é" * 512]
    for path in [*shapes, "/c\n", "/c\x00", "/c\u200b", "/c\u2028", "/c\u2029", "/e\u0301"]:
        with pytest.raises(BadRequestError):
            memories.create(store_id, path=path, content="")
        with pytest.raises(BadRequestError):
            memories.update(memory.id, memory_store_id=store_id, path=path)


@pytest.mark.parametrize("path", ["/a/b", "/a", "/a/b/c"])
def test_path_conflict_names_the_occupant(memories, store_id, path):
    occupant = memories.create(store_id, path="/a/b", content="x")
    neighbour = memories.create(store_id, path="/a-b", content="x")
    with pytest.raises(ConflictError) as refusal:
        memories.create(store_id, path=path, content="x")
    error = refusal.value.body["error"]
    assert error["type"] == "memory_path_conflict_error"
    assert (error["conflicting_path"], error["conflicting_memory_id"]) == ("/a/b", occupant.id)
    with pytest.raises(ConflictError):
        memories.update(neighbour.id, memory_store_id=store_id, path=path)
    assert memories.update(occupant.id, memory_store_id=store_id, path=path).path == path


def test_preconditions_and_history(memories, versions, store_id):
    here = {"memory_store_id": store_id}
    memory = memories.create(store_id, path="/a", content="one")
    memories.create(store_id, path="/other", content="x")
    guard = {"type": "content_sha256", "content_sha256": sha256("one")}
    edited = memories.update(memory.id, content="two", precondition=guard, **here)
    with pytest.raises(ConflictError) as refusal:
        memories.update(memory.id, content="three", precondition=guard, **here)
    assert refusal.value.type == "memory_precondition_failed_error"
    with pytest.raises(ConflictError):
        memories.delete(memory.id, expected_content_sha256=sha256("one"), **here)
    assert memories.update(memory.id, content="two", **here) == edited
    memories.update(memory.id, path="/b", **here)
    with pytest.raises(BadRequestError):
        versions.redact(memories.retrieve(memory.id, **here).memory_version_id, **here)
    memories.delete(memory.id, expected_content_sha256=sha256("two"), **here)

    history = versions.list(store_id, memory_id=memory.id, view="full", limit=1)
    assert [(v.operation, v.path, v.content) for v in history] == [
        ("deleted", "/b", None),
        ("modified", "/b", "two"),
        ("modified", "/a", "two"),
        ("created", "/a", "one"),
    ]
    assert len(versions.list(store_id, operation="created").data) == 2
    assert len(versions.list(store_id, api_key_id="apikey_local").data) == 5
    assert versions.list(store_id, session_id="sesn_1").data == []
    gone = versions.redact(memory.memory_version_id, **here)
    assert (gone.content, gone.path, gone.content_sha256, gone.content_size_bytes) == (None,) * 4
    assert versions.retrieve(gone.id, **here) == versions.redact(gone.id, **here) == gone
    assert versions.retrieve(edited.memory_version_id, **here).content == "two"


def test_items_are_not_reachable_through_another_store(api, memories, versions, store_id):
    memory = memories.create(store_id, path="/a", content="x")
    other = api.memory_stores.create(name="other").id
    for method in (memories.retrieve, memories.update, memories.delete):
        with pytest.raises(NotFoundError):
            method(memory.id, memory_store_id=other)
    for method in (versions.retrieve, versions.redact):
        with pytest.raises(NotFoundError):
            method(memory.memory_version_id, memory_store_id=other)
    assert memories.list(other).data == versions.list(other).data == []


def test_full_store_allows_edits_and_frees_a_place_on_delete(tmp_path):
    stores = FaultyProvider(tmp_path / "small", "k", memories_per_store=1).sdk().beta.memory_stores
    store_id = stores.create(name="n").id
    memory = stores.memories.create(store_id, path="/a", content="")
    with pytest.raises(BadRequestError, match="full"):
        stores.memories.create(store_id, path="/b", content="")
    stores.memories.update(memory.id, memory_store_id=store_id, content="x")
    stores.memories.delete(memory.id, memory_store_id=store_id)
    assert stores.memories.create(store_id, path="/b", content="").path == "/b"


@pytest.mark.parametrize("limit", [1, 2, 100])
def test_prefix_and_depth(memories, store_id, limit):
    paths = ["/n-old/x", "/n/a", "/n/d/1", "/n/d/2", "/n/d0", "/n/e/f/g", "/n/é", "/n0"]
    for path in reversed(paths):
        memories.create(store_id, path=path, content="")

    def listed(**query):
        return [item.path for item in memories.list(store_id, limit=limit, **query)]

    assert listed() == paths
    assert listed(path_prefix="/n/") == paths[1:-1]
    assert listed(depth=1) == ["/n-old/", "/n/", "/n0"]
    assert listed(path_prefix="/n/", depth=1) == ["/n/a", "/n/d/", "/n/d0", "/n/e/", "/n/é"]


def test_page_sizes_and_paging_past_a_delete(memories, versions, store_id):
    made = [memories.create(store_id, path=f"/{n:02}", content="") for n in range(25)]
    for resource in (memories, versions):
        assert len(resource.list(store_id).data) == 20
        assert len(resource.list(store_id, limit=100, view="full").data) == 20
        assert resource.list(store_id, limit=25).next_page is None
    first = memories.list(store_id)
    memories.delete(made[0].id, memory_store_id=store_id)
    assert first.get_next_page().data == made[20:]


@pytest.mark.parametrize(
    "query",
    [{"limit": 0}, {"limit": 101}, {"page": "x"}, {"page": "page_eA=="}, {"view": "all"}],
    ids=str,
)
def test_bad_list_parameters_are_refused(memories, versions, store_id, query):
    for resource in (memories, versions):
        with pytest.raises(BadRequestError):
            resource.list(store_id, **query)


def test_time_filters_are_exact_in_any_zone(api):
    made = [api.memory_stores.create(name="same") for _ in range(5)]
    since = made[1].created_at.astimezone(timezone(timedelta(hours=5, minutes=30)))
    found = api.memory_stores.list(created_at_gte=since, created_at_lte=made[3].created_at, limit=1)
    assert list(found) == made[3:0:-1]
