"""What every view shares: who is signed in, safe redirects, and lists that page by key."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Generic, TypeVar

from allauth.account.authentication import get_authentication_records
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import register_converter
from django.urls.converters import StringConverter
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods

from reviewhub.actions.accounts import BY_LINK
from reviewhub.models import Person
from reviewhub.queries.actors import User
from reviewhub.queries.paging import rows_after

PAGE_SIZE = 50
Row = TypeVar("Row")
View = Callable[..., HttpResponseBase]


class IdConverter(StringConverter):
    regex = "[a-z]{3}_[0-9a-f]{24}"


register_converter(IdConverter, "id")


def as_id(text: str | None) -> str:
    """The text if it has the shape of an ID, so nothing else from a request reaches a query."""
    return text if text and re.fullmatch(IdConverter.regex, text) else ""


def user_of(request: HttpRequest, person: Person) -> User:
    methods = [
        record.get("type") or record["method"]
        for record in get_authentication_records(request, person)
    ]
    return User(person, "+".join(dict.fromkeys(methods)) or BY_LINK)


def signed_in(request: HttpRequest) -> User | None:
    person = getattr(request, "user", None)
    if not isinstance(person, Person):
        return None
    # Out of Django's lazy proxy, which slows every later look at it.
    return user_of(request, getattr(person, "_wrapped", person))


def page(*methods: str) -> Callable[[View], View]:
    """Limits a view to these methods and passes it the signed-in user."""

    def decorate(view: View) -> View:
        @require_http_methods([*methods, *(["HEAD"] if "GET" in methods else [])])
        @wraps(view)
        def with_user(request: HttpRequest, **ids: str) -> HttpResponseBase:
            return view(request, signed_in(request), **ids)

        return with_user

    return decorate


def back(request: HttpRequest, otherwise: str) -> HttpResponseRedirect:
    """To the form's `next`, if that is a page of this site."""
    wanted = request.POST.get("next", "")
    safe = (
        wanted.startswith("/")
        and wanted.isprintable()
        and url_has_allowed_host_and_scheme(wanted, None)
    )
    return HttpResponseRedirect(wanted if safe else otherwise)


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    # Query strings, or "" where there is no such page.
    next: str
    first: str


def paged(
    request: HttpRequest,
    rows: QuerySet[Any, Row],
    *,
    newest_first: bool = False,
    size: int = PAGE_SIZE,
) -> Page[Row]:
    """One page of rows in ID order. Its cost does not depend on how far in it is."""
    after = as_id(request.GET.get("after"))
    found: list[Any] = list(rows_after(rows, after, descending=newest_first)[: size + 1])
    return page_of(request, found, lambda row: row["id"] if isinstance(row, dict) else row.id, size)


def page_of(
    request: HttpRequest, found: list[Row], key: Callable[[Row], object], size: int = PAGE_SIZE
) -> Page[Row]:
    """`found` has one row more than a page if there is a next one."""
    return page_up_to(request, found[:size], str(key(found[size - 1])) if len(found) > size else "")


def page_up_to(request: HttpRequest, rows: list[Row], cursor: str) -> Page[Row]:
    """The next page begins after `cursor`. Without one, this is the last."""
    query = request.GET.copy()
    first = f"?{query.urlencode()}" if query.pop("after", None) else ""
    query["after"] = cursor
    return Page(rows, f"?{query.urlencode()}" if cursor else "", first)
