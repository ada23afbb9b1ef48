"""Dataclasses as canonical JSON (RFC 8785), with camelCase keys and checked types.

A field may be `str`, `int`, `bool`, `datetime`, `X | None`, `tuple[X, ...]` or another such
dataclass. Every refusal is a ValueError.
"""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from reviewhub.formats.times import format_instant, parse_time

T = TypeVar("T")

_MAX_INTEGER = 2**53 - 1
# With ASCII keys and no floats this writes RFC 8785, several times faster than a general encoder.
_ENCODER = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))


class _Codec(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def to_object(instance: Any) -> dict[str, Any]:
    document = {}
    for name, key, codec in _layout(instance.__class__):
        try:
            document[key] = codec.write(getattr(instance, name))
        except ValueError as problem:
            raise ValueError(f"{key} {problem}") from None
    return document


def from_object(cls: Callable[..., T], document: object) -> T:
    """Extra keys are not noticed here: callers encode the result and compare the bytes."""
    if not isinstance(document, dict):
        raise ValueError("is not a JSON object")
    values = {}
    for name, key, codec in _layout(cls):
        if key not in document:
            raise ValueError(f"{key} is missing")
        try:
            values[name] = codec.read(document[key])
        except ValueError as problem:
            raise ValueError(f"{key} {problem}") from None
    return cls(**values)


def dump_object(document: dict[str, Any]) -> bytes:
    """For the output of to_object, and fixed ASCII keys around it."""
    return _ENCODER.encode(document).encode()


def load_object(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(data.decode())
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


@cache
def _layout(cls: Any) -> list[tuple[str, str, _Codec]]:
    hints = get_type_hints(cls)
    return [(f.name, _camel_case(f.name), _codec(hints[f.name])) for f in fields(cls)]


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _codec(hint: Any) -> _Codec:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if isinstance(hint, type) and is_dataclass(hint):
        return _Codec(to_object, lambda value: from_object(hint, value))
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is tuple and arguments[1:] == (...,):
        item = _codec(arguments[0])
        return _Codec(
            lambda values: list(map(item.write, _array(values))),
            lambda values: tuple(map(item.read, _array(values))),
        )
    if origin is UnionType and arguments[1:] == (NoneType,):
        present = _codec(arguments[0])
        return _Codec(
            lambda value: None if value is None else present.write(value),
            lambda value: None if value is None else present.read(value),
        )
    raise TypeError(f"{hint} has no canonical JSON form")


def _instance_of(types: type | tuple[type, ...], noun: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, types):
            raise ValueError(f"is not {noun}")
        return value

    return check


def _integer(value: Any) -> int:
    if type(value) is not int or abs(value) > _MAX_INTEGER:
        raise ValueError("is not an integer below 2^53")
    return value


_string = _instance_of(str, "a string")
_boolean = _instance_of(bool, "true or false")
_array = _instance_of((list, tuple), "an array")
_time = _instance_of(datetime, "a time")
_SCALARS = {
    str: _Codec(_string, _string),
    bool: _Codec(_boolean, _boolean),
    int: _Codec(_integer, _integer),
    datetime: _Codec(
        lambda value: format_instant(_time(value)), lambda value: parse_time(_string(value))
    ),
}
