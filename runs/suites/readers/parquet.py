"""Parquet tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow
import pyarrow.parquet

from judges.core import recorded
from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers.input_file import INDEX, InputFile, Row

_DAMAGE = (pyarrow.ArrowException, OSError, ValueError, OverflowError, LookupError, TypeError)


def rows(source: InputFile) -> Iterator[Row]:
    with _opened(source) as file:
        _check_expansion(source, _stated_size(file.metadata))
        total = file.metadata.num_rows
        name, numbers = _numbered_index(file.schema_arrow.pandas_metadata or {})
        number = size = 0
        with_calls = [f.name for f in file.schema_arrow if "arguments: struct" in str(f.type)]
        for batch in file.iter_batches(batch_size=200, use_threads=False):
            # A value that repeats is stored once, so the stated size is only a lower bound.
            size += batch.nbytes
            _check_expansion(source, size)
            for cells in records(batch):
                if "__index_level_0__" in cells:
                    cells[INDEX] = cells.pop("__index_level_0__")
                elif len(numbers) == total:
                    cells.setdefault(name, numbers[number])
                cells |= {column: _without_gaps(cells[column]) for column in with_calls}
                number += 1
                yield Row(number, cells)


def result(source: InputFile) -> recorded.Recorded:
    """A query's result. The index of a data frame is left out, unless it has a name."""
    with _opened(source) as file:
        names = file.schema_arrow.names
        kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
        if len(kept) * file.metadata.num_rows > recorded.MOST_VALUES:
            raise source.refusal(recorded.TOO_MANY_VALUES)
        _check_expansion(source, _stated_size(file.metadata))
        found: list[Any] = []
        size = 0
        for batch in file.iter_batches(batch_size=200, use_threads=False):
            if (size := size + batch.nbytes) > recorded.MOST_BYTES:
                raise source.refusal(recorded.TOO_LARGE)
            found += zip(*(_values(batch.column(at)) for at in kept), strict=True)
    with source.errors_at(0):
        return recorded.of_values([names[at] for at in kept], found)


def records(table: Any) -> list[dict[str, Any]]:
    """The rows of an Arrow table."""
    names, found = table.schema.names, zip(*map(_values, table.columns), strict=True)
    return [dict(zip(names, values, strict=True)) for values in found]


def _without_gaps(value: Any) -> Any:
    """Parquet gives each tool call the arguments of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: _without_gaps(item) for key, item in value.items() if item is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value


def _values(column: Any) -> list[Any]:
    if column.type == pyarrow.float32():
        # As a double, a single-precision 0.1 gains digits that it never had.
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    elif pyarrow.types.is_timestamp(column.type):
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist(maps_as_pydicts="lossy"))


@contextmanager
def _opened(source: InputFile) -> Iterator[Any]:
    try:
        with source.open_bytes(whole=True) as raw, pyarrow.parquet.ParquetFile(raw) as file:
            yield file
    except BadInput:
        raise
    except _DAMAGE as error:
        cause = str(error).splitlines()[0]
        raise source.refusal(f"this is not a Parquet file, or it is damaged: {cause}") from None


def _numbered_index(frame: dict[str, Any]) -> tuple[str, range]:
    """pandas keeps an index of evenly spaced numbers, such as ids, only in the file's metadata."""
    for index in frame.get("index_columns", ()):
        if isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1)):
            return index["name"] or INDEX, range(index["start"], index["stop"], index["step"])
    return "", range(0)


def _stated_size(metadata: Any) -> int:
    return sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))


def _check_expansion(source: InputFile, size: int) -> None:
    if size > limits.EXPANDED_TABLE_BYTES:
        most = limits.megabytes(limits.EXPANDED_TABLE_BYTES)
        raise source.refusal(f"it expands to more than {most}.")
