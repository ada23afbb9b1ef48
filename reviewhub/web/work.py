"""Starting a work session, and the page of a work session or a pull."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from reviewhub.actions.work import start_work_session
from reviewhub.models import Consumer, Delivery, Kind, Scope
from reviewhub.queries.access import Right, find, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.deliveries import model_of, spent_this_month
from reviewhub.queries.joints import joint_of
from reviewhub.queries.people import names_of
from reviewhub.queries.refusals import NotVisible, Refusal
from reviewhub.queries.selections import Selection
from reviewhub.queries.sources import agents_of
from reviewhub.queries.work import WorkState, work_status
from reviewhub.web import consumers
from reviewhub.web.forms import Form, Ids, Text, render_form
from reviewhub.web.pages import as_id, page
from reviewhub.web.runs import shown_events
from reviewhub.web.scopes import open_scope
from reviewhub.web.tags import spelled


class WorkForm(Form):
    task = Text(rows=5)
    consumer = forms.ChoiceField(label="Agent")
    kind = forms.ChoiceField(
        label="From this scope",
        required=False,
        choices=[("", "Records of every kind"), *Kind.choices],
    )
    joined = Text(
        rows=2,
        label="Also every record of these scopes (optional)",
        required=False,
        help_text="One scope's name on each line, such as a customer's. Each must have this agent.",
    )
    records = Ids(required=False)


def _named_scopes(user: User, typed: str) -> list[str]:
    names = [line.strip() for line in typed.splitlines() if line.strip()]
    mine = Scope.objects.filter(id__in=scope_ids(user, Right.DELIVER))
    found = (
        {} if "\0" in typed else dict(mine.filter(name__in=names[:100]).values_list("name", "id"))
    )
    for name in names:
        if name not in found:
            raise Refusal(f"You are not a reviewer of a scope named {name[:100]}.", field="joined")
    return [found[name] for name in names]


@page("GET", "POST")
def new_work(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    _, context = open_scope(user, scope_id, Right.DELIVER, "runs")
    form = WorkForm.of(request)
    agents = sorted(agents_of(scope_id), key=lambda each: each.slot != Consumer.Slot.WORK)
    form.fields["consumer"].choices = [
        (each.id, spelled(f"{each.label} ({model_of(each) or 'being set up'})")) for each in agents
    ]
    if form.is_valid():
        typed = form.cleaned_data
        own = Selection(scope_id, typed["records"], as_id(request.GET.get("source")), typed["kind"])
        with form.catching():
            sets = [own, *map(Selection, _named_scopes(user, typed["joined"]))]
            started = start_work_session(
                user, consumer_id=typed["consumer"], task=typed["task"], sets=sets
            )
            return redirect("delivery", started.id)
    spent = spent_this_month(scope_id, timezone.now())
    return render_form(request, "runs/new_work.html", form, spent=spent, **context)


@page("GET")
def delivery(request: HttpRequest, user: User, delivery_id: str) -> HttpResponse:
    rows = Delivery.objects.exclude(kind=Delivery.Kind.RUN).select_related("scope__workspace")
    found, can = find(user, rows, delivery_id, Right.READ)
    work = work_status(found, user)
    items = found.items.select_related("revision__proposal").defer("revision__content")
    context = {
        "delivery": found,
        "scope": found.scope,
        "can": can,
        "work": work,
        "send": work.send,
        "caller": names_of([found.caller_id]).get(found.caller_id, found.caller_id),
        "events": shown_events(work.tool_events),
        "items": items.order_by("id"),
        "refused": {each.revision_id for each in work.refused},
        "others": [part for part in work.parts if part.id != found.id],
        "cancellable": work.status in (WorkState.STARTING, WorkState.HELD)
        and not work.send.marked_at,
    }
    return render(request, "runs/delivery.html", context)


@page("GET")
def joint_message(request: HttpRequest, user: User, delivery_id: str) -> HttpResponse:
    found, _ = find(user, Delivery.objects.all(), delivery_id, Right.READ)
    joint = joint_of(found)
    if not (joint and joint.message and work_status(found, user).whole):
        raise NotVisible
    return HttpResponse(joint.message, content_type="text/plain; charset=utf-8")


urlpatterns = [
    path("scopes/<id:scope_id>/work/new/", new_work, name="new_work"),
    path("deliveries/<id:delivery_id>/", delivery, name="delivery"),
    path("deliveries/<id:delivery_id>/message/", joint_message, name="joint_message"),
    *consumers.urlpatterns,
]
