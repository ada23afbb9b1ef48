"""What the journal's pages read from their query strings."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.forms.utils import flatatt
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString

from reviewhub.models import Entry, Person, Scope
from reviewhub.queries.actors import COMMAND, SYSTEM
from reviewhub.queries.journal import Filter, Reader, one_of
from reviewhub.queries.mentions import TERM
from reviewhub.queries.people import names_of
from reviewhub.queries.sentences import SENTENCES
from reviewhub.web.forms import Day, Form
from reviewhub.web.pages import as_id
from reviewhub.web.tags import options

MOST_OFFERED = 100
OUTCOMES = ("done", "pending", "refused", "held", "unknown", "answered", "supported", "unsupported")


class Term(forms.CharField):
    def clean(self, value: Any) -> str:
        text: str = super().clean(value).removeprefix("sha256:")
        term = text if TERM.fullmatch(text) else text.lower()
        if term and not TERM.fullmatch(term):
            raise forms.ValidationError("Paste a whole ID, or a SHA-256 in hexadecimal.")
        return term


class QuickSelect(forms.Select):
    """Django renders two templates for each option, which would take most of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        listed = options({key: str(label) for key, label in self.choices}, value)
        return format_html("<select{}>{}</select>", flatatt({"name": name, **attrs}), listed)


class Code(forms.RegexField):
    """A list to pick from, though an address may name what is not on it."""

    def __init__(self, label: str, codes: Any = ()) -> None:
        choices = [("", "Any"), *((each, each) for each in codes)]
        widget = QuickSelect(choices=choices)
        super().__init__(r"^[a-z0-9_.]{1,40}\Z", label=label, required=False, widget=widget)


class Named(forms.CharField):
    """Takes the place of a list that would be too long. It gives an ID, as the list would."""

    def __init__(self, label: str, rows: QuerySet[Any], column: str) -> None:
        widget = forms.TextInput({"placeholder": f"{column.title()} or ID"})
        super().__init__(label=label, required=False, max_length=254, widget=widget)
        self._rows, self._column = rows, column

    def clean(self, value: Any) -> str:
        text: str = super().clean(value)
        if not text:
            return ""
        if row := self._rows.filter(**{self._column: text}).first():
            return str(row.id)
        if as_id(text) or text in (SYSTEM.id, COMMAND.id):
            return text
        raise forms.ValidationError(f"Give the exact {self._column}, or the ID.")


def _moment(label: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local", "step": "1"})
    return forms.DateTimeField(label=f"{label} (UTC)", required=False, widget=widget)


class Query(Form):
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    def __init__(self, data: QueryDict, reader: Reader) -> None:
        super().__init__(data, label_suffix="")
        self.in_many = len(reader.scopes) > MOST_OFFERED
        if "scope" in self.fields:
            scopes = Scope.objects.filter(Q() if reader.site else one_of("id", reader.scopes))
            self.offer("scope", scopes, "name")

    def offer(self, field: str, rows: QuerySet[Any], typed_as: str) -> None:
        """As a list where that is short. Finding the people of many scopes would be slow."""
        ids = [] if self.in_many else list(rows.values_list("id", flat=True)[: MOST_OFFERED + 1])
        if self.in_many or len(ids) > MOST_OFFERED:
            self.fields[field] = Named(field.title(), rows, typed_as)
            return
        named = dict(rows.values_list("id", "name")) if rows.model is Scope else names_of(ids)
        choices = sorted(named.items(), key=lambda choice: choice[1])
        self.fields[field].widget.choices = [("", "Any"), *choices]

    @property
    def before(self) -> int:
        after: int | None = self.cleaned_data["after"]
        return 2**62 if after is None else after


class JournalQuery(Query):
    q = Term(label="Any ID or hash", required=False)
    actor = Code("Actor")
    action = Code("Action", SENTENCES)
    outcome = Code("Outcome", OUTCOMES)
    scope = Code("Scope")
    record = Term(label="Record ID", required=False)
    since = _moment("From")
    until = _moment("Before")

    def __init__(self, data: QueryDict, reader: Reader) -> None:
        super().__init__(data, reader)
        people = Person.objects.all()
        if not reader.site:
            # Past and present members, and the admins who have acted there.
            entries = Entry.objects.filter(one_of("scope_id", reader.scopes))
            members = entries.filter(action="member.changed").values("subject_id")
            admins = people.filter(Exists(entries.filter(actor_id=OuterRef("id"))), is_admin=True)
            people = people.filter(id__in=members.union(admins.values("id")))
        self.offer("actor", people, "email")

    @property
    def wanted(self) -> Filter:
        typed = self.cleaned_data
        return Filter(
            (typed["q"],) if typed["q"] else (),
            actor_id=typed["actor"],
            action=typed["action"],
            outcome=typed["outcome"],
            scope_id=typed["scope"],
            record_id=typed["record"],
            since=typed["since"],
            until=typed["until"],
        )


class ReceivedQuery(Query):
    agent = Term(label="Agent or session ID", required=False)


class RecipientsQuery(Query):
    record = Term(label="Record ID", required=False)


class MomentQuery(Query):
    scope = Code("Scope")
    at = _moment("Time")


class PeriodQuery(Query):
    scope = Code("Scope")
    first = Day(label="First day (UTC)", required=False)
    last = Day(label="Last day (UTC)", required=False)

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if any(day and not 1970 <= day.year < 9999 for day in (first, last)):
            raise forms.ValidationError("Choose days from 1970 to 9998.")
        if first and last and first > last:
            self.add_error("last", "The last day is before the first.")
