"""One request, as an endpoint sees it, and the table of endpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from werkzeug.wrappers import Request

from .errors import invalid

Json = dict[str, Any]


def overlay(base: Json, given: Json | None) -> Json:
    """`base` with the fields of `given`, where null means "leave as it is"."""
    return base | {name: value for name, value in (given or {}).items() if value is not None}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self) -> Json:
        return self.model_dump(exclude_unset=True)


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Call:
    db: Connection
    query: Any
    body: Any
    memories_per_store: int


Handler = TypeVar("Handler", bound=Callable[..., Json])


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Callable[..., Json]
    query: type[Query]
    body: type[Body]
    erases: bool
    writes: bool

    def parse(self, request: Request) -> tuple[Query, Body]:
        arguments = {
            name: values if name.endswith("[]") else values[-1]
            for name, values in request.args.lists()
        }
        data = request.get_data()
        if data and not request.is_json:
            raise invalid("The content type must be application/json.")
        try:
            return self.query.model_validate(arguments), self.body.model_validate_json(data or "{}")
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "body"
            raise invalid(f"{where:.200}: {first['msg']:.300}") from None


class Routes(list[Endpoint]):
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def on(
        self,
        method: str,
        path: str = "",
        *,
        query: type[Query] = Query,
        body: type[Body] = Body,
        erases: bool = False,
        writes: bool = False,
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            changes = writes or method != "GET"
            self.append(Endpoint(method, self.prefix + path, handler, query, body, erases, changes))
            return handler

        return register
