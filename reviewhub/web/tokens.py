"""A scope's API tokens."""

from html import escape
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.urls import path, reverse
from django.utils.safestring import SafeString

from reviewhub.actions.tokens import (
    DEFAULT_DAYS,
    DEFAULT_RIGHTS,
    MOST_DAYS,
    make_token,
    pause_token,
    renew_token,
    revoke_token,
)
from reviewhub.models import Scope
from reviewhub.models.tokens import ApiToken, TokenRight
from reviewhub.queries.access import Access, Right, needed_to_lend, scope_ids
from reviewhub.queries.actors import User
from reviewhub.queries.tokens import pull_consumers, state_of
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.forms import Form, render_form
from reviewhub.web.pages import as_id, back, page, paged
from reviewhub.web.scopes import open_scope
from reviewhub.web.tags import spelled

MOST_SCOPES_OFFERED = 200


class QuickCheckboxes(forms.CheckboxSelectMultiple):
    """Django renders three templates for each box, which would take most of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        boxes = "".join(
            f'<div><label><input type="checkbox" name="{name}" value="{escape(key)}"'
            f"{' checked' if key in (value or ()) else ''}> {escape(str(label))}</label></div>"
            for key, label in self.choices
        )
        return SafeString(f'<div id="{attrs["id"]}">{boxes}</div>')


class TokenForm(Form):
    name = forms.CharField(max_length=100, help_text="Reviewers see it beside what it proposes.")
    rights = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, initial=DEFAULT_RIGHTS)
    consumer = forms.ChoiceField(label="Fetches as", required=False)
    also = forms.MultipleChoiceField(
        label="Also in these scopes", required=False, widget=QuickCheckboxes
    )
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=MOST_DAYS, initial=DEFAULT_DAYS
    )

    def offer(self, user: User, scope: Scope, can: Access) -> None:
        """Only what this person may lend."""
        names = pull_consumers(scope.id).order_by("name").values_list("name", flat=True)
        others = Scope.objects.filter(id__in=scope_ids(user, Right.PROPOSE), withdrawn_at=None)
        others = others.exclude(id=scope.id).order_by("name")[:MOST_SCOPES_OFFERED]
        choices = {
            "rights": [
                (right, label)
                for right, label in TokenRight.choices
                if can.rights.issuperset(needed_to_lend([right]))
                and (right != TokenRight.CREATE_SCOPES or user.person.is_admin)
            ],
            "consumer": [("", "Nobody"), *((n, spelled(n)) for n in names)] if names else [],
            "also": [(key, spelled(name)) for key, name in others.values_list("id", "name")],
        }
        for name, offered in choices.items():
            field = self.fields[name]
            if offered and isinstance(field, forms.ChoiceField):
                field.choices = offered
            else:
                del self.fields[name]


def _prove_for(request: HttpRequest, rights: list[str]) -> None:
    # No token erases, but what one withdraws is erased when the retention period ends.
    if TokenRight.WITHDRAW in rights:
        require_recent_proof(request, "you will get a token that can withdraw")


@page("GET", "POST")
def tokens(request: HttpRequest, user: User, scope_id: str) -> HttpResponse:
    right = Right.PROPOSE if request.method == "POST" else Right.READ
    scope, context = open_scope(user, scope_id, right, "tokens")
    renewed = as_id(request.POST.get("renew"))
    if renewed:
        for token in ApiToken.objects.filter(id=renewed, made_by=user.person):
            _prove_for(request, token.rights)
        context["made"] = renew_token(user, scope_id=scope_id, token_id=renewed)
    form = TokenForm(label_suffix="") if renewed else TokenForm.of(request)
    form.offer(user, scope, context["can"])
    if form.is_valid():
        _prove_for(request, form.cleaned_data["rights"])
        with form.catching():
            context["made"] = make_token(user, scope_id=scope_id, **form.cleaned_data)
    rows = ApiToken.objects.filter(grants__scope=scope).annotate(
        consumer=F("grants__consumer__name"),
        created_scope=F("grants__created_scope"),
        is_template=F("grants__is_template"),
    )
    listed = paged(request, rows.select_related("made_by"), newest_first=True)
    return render_form(
        request,
        "scopes/tokens.html",
        form,
        page=listed,
        tokens=[(token, state_of(token)) for token in listed.rows],
        url=settings.PUBLIC_URL,
        **context,
    )


@page("POST")
def pause(request: HttpRequest, user: User, token_id: str) -> HttpResponse:
    paused = "resume" not in request.POST
    scope_id = pause_token(user, token_id=token_id, paused=paused)
    messages.success(request, "Token paused." if paused else "Token resumed.")
    return back(request, reverse("tokens", args=[scope_id]))


@page("POST")
def revoke(request: HttpRequest, user: User, token_id: str) -> HttpResponse:
    scope_id = revoke_token(user, token_id=token_id)
    messages.success(request, "Token revoked.")
    return back(request, reverse("tokens", args=[scope_id]))


urlpatterns = [
    path("scopes/<id:scope_id>/tokens/", tokens, name="tokens"),
    path("tokens/<id:token_id>/pause/", pause, name="pause_token"),
    path("tokens/<id:token_id>/revoke/", revoke, name="revoke_token"),
]
