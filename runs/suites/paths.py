"""Paths such as `request.messages.0.content`, which name a value inside a record."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from judges.core.output import DETAIL_NAMED
from runs.suites.readers.json_text import DECODER
from runs.suites.readers.values import column_key

LISTED_DEPTH = 6

_PLACE = re.compile(r"-?[0-9]{1,9}")
_ABSENT: Any = object()


def take_columns(
    record: dict[str, Any], headers: Iterable[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record's values under these headers or paths, and what is left of it without them.

    A column such as `messages` stays whole when a path leads into it.
    """
    routes = {header: route for header in headers if header and (route := _route(record, header))}
    taken = {
        keys[0] if len(keys) == 1 else header: value for header, (keys, value) in routes.items()
    }
    rest = record
    for keys, _ in routes.values():
        if len(keys) == 1 or column_key(str(keys[0])) not in DETAIL_NAMED:
            rest = _without(rest, keys)
    return taken, rest


def paths_in(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    """The paths to the values inside a record's columns. Of a list, its first and last items."""
    value = _opened(value)
    if depth > 1:
        yield path
    if isinstance(value, list) and value:
        value = {"0": value[0], "-1": value[-1]} if len(value) > 1 else {"0": value[0]}
    if isinstance(value, Mapping) and depth < LISTED_DEPTH:
        for key, item in value.items():
            yield from paths_in(item, f"{path}.{key}" if depth else str(key), depth + 1)


def _route(value: Any, path: str) -> tuple[list[Any], Any] | None:
    """The keys that lead along the path, and the value there. A key may itself hold dots."""
    keys = []
    while path:
        value = _opened(value)
        if isinstance(value, list):
            place, _, path = path.partition(".")
            if not (_PLACE.fullmatch(place) and -len(value) <= int(place) < len(value)):
                return None
            key: Any = int(place)
        elif isinstance(value, Mapping):
            names = {column_key(str(name)): name for name in value} | {n: n for n in value}
            parts = path.split(".")
            for count in range(len(parts), 0, -1):
                head = ".".join(parts[:count])
                if (key := names.get(head, names.get(column_key(head), _ABSENT))) is not _ABSENT:
                    break
            else:
                return None
            path = ".".join(parts[count:])
        else:
            return None
        keys.append(key)
        value = value[key]
    return keys, value


def _without(value: Any, keys: list[Any]) -> Any:
    """A copy that lacks the value at these keys, and any object that this leaves empty."""
    value, (key, *deeper) = _opened(value), keys
    if not isinstance(value, list | Mapping) or (isinstance(value, Mapping) and key not in value):
        return value
    copy: Any = list(value) if isinstance(value, list) else dict(value)
    copy[key] = _without(value[key], deeper) or None if deeper else None
    if isinstance(copy, dict) and copy[key] is None:
        del copy[key]
    return copy


def _opened(value: Any) -> Any:
    """A cell of CSV holds an object as JSON text."""
    with suppress(ValueError, RecursionError):
        while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
            value = DECODER.decode(value)
    return value
