"""The API's routes, its OpenAPI document, and how each kind of error is answered."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_GET
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser
from pydantic import Field
from pydantic_core import from_json

from reviewhub.api import deliveries, proposals, pulls, records, scopes, sources
from reviewhub.api.calls import Bearer, unauthorised
from reviewhub.api.problems import MEDIA_TYPE, Problem
from reviewhub.api.shapes import Out, RefusedRecord
from reviewhub.queries.refusals import NotVisible, Refusal, status_of
from reviewhub.storage.files import StorageError

PREFIX = "api/v1/"
ERRORS_NAMED = 5


class ProblemDocument(Out):
    type: str
    title: str
    status: int
    detail: str
    field: str = Field("", description="The input at fault.")
    proposal_id: str = Field("", description="The earlier proposal of a repeated claim.")
    refused: list[RefusedRecord] = Field([], description="What the gate refused, and why.")


class StrictJson(Parser):
    """Refuses deep nesting, NaN, lone surrogates and anything but UTF-8."""

    def parse_body(self, request: HttpRequest) -> Any:
        return from_json(request.body, allow_inf_nan=False)


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def on_exception(self, request: HttpRequest, exc: Any) -> HttpResponse:
        return _problem_of(exc).response()


def _problem_of(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case Refusal():
            return Problem(status_of(error), str(error), field=error.field)
        case ValidationError():
            return _invalid(error.errors)
        case AuthenticationError():
            return unauthorised("Send a token in the header `Authorization: Bearer TOKEN`.")
        case HttpError():
            return Problem(error.status_code, f"The body is not usable JSON: {error.__cause__}.")
        case StorageError():
            return Problem(503, "The server cannot use its files. Try again later.")
        case _:
            raise error


def _invalid(errors: list[dict[str, Any]]) -> Problem:
    if any(error["loc"][0] == "path" for error in errors):
        return _problem_of(NotVisible())
    named = [(_field_of(error["loc"]), error["msg"]) for error in errors[:ERRORS_NAMED]]
    detail = " ".join(f"{field or 'The body'}: {message}." for field, message in named)
    return Problem(400, detail, field=named[0][0])


def _field_of(location: tuple[Any, ...]) -> str:
    """Without the part of the request, and the name of the view's argument."""
    return ".".join(map(str, location[2:] if location[0] == "body" else location[-1:]))[:100]


api = Api(
    title="ReviewHub",
    version="1",
    description="Propose claims and receive reviewed records. No route can approve.",
    auth=Bearer(),
    parser=StrictJson(),
    openapi_url=None,
    docs_url=None,
)
for subject in (scopes, sources, proposals, records, pulls, deliveries):
    api.add_router("", subject.router, tags=[subject.__name__.rpartition(".")[2]])


@cache
def openapi() -> dict[str, Any]:
    document = dict(api.get_openapi_schema(path_prefix=f"/{PREFIX}"))
    problem = ProblemDocument.model_json_schema(ref_template="#/components/schemas/{model}")
    document["components"]["schemas"] |= problem.pop("$defs") | {"Problem": problem}
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for methods in document["paths"].values():
        for operation in methods.values():
            operation["responses"] |= {
                "4XX": {"description": "Refused", "content": content},
                "503": {"description": "Try again later", "content": content},
            }
    return document


@require_GET
def openapi_json(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi())


routes, _, _ = api.urls
urlpatterns = [
    path(f"{PREFIX}openapi.json", openapi_json),
    # Without ninja's own view of the root, which answers with a page.
    path(PREFIX, include([each for each in routes if str(each.pattern)])),
]
