from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from reviewhub.queries.refusals import Refusal, status_of
from reviewhub.storage.files import StorageError


class RefusalMiddleware:
    """Shows a refusal that no form caught as a page, and keeps pages out of caches."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # Django decodes input as the request says, and some charsets can spell lone surrogates.
        if (request.encoding or "utf-8").lower() != "utf-8":
            request.encoding = "utf-8"
            return _refused(request, "Requests must be encoded as UTF-8.", 400)
        if "%00" in request.GET.urlencode():
            return _refused(request, "The address contains a NUL character.", 400)
        response = self.get_response(request)
        response.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Refusal):
            return _refused(request, str(exception), status_of(exception))
        if isinstance(exception, StorageError) and request.user.is_authenticated:
            return _refused(request, str(exception), 503)
        return None


def _refused(request: HttpRequest, sentence: str, status: int) -> HttpResponse:
    return render(request, "refused.html", {"sentence": sentence, "status": status}, status=status)
