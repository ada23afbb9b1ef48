"""The base of every form. Forms read input; the actions decide what is acceptable."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal, status_of
from reviewhub.web.pages import as_id


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


class Form(forms.Form):
    refusal: Refusal | None = None

    @classmethod
    def of(cls, request: HttpRequest, **options: Any) -> Any:
        """Bound to the request if it is a POST."""
        if request.method == "POST":
            options |= {"data": request.POST, "files": request.FILES}
        return cls(label_suffix="", **options)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Shows an action's refusal on the form, with everything that was typed."""
        try:
            yield
        except (Forbidden, NotVisible):
            raise
        except Refusal as refusal:
            self.refusal = refusal
            self.add_error(refusal.field if refusal.field in self.fields else None, str(refusal))

    @property
    def status(self) -> int:
        if self.refusal:
            return status_of(self.refusal)
        return 400 if self.is_bound and self.errors else 200


def render_form(request: HttpRequest, template: str, form: Form, **context: Any) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=form.status)


class Text(forms.CharField):
    """Prose that the action checks, so that every way in refuses it in the same words."""

    def __init__(self, *, rows: int = 3, **options: Any) -> None:
        options.setdefault("widget", forms.Textarea({"rows": rows}))
        super().__init__(**options)
        self.validators = []

    def to_python(self, value: Any) -> str:
        # Browsers send every line break of a text area as CRLF, whatever was typed.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Day(forms.DateField):
    """A date, as its first moment in UTC."""

    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    input_formats = ["%Y-%m-%d"]

    def clean(self, value: Any) -> datetime | None:
        day = super().clean(value)
        return datetime.combine(day, time(), UTC) if day else None


class Ids(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        if not all(as_id(each) for each in value or []):
            raise forms.ValidationError("That is not an ID.")
        return list(value or [])
