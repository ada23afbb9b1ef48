"""One log line for each request, and an ID that ties it to its errors and its answer."""

import logging
import secrets
import time
from collections.abc import Callable
from http import HTTPMethod

from django.http import HttpRequest, HttpResponse

from reviewhub import logs

logger = logging.getLogger(__name__)


class RequestLogMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        request_id, started = secrets.token_hex(8), time.perf_counter()
        with logs.about(request_id=request_id):
            response = self.get_response(request)
            # The route's pattern, since an address can hold a one-time link or a search.
            fields = {
                "method": request.method if request.method in HTTPMethod.__members__ else "",
                "route": f"/{request.resolver_match.route}" if request.resolver_match else "",
                "status": response.status_code,
                "ms": round(1000 * (time.perf_counter() - started), 1),
            }
            level = logging.ERROR if response.status_code >= 500 else logging.INFO
            logger.log(level, "Request", extra={"fields": fields})
        response["X-Request-ID"] = request_id
        return response
