"""Parquet, a row group at a time."""

from collections.abc import Iterable, Iterator

import pyarrow
import pyarrow.parquet

from runs.suites.bulk import batches
from runs.suites.writers.shape import Columns, Record, Spout, flat_rows, header

_TYPES = {int: pyarrow.int64(), float: pyarrow.float64(), str: pyarrow.large_string()}


def stream(records: Iterable[Record], columns: Columns) -> Iterator[bytes]:
    schema = pyarrow.schema([(name, _TYPES[columns.get(name, str)]) for name in header(columns)])
    spout = Spout()
    with pyarrow.parquet.ParquetWriter(spout, schema, compression="zstd") as writer:
        for batch in batches(flat_rows(records, columns), 2_000):
            writer.write_table(pyarrow.table(list(zip(*batch, strict=True)), schema=schema))
            yield spout.drain()
    yield spout.drain()
