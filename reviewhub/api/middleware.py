"""Answers /api/ ahead of the session, CSRF and sign-in layers, so no cookie is read or set."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve

from reviewhub.api.problems import Problem

# Named, not imported: django-ninja loads with the first API request.
URLCONF = "reviewhub.api.app"
logger = logging.getLogger(__name__)


class ApiMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith("/api/"):
            return self.get_response(request)
        try:
            response = _answer(request)
        except Problem as problem:
            response = problem.response()
        except Exception:
            logger.exception("An API request failed")
            response = Problem(500, "The server failed. Its log has the cause.").response()
        response["Cache-Control"] = "no-store"
        response["Content-Length"] = len(response.content)
        return response


def _answer(request: HttpRequest) -> HttpResponse:
    try:
        request.get_host()
        found = request.resolver_match = resolve(request.path_info, URLCONF)
    except DisallowedHost:
        raise Problem(400, "The Host header is not this server's address.") from None
    except Resolver404:
        raise Problem(404, "There is no such route. /api/v1/openapi.json lists them.") from None
    if (request.encoding or "utf-8").lower() != "utf-8":
        raise Problem(415, "Requests must be encoded as UTF-8.")
    if request.META.get("QUERY_STRING", "").count("&") >= settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:
        raise Problem(400, "The address has too many parameters.")
    if "%00" in request.GET.urlencode():
        raise Problem(400, "The address contains a NUL character.")
    is_source = request.path_info.endswith("/sources")
    limit = settings.API_MAX_SOURCE_BODY_BYTES if is_source else settings.API_MAX_BODY_BYTES
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
        raise Problem(413, f"The request is larger than {limit:,} bytes.")
    response: HttpResponse = found.func(request, **found.kwargs)
    if response.status_code == 405:
        allowed = response["Allow"]
        raise Problem(405, f"This route takes {allowed}.", headers={"Allow": allowed})
    return response
