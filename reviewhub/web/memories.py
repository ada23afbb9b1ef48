"""One memory of a store: its text, its versions, and what may be done to each."""

import json
from collections.abc import Iterator

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render

from reviewhub.actions.stores import log_export
from reviewhub.actions.updates import propose_old_version
from reviewhub.jobs.browse import live_memory, version_of, versions_of
from reviewhub.jobs.stores import change_memory, create_memory, delete_memory, redact_version
from reviewhub.provider.shapes import MemoryVersion
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.stores import Opened, open_store
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.history import history
from reviewhub.web.pages import page

MAX_CONTENT_BYTES = 102_400


class MemoryForm(Form):
    path = forms.CharField(max_length=1024, help_text="Such as /notes/deploys.md")
    content = Text(label="Text", rows=12, required=False, strip=False)

    def clean_content(self) -> bytes:
        content: bytes = self.cleaned_data["content"].encode()
        if len(content) > MAX_CONTENT_BYTES or b"\0" in content:
            raise forms.ValidationError(f"Give at most {MAX_CONTENT_BYTES:,} bytes, with no NUL.")
        return content


@page("GET", "POST")
def new_memory(request: HttpRequest, user: User, workspace_id: str, store_id: str) -> HttpResponse:
    store = open_store(user, workspace_id, store_id, Right.OPERATE)
    form = MemoryForm.of(request, initial={"path": request.GET.get("folder", "/")})
    if form.is_valid():
        with form.catching():
            made = create_memory(store, **form.cleaned_data)
            messages.success(request, "Memory created.")
            return redirect("memory", store.workspace.id, store_id, made.id)
    return render_form(request, "stores/new_memory.html", form, store=store)


@page("GET", "POST")
def memory(
    request: HttpRequest, user: User, workspace_id: str, store_id: str, memory_id: str
) -> HttpResponse:
    right = Right.OPERATE if request.method == "POST" else Right.READ
    store = open_store(user, workspace_id, store_id, right)
    live = live_memory(store, memory_id)
    text = (live.content or b"").decode() if live else ""
    form = MemoryForm.of(request, initial={"path": live.path if live else "", "content": text})
    if form.is_valid():
        content = form.cleaned_data["content"]
        # A browser rewrites line ends, which alone is no edit.
        untouched = content.decode() == text.replace("\r\n", "\n").replace("\r", "\n")
        with form.catching():
            change_memory(
                store,
                memory_id,
                seen=request.POST.get("seen", ""),
                path=form.cleaned_data["path"],
                content=None if untouched else content,
            )
            messages.success(request, "Memory saved.")
            return redirect(request.path)
    steps = history(request, store, memory_id)
    if live is None and not steps.rows and not steps.first:
        raise NotVisible
    records = store.registered.records.filter(memory_id=memory_id) if store.registered else None
    context = {"live": live, "memory_id": memory_id, "page": steps}
    record = records.first() if records is not None else None
    return render_form(request, "stores/memory.html", form, store=store, record=record, **context)


@page("POST")
def remove_memory(
    request: HttpRequest, user: User, workspace_id: str, store_id: str, memory_id: str
) -> HttpResponse:
    store = open_store(user, workspace_id, store_id, Right.OPERATE)
    delete_memory(store, memory_id, seen=request.POST.get("seen", ""))
    messages.success(request, "Memory deleted. Its versions remain until they are redacted.")
    return redirect("memory", store.workspace.id, store_id, memory_id)


@page("POST")
def restore(
    request: HttpRequest,
    user: User,
    workspace_id: str,
    store_id: str,
    memory_id: str,
    version_id: str,
) -> HttpResponse:
    store = open_store(user, workspace_id, store_id, Right.PROPOSE)
    old = version_of(store, memory_id, version_id)
    if old.content is None or old.path is None:
        raise Refusal("This version has no text to restore.")
    if store.registered and store.is_reviewed:
        scope_id = store.registered.scope_id
        proposal = propose_old_version(user, scope_id=scope_id, content=old.content)
        messages.success(request, "Proposed. The store changes once this is approved.")
        return redirect("review", proposal.id)
    store.can.require(Right.OPERATE)
    if seen := request.POST.get("seen"):
        change_memory(store, memory_id, seen=seen, path=None, content=old.content)
    else:
        memory_id = create_memory(store, path=old.path, content=old.content).id
    messages.success(request, "Restored as a new version.")
    return redirect("memory", store.workspace.id, store_id, memory_id)


@page("POST")
def redact(
    request: HttpRequest,
    user: User,
    workspace_id: str,
    store_id: str,
    memory_id: str,
    version_id: str,
) -> HttpResponse:
    store = open_store(user, workspace_id, store_id, Right.OWN)
    require_recent_proof(request, "the version will be redacted")
    redact_version(store, version_of(store, memory_id, version_id))
    messages.success(request, "Version redacted.")
    return redirect("memory", store.workspace.id, store_id, memory_id)


@page("GET", "POST")
def versions(
    request: HttpRequest, user: User, workspace_id: str, store_id: str
) -> HttpResponse | StreamingHttpResponse:
    """POST exports them."""
    exporting = request.method == "POST"
    store = open_store(user, workspace_id, store_id, Right.EXPORT if exporting else Right.READ)
    if not exporting:
        context = {"store": store, "page": history(request, store, None)}
        return render(request, "stores/versions.html", context)
    log_export(store)
    return StreamingHttpResponse(
        (f"{json.dumps(line, ensure_ascii=False)}\n" for line in _export(store)),
        content_type="application/jsonl; charset=utf-8",
        headers={"content-disposition": f'attachment; filename="{store_id}-versions.jsonl"'},
    )


def _export(store: Opened) -> Iterator[dict[str, object]]:
    """The status line has left before the provider can fail, so the last line says how it ended."""
    try:
        yield from map(_exported, versions_of(store))
    except Refusal as refusal:
        yield {"complete": False, "error": str(refusal)}
    else:
        yield {"complete": True, "local": store.workspace.is_local}


def _exported(version: MemoryVersion) -> dict[str, object]:
    content = None if version.content is None else version.content.decode()
    return vars(version) | {"content": content, "created_at": version.created_at.isoformat()}
