"""A query's result that was recorded elsewhere, as a case or an answer stores it.

It has `columns` and `rows`. `untyped` lists the places of the columns whose text may stand for any
type, as all of a CSV file's do, and `decimal_comma` says how their numbers may be written. In an
expected result, `required` lists the places of the only columns that an output must have.
"""

import datetime
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import orjson

from judges.core.errors import BadInput
from judges.core.outcome import Grid
from judges.core.text import counted, storable

Recorded = dict[str, Any]

MOST_VALUES = 2_000_000
MOST_BYTES = 50_000_000
TOO_MANY_VALUES = f"a recorded result may have {MOST_VALUES:,} values."
TOO_LARGE = f"a recorded result may take {MOST_BYTES // 1_000_000} MB."
SHOWN_ROWS = 20
_DEEPEST = 50
_GAPS = ("NAType", "NaTType")


def is_frame(value: Any) -> bool:
    """Whether it is a table of pandas, Polars or Arrow, or a Series, which is one of one column."""
    return hasattr(value, "shape") and (hasattr(value, "columns") or hasattr(value, "to_frame"))


def recorded_from(value: Any) -> Recorded | None:
    """A data frame, a list of rows, or a mapping with `rows`. None for any other value."""
    if is_frame(value):
        return _from_frame(value)
    if isinstance(value, list | tuple):
        value = {"rows": value}
    if not (isinstance(value, Mapping) and isinstance(value.get("rows"), list | tuple)):
        return None
    rows: list[Any] = [
        row if isinstance(row, Mapping | list | tuple) else [row] for row in value["rows"]
    ]
    names = value.get("columns") or []
    if not isinstance(names, list | tuple):
        raise BadInput("the columns of a recorded result must be a list of names.")
    if rows and not names:
        numbered = (f"column {n + 1}" for n in range(len(rows[0])))
        names = list(rows[0] if isinstance(rows[0], Mapping) else numbered)
    names = list(map(str, names))
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            cells = {str(name): cell for name, cell in row.items()}
            rows[number] = [cells[name] for name in names] if cells.keys() == {*names} else ()
        if not names or len(rows[number]) != len(names):
            raise BadInput(f"row {number + 1} does not have just the columns {', '.join(names)}.")
    result = of_values(names, rows)
    for key in ("untyped", "required"):
        if places := value.get(key):
            result[key] = sorted({*checked_places(places, len(names), key), *result.get(key, ())})
    return result | ({"decimal_comma": True} if value.get("decimal_comma") else {})


def checked_places(places: Any, width: int, name: str) -> list[int]:
    if not isinstance(places, list) or not all(type(n) is int and 0 <= n < width for n in places):
        raise BadInput(f"{name} must list places of columns, from 0 to {width - 1}.")
    return places


def of_values(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Recorded:
    """Typed values. A column of those that JSON cannot hold, such as dates, becomes untyped."""
    if len(names) * len(rows) > MOST_VALUES:
        raise BadInput(TOO_MANY_VALUES)
    stored = [list(map(_stored, row)) for row in rows]
    untyped = [
        at
        for at in range(len(names))
        if any(
            not isinstance(given[at], str) and isinstance(ours[at], str)
            for ours, given in zip(stored, rows, strict=True)
        )
    ]
    result = {"columns": [storable(name) for name in names], "rows": stored}
    if len(orjson.dumps(result)) > MOST_BYTES:
        raise BadInput(TOO_LARGE)
    return result | ({"untyped": untyped} if untyped else {})


def _from_frame(frame: Any) -> Recorded:
    if math.prod(frame.shape) > MOST_VALUES:
        raise BadInput(TOO_MANY_VALUES)
    frame = frame.to_frame() if len(frame.shape) == 1 else frame
    if hasattr(frame, "itertuples"):
        # An index that has a name holds data, as after groupby.
        frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
        return of_values([*map(str, frame.columns)], [*frame.itertuples(index=False, name=None)])
    if hasattr(frame, "column_names"):
        columns = (column.to_pylist() for column in frame.columns)
        return of_values(frame.column_names, list(zip(*columns, strict=True)))
    return of_values(frame.columns, frame.rows())


def _stored(value: Any, depth: int = 0) -> Any:
    """The value as JSON that every database gives back unchanged."""
    if isinstance(value, str):
        return str(value) if value.isascii() and "\0" not in value else storable(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if isinstance(value, float):
        number = float(value) + 0.0
        return None if math.isnan(number) else number if abs(number) < 1e16 else repr(number)
    if depth > _DEEPEST:
        raise BadInput(f"a value is nested more than {_DEEPEST} levels deep.")
    if isinstance(value, Mapping):
        return {storable(str(key)): _stored(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_stored(item, depth + 1) for item in value]
    if type(value).__name__ in _GAPS:
        return None
    if isinstance(value, Decimal):
        return float(value) if depth and value.is_finite() else format(value, "f")
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ")
    return _stored(value.tolist(), depth + 1) if hasattr(value, "tolist") else storable(str(value))


def first_rows(result: Recorded) -> Grid:
    rows = result["rows"]
    return {"columns": result["columns"], "rows": rows[:SHOWN_ROWS], "count": len(rows)}


def in_words(result: Recorded) -> str:
    """Its size and its first rows, as text of bounded length."""

    def line(cells: Iterable[Any]) -> str:
        return " | ".join("NULL" if cell is None else _short(cell) for cell in cells)[:1_000]

    count = len(result["rows"])
    size = counted(count, "recorded row")
    size += f", the first {SHOWN_ROWS} shown" if count > SHOWN_ROWS else ""
    return "\n".join([f"{size}:", *map(line, [result["columns"], *result["rows"][:SHOWN_ROWS]])])


def _short(cell: Any) -> str:
    if not isinstance(cell, str):
        cell = orjson.dumps(cell, option=orjson.OPT_SORT_KEYS).decode()
    return str(cell[:120])
