"""The routes that a customer may use. Any other, also one added later, refuses them."""

from collections.abc import Iterable
from functools import wraps

from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, URLResolver

from reviewhub.queries.access import require_colleague
from reviewhub.web.pages import View, signed_in

_ALSO_FOR_CUSTOMERS = {"home", "notifications", "passkeys", "passkey_challenge", "erasure_receipt"}


def closed_to_customers(patterns: Iterable[URLPattern | URLResolver]) -> list[URLPattern]:
    """Public routes stay public."""
    closed = []
    for each in patterns:
        if isinstance(each, URLResolver):
            raise TypeError("Included routes would be left open. List them one by one.")
        is_open = each.name in _ALSO_FOR_CUSTOMERS or not getattr(
            each.callback, "login_required", True
        )
        view = each.callback if is_open else _for_colleagues(each.callback)
        closed.append(URLPattern(each.pattern, view, each.default_args, each.name))
    return closed


def _for_colleagues(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **ids: str) -> HttpResponseBase:
        if user := signed_in(request):
            require_colleague(user)
        return view(request, **ids)

    return guarded
