"""Parquet tables."""

from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.parquet

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers.input_file import INDEX, InputFile, Row

_DAMAGE = (pyarrow.ArrowException, OSError, ValueError, OverflowError, LookupError, TypeError)


def rows(source: InputFile) -> Iterator[Row]:
    try:
        with source.open_bytes(whole=True) as raw, pyarrow.parquet.ParquetFile(raw) as file:
            _check_expansion(source, _stated_size(file.metadata))
            total = file.metadata.num_rows
            name, numbers = _numbered_index(file.schema_arrow.pandas_metadata or {})
            number = size = 0
            for batch in file.iter_batches(batch_size=200, use_threads=False):
                # A value that repeats is stored once, so the stated size is only a lower bound.
                size += batch.nbytes
                _check_expansion(source, size)
                for cells in batch.to_pylist(maps_as_pydicts="lossy"):
                    if "__index_level_0__" in cells:
                        cells[INDEX] = cells.pop("__index_level_0__")
                    elif len(numbers) == total:
                        cells.setdefault(name, numbers[number])
                    number += 1
                    yield Row(number, cells)
    except BadInput:
        raise
    except _DAMAGE as error:
        cause = f"this is not a Parquet file, or it is damaged: {str(error).splitlines()[0]}"
        raise source.refusal(cause) from None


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
