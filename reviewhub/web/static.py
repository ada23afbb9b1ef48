"""Scripts and styles, compressed. Pages are not: their size could give a secret away."""

from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware  # type: ignore[import-untyped]


class StaticMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    def serve(self, static_file: object, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = super().serve(static_file, request)
        if request.method != "GET" or response.status_code != 200:
            return response
        return GZipMiddleware(self.get_response).process_response(request, response)
