"""/healthz, /readyz and /metrics.

They are answered ahead of the other layers, since whoever asks names a process by its IP address,
which is no allowed host, and has no session.
"""

import logging
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.utils.crypto import constant_time_compare

from reviewhub.jobs.latency import latencies
from reviewhub.queries.installation import files
from reviewhub.queries.keys import missed_a_rotation
from reviewhub.queries.metrics import journal_size

logger = logging.getLogger(__name__)


class ProbeMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        probe = PROBES.get(request.path_info)
        if probe is None:
            return self.get_response(request)
        safe = ("GET", "HEAD")
        response = probe(request) if request.method in safe else HttpResponseNotAllowed(safe)
        response["Cache-Control"] = "no-store"
        response["Content-Length"] = len(response.content)
        return response


def alive(_request: HttpRequest) -> HttpResponse:
    """Asks nothing else: restarting this process would not bring a database back."""
    return JsonResponse({"status": "ok"})


def ready(_request: HttpRequest) -> HttpResponse:
    """Without Redis or the files, people can still withdraw, so the process stays in service."""
    parts = {
        "database": _works(lambda: journal_size() >= 0),
        "keys": _works(lambda: not missed_a_rotation()),
        "files": _works(lambda: not files().exists("checks/ready", "0" * 64)),
    }
    if settings.REDIS_URL:
        parts["redis"] = latencies() is not None
    usable = parts["database"] and parts["keys"]
    status = "ok" if all(parts.values()) else "degraded" if usable else "unavailable"
    return JsonResponse({"status": status, **parts}, status=200 if usable else 503)


def _works(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception as error:
        logger.warning("A readiness check failed: %s", error)
        return False


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse(status=404)
    given = request.headers.get("Authorization", "")
    if not constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    from reviewhub.web.metrics import exposition

    return HttpResponse(exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")


PROBES = {"/healthz": alive, "/readyz": ready, "/metrics": metrics}
