"""The journal's pages."""

import json
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from reviewhub.actions.journal_exports import begin_export
from reviewhub.formats.entry import detail_hash
from reviewhub.formats.merkle import InvalidProof, leaf_hash, verify_inclusion
from reviewhub.models import Entry
from reviewhub.models.journal import Audit
from reviewhub.queries import history
from reviewhub.queries.access import Right
from reviewhub.queries.actors import User
from reviewhub.queries.journal import Reader, lines_of, search
from reviewhub.queries.proofs import Inconsistent, current_checkpoint, inclusion_proofs
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.report import report
from reviewhub.queries.wording import names, worded
from reviewhub.web import checkpoints, journal_files
from reviewhub.web import journal_forms as queries
from reviewhub.web.forms import render_form
from reviewhub.web.pages import PAGE_SIZE, Page, page, page_of

_FILES = {
    "csv": (journal_files.as_csv, "text/csv; charset=utf-8"),
    "jsonl": (journal_files.as_jsonl, "application/jsonl"),
}


def _page(request: HttpRequest, rows: list[Any]) -> Page[Any]:
    return page_of(request, rows, lambda row: row.line.index)


def _last_audit() -> Audit | None:
    return Audit.objects.exclude(finished_at=None).order_by("id").last()


@page("GET")
def journal(request: HttpRequest, user: User) -> HttpResponse:
    reader = Reader.of(user)
    form = queries.JournalQuery(request.GET, reader)
    lines = search(reader, form.wanted, PAGE_SIZE + 1, form.before) if form.is_valid() else []
    listed = _page(request, worded(reader, lines))
    return render_form(
        request,
        "journal/list.html",
        form,
        page=listed,
        rows=listed.rows,
        reader=reader,
        may_export=reader.site or Reader.of(user, Right.EXPORT).scopes,
        checking=Audit.objects.filter(finished_at=None).exists(),
        audit=_last_audit(),
    )


@page("POST")
def export(request: HttpRequest, user: User) -> HttpResponseBase:
    form, kind = queries.JournalQuery(request.GET, Reader.of(user)), request.POST.get("format", "")
    if not form.is_valid() or kind not in _FILES:
        raise Refusal("Choose CSV or JSONL, and filters that the journal page accepts.")
    write, content_type = _FILES[kind]
    return StreamingHttpResponse(
        write(begin_export(user, form.wanted, kind), form.wanted),
        content_type=content_type,
        headers={"Content-Disposition": f'attachment; filename="journal.{kind}"'},
    )


@page("GET")
def entry(request: HttpRequest, user: User, index: int) -> HttpResponse:
    reader, rows = Reader.of(user), Entry.objects.filter(index=index)
    stored = rows.first()
    if stored is None or not reader.sees(stored.scope_id):
        raise NotVisible
    line = reader.shown(lines_of(rows)[0])
    ids = [("Actor", line.actor_id), ("Scope", line.scope_id), ("Record", line.record_id)]
    context: dict[str, Any] = {
        "row": worded(reader, [line])[0],
        "ids": [*ids, ("Subject", line.subject_id), *(("Related", each) for each in line.related)],
        "header": stored.header.decode(errors="replace"),
        "whole": line.scope_id in reader.whole,
    }
    try:
        checkpoint, note = current_checkpoint()
        proof = inclusion_proofs([index], checkpoint.size)[index]
        verify_inclusion(leaf_hash(stored.header), index, checkpoint.size, proof, checkpoint.root)
        context |= {"proof": [each.hex() for each in proof], "note": note}
    except (InvalidProof, Inconsistent) as problem:
        context["problem"] = problem
    if line.detail is not None:
        detail, salt = bytes(stored.detail or b""), bytes(stored.salt or b"")
        context |= {"detail": detail, "salt": salt.hex()}
        if json.dumps(detail_hash(salt, detail)) not in context["header"]:
            context["problem"] = "The detail is not the one that the header commits to."
    return render(request, "journal/entry.html", context)


@page("GET")
def received(request: HttpRequest, user: User) -> HttpResponse:
    reader = Reader.of(user)
    form = queries.ReceivedQuery(request.GET, reader)
    agent = form.cleaned_data["agent"] if form.is_valid() else ""
    return _supplied(request, reader, form, "What an agent received", (agent,) if agent else None)


@page("GET")
def recipients(request: HttpRequest, user: User) -> HttpResponse:
    reader = Reader.of(user)
    form = queries.RecipientsQuery(request.GET, reader)
    record = form.cleaned_data["record"] if form.is_valid() else ""
    revisions = history.revisions_of(record) if record else None
    return _supplied(request, reader, form, "Who received a record", revisions)


def _supplied(
    request: HttpRequest,
    reader: Reader,
    form: queries.Query,
    title: str,
    terms: tuple[str, ...] | None,
) -> HttpResponse:
    rows = history.supplied(reader, terms, PAGE_SIZE + 1, form.before) if terms else []
    context = {"title": title, "reader": reader, "asked": terms is not None}
    return render_form(request, "journal/supplied.html", form, page=_page(request, rows), **context)


@page("GET")
def deliverable(request: HttpRequest, user: User) -> HttpResponse:
    reader = Reader.of(user)
    form = queries.MomentQuery(request.GET, reader)
    rows, moment = [], None
    if form.is_valid() and (scope_id := form.cleaned_data["scope"]):
        moment = form.cleaned_data["at"] or timezone.now()
        if reader.sees(scope_id):
            rows = history.deliverable_at(reader, scope_id, moment, PAGE_SIZE + 1, form.before)
    listed = _page(request, rows)
    return render_form(request, "journal/deliverable.html", form, page=listed, moment=moment)


@page("GET")
def period_report(request: HttpRequest, user: User) -> HttpResponse:
    reader, now = Reader.of(user), timezone.now()
    form = queries.PeriodQuery(request.GET, reader)
    context: dict[str, Any] = {"reader": reader, "now": now, "audit": _last_audit()}
    if form.is_valid():
        scope_id = form.cleaned_data["scope"]
        if scope_id and not reader.sees(scope_id):
            raise NotVisible
        last = form.cleaned_data["last"] or now.replace(hour=0, minute=0, second=0, microsecond=0)
        first = form.cleaned_data["first"] or last - timedelta(days=29)
        until = last + timedelta(days=1)
        context |= {
            "report": report(reader, scope_id, first, until, whole="all" in request.GET),
            "scope": names([scope_id]).get(scope_id),
            "first": first,
            "last": last,
        }
    return render_form(request, "journal/report.html", form, **context)


urlpatterns = [
    path("journal/", journal, name="journal"),
    path("journal/<int:index>/", entry, name="entry"),
    path("journal/export/", export, name="export_journal"),
    path("journal/received/", received, name="received"),
    path("journal/recipients/", recipients, name="recipients"),
    path("journal/deliverable/", deliverable, name="deliverable"),
    path("journal/report/", period_report, name="period_report"),
    *checkpoints.urlpatterns,
]
