"""The values in a JSON or JSON Lines file, one at a time, each with its line."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TextIO

from reviewhub.text.importers.columns import bare, field_of
from reviewhub.text.importers.rows import MAX_DEPTH, MAX_ROW_CHARS, UnreadableImport
from reviewhub.text.importers.textfile import TextFile, too_long

# The keys under which an outer object holds its rows.
LISTS = (
    *("results", "memories", "records", "claims", "proposals", "items", "rows", "data"),
    *("blocks", "core_memory", "entities", "relations"),
)
_LISTS = {bare(name): name for name in LISTS}
_MAX_VALUES = 1_000_000
_PIECE_CHARS = 131_072
_LONE_SURROGATE = re.compile(
    r"\\ud(?:[89ab]..(?!\\ud[c-f])(?=.{4})|(?<=.{9})(?<!\\ud[89ab]..\\ud)[c-f])", re.I | re.S
)

_Event = tuple[int, str, Any]


class Object(dict[str, Any]):
    """A JSON object that remembers which of its keys came twice."""

    repeated: frozenset[str] = frozenset()

    @classmethod
    def of(cls, pairs: list[tuple[str, Any]]) -> "Object":
        made = cls(pairs)
        if len(made) < len(pairs):
            made.repeated = frozenset(key for key, value in pairs if made[key] is not value)
        return made


@dataclass(slots=True)
class Value:
    """`under` is the key of its list. An `envelope` is an outer object without its lists."""

    line: int
    data: Any
    under: str = ""
    envelope: bool = False
    problem: str = ""


def line_values(file: TextFile) -> Iterator[Value]:
    """A broken line spoils only itself."""
    decoder = json.JSONDecoder(object_pairs_hook=Object.of)
    for number, line in enumerate(file.lines(), 1):
        if not (text := line.strip().lstrip("\ufeff")):
            continue
        try:
            data = decoder.decode(text)
        except RecursionError:
            raise _too_deep(number) from None
        except ValueError as error:
            cause = getattr(error, "msg", "a number is too long")
            yield Value(number, text, problem=f"The line is not valid JSON ({cause}).")
            continue
        if text.count("[") + text.count("{") > MAX_DEPTH:
            _check_depth(data, number)
        if isinstance(data, dict) and "claim" not in data and isinstance(data.get("results"), list):
            # One page of a paged export.
            yield from (Value(number, item, "results") for item in data.pop("results"))
            yield Value(number, data, envelope=True)
        else:
            yield Value(number, data)


def document_values(opened: Callable[[], TextIO], *, unwrap: bool = True) -> Iterator[Value]:
    events = _events(opened)
    for line, event, value in events:
        if event == "start_array":
            yield from _items(events, "")
        elif event == "start_map":
            yield from _outer_object(events, line)
        elif event == "string" and unwrap:
            # Letta saves some files as a JSON string that holds the JSON.
            yield from document_values(partial(io.StringIO, value), unwrap=False)
        else:
            yield Value(line, value)


def _outer_object(events: Iterator[_Event], line: int) -> Iterator[Value]:
    pairs: list[tuple[str, Any]] = []
    envelope = is_row = False
    for _, event, key in events:
        if event == "end_map":
            break
        if len(pairs) > _MAX_VALUES:
            raise too_long(line)
        first = next(events)
        if first[1] == "start_array" and bare(key) in _LISTS and not is_row:
            envelope = True
            yield from _items(events, _LISTS[bare(key)])
        else:
            is_row = is_row or (field_of(key) == "claim" and first[1] == "string")
            pairs.append((key, _build(first, events)))
    yield Value(line, Object.of(pairs), envelope=envelope)


def _items(events: Iterator[_Event], under: str) -> Iterator[Value]:
    for first in events:
        if first[1] == "end_array":
            return
        yield Value(first[0], _build(first, events), under)


def _build(first: _Event, events: Iterator[_Event]) -> Any:
    stack: list[list[Any]] = []
    for count, (line, event, value) in enumerate(chain([first], events)):
        if count > _MAX_VALUES:
            raise UnreadableImport(
                f"The value at line {first[0]:,} has more than {_MAX_VALUES:,} parts. "
                "Remove it, or make the rows a list at the top of the file."
            )
        if event in ("start_map", "start_array"):
            if len(stack) == MAX_DEPTH:
                raise _too_deep(line)
            stack.append([])
            continue
        if event == "end_map":
            parts = stack.pop()
            value = Object.of(list(zip(parts[::2], parts[1::2], strict=True)))
        elif event == "end_array":
            value = stack.pop()
        if not stack:
            break
        stack[-1].append(value)
    return value


def _events(opened: Callable[[], TextIO]) -> Iterator[_Event]:
    """ijson reports no positions, so it is fed a line at a time."""
    import ijson

    # The C parser would turn a lone surrogate into "?" without a word.
    backend = ijson.get_backend("python") if _has_lone_surrogate(opened) else ijson
    found = ijson.sendable_list()
    parser = backend.basic_parse_coro(found, multiple_values=True)
    line, pending = 1, 0
    try:
        with opened() as stream:
            while piece := stream.readline(_PIECE_CHARS):
                parser.send(piece.encode())
                pending = 0 if found else pending + len(piece)
                if pending > MAX_ROW_CHARS:
                    raise too_long(line)
                for event, value in found:
                    yield line, event, value
                found.clear()
                line += piece.endswith("\n")
        parser.close()
    except (ijson.JSONError, ArithmeticError, UnicodeEncodeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")[:100]
        raise UnreadableImport(
            f"The file is not valid JSON at line {line:,} ({cause}). Fix it or export it again."
        ) from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()
    yield from ((line, event, value) for event, value in found)


def _has_lone_surrogate(opened: Callable[[], TextIO]) -> bool:
    window = padding = " " * 16
    with opened() as stream:
        for piece in chain(iter(partial(stream.read, _PIECE_CHARS), ""), [padding]):
            window = window[-16:] + piece
            if _LONE_SURROGATE.search(window):
                return True
    return False


def _check_depth(data: Any, line: int) -> None:
    level = [data]
    for _ in range(MAX_DEPTH):
        inner = (
            item.values() if isinstance(item, dict) else item for item in level if _nests(item)
        )
        level = list(chain.from_iterable(inner))
    if any(map(_nests, level)):
        raise _too_deep(line)


def _nests(value: object) -> bool:
    return isinstance(value, dict | list)


def _too_deep(line: int) -> UnreadableImport:
    return UnreadableImport(
        f"Line {line:,} is nested more than {MAX_DEPTH} levels deep. Flatten or remove it."
    )
