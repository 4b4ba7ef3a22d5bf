"""Parquet tables."""

from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.parquet

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers.source import Row, Source


def rows(source: Source) -> Iterator[Row]:
    try:
        with pyarrow.parquet.ParquetFile(source.path) as file:
            _check_expansion(source, _stated_size(file.metadata))
            number = size = 0
            for batch in file.iter_batches(batch_size=200, use_threads=False):
                # A value that repeats is stored once, so the stated size is only a lower bound.
                size += batch.nbytes
                _check_expansion(source, size)
                for cells in batch.to_pylist(maps_as_pydicts="lossy"):
                    number += 1
                    yield Row(number, cells)
    except BadInput:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = f"this is not a Parquet file, or it is damaged: {str(error).splitlines()[0]}"
        raise source.refusal(cause) from None


def _stated_size(metadata: Any) -> int:
    return sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))


def _check_expansion(source: Source, size: int) -> None:
    if size > limits.EXPANDED_TABLE_BYTES:
        most = limits.megabytes(limits.EXPANDED_TABLE_BYTES)
        raise source.refusal(f"it expands to more than {most}.")
