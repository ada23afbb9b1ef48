"""The WSGI application: headers, routing, one transaction a request, and error bodies."""

import hmac
import json
import logging
import secrets
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.http import parse_list_header
from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Request, Response

from . import agents, dreams, environments, events, memories, resources, sessions, stores, versions
from .call import Call, Endpoint, Json
from .database import PATIENCE_SECONDS, Database, is_busy
from .errors import ApiError, invalid

logger = logging.getLogger(__name__)

API_VERSIONS = ("2026-10-21", "2023-06-01")
MEMORY_BETA = "agent-memory-2026-07-22"
AGENTS_BETA = "managed-agents-2026-04-01"
DREAMS_BETA = "dreaming-2026-04-21"
REQUEST_BYTES = 32 * 1024 * 1024
HTTP_ERROR_TYPES = {404: "not_found_error", 413: "request_too_large"}

ENDPOINTS = [
    endpoint
    for module in (
        stores,
        memories,
        versions,
        agents,
        environments,
        sessions,
        events,
        resources,
        dreams,
    )
    for endpoint in module.routes
]
URLS = Map(
    [Rule(endpoint.path, methods=[endpoint.method], endpoint=endpoint) for endpoint in ENDPOINTS],
    merge_slashes=False,
).bind("local")


class LocalProvider:
    def __init__(self, database: Database, api_key: str, memories_per_store: int) -> None:
        self._database = database
        self._authorization = f"Bearer {api_key}".encode()
        self._memories_per_store = memories_per_store

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ, populate_request=False)
        request.max_content_length = REQUEST_BYTES
        request_id = f"req_{secrets.token_hex(12)}"
        try:
            status, reply = 200, self._answer(request)
        except Exception as error:
            refusal = _as_refusal(error, request_id)
            status = refusal.status
            reply = {"type": "error", "error": refusal.error, "request_id": request_id}
        response = Response(
            json.dumps(reply), status, {"request-id": request_id}, content_type="application/json"
        )
        return response(environ, start_response)

    def close(self) -> None:
        self._database.close()

    def _answer(self, request: Request) -> Json:
        offered = request.headers.get("authorization", "").encode("latin-1", "replace")
        if not hmac.compare_digest(offered, self._authorization):
            raise ApiError(401, "authentication_error", "The bearer key is missing or wrong.")
        endpoint: Endpoint
        endpoint, ids = URLS.match(request.path, request.method)
        _check_version_headers(request)
        query, body = endpoint.parse(request)
        try:
            with self._database.transaction(write=endpoint.writes) as db:
                call = Call(db, query, body, self._memories_per_store)
                reply: Json = endpoint.handler(call, **ids)
        finally:
            # Also after a 404, which is how the repeat of an interrupted erasure ends.
            if endpoint.erases and not self._database.purge_log(PATIENCE_SECONDS):
                raise ApiError(503, "api_error", "A reader still holds erased data. Try again.")
        return reply


def create_app(database: Path, api_key: str, *, memories_per_store: int = 2000) -> LocalProvider:
    if not api_key:
        raise ValueError("The Local provider needs an API key.")
    return LocalProvider(Database(database), api_key, memories_per_store)


def _check_version_headers(request: Request) -> None:
    if request.headers.get("anthropic-version") not in API_VERSIONS:
        raise invalid(f"anthropic-version must be {' or '.join(API_VERSIONS)}.")
    betas = set(parse_list_header(request.headers.get("anthropic-beta", "")))
    if request.path.startswith(stores.routes.prefix):
        if len(betas & {MEMORY_BETA, AGENTS_BETA}) != 1:
            raise invalid(f"anthropic-beta must name {MEMORY_BETA} or {AGENTS_BETA}, not both.")
    else:
        needed = DREAMS_BETA if request.path.startswith(dreams.routes.prefix) else AGENTS_BETA
        if needed not in betas:
            raise invalid(f"anthropic-beta must name {needed}.")


def _as_refusal(error: Exception, request_id: str) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, HTTPException) and error.code:
        error_type = HTTP_ERROR_TYPES.get(error.code, "invalid_request_error")
        return ApiError(error.code, error_type, f"{error.name}.")
    if is_busy(error):
        return ApiError(529, "overloaded_error", "The Local provider's database is busy.")
    logger.error("Local provider request %s failed", request_id, exc_info=error)
    return ApiError(500, "api_error", "The Local provider failed. Its log has the cause.")
