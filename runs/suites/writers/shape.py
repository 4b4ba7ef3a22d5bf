"""What the writers share: records as flat rows, and a file that is only a buffer."""

import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from runs.suites.readers import flat

Record = Mapping[str, Any]
# A column of `int` or `float` holds numbers or nothing. One of `str` may hold any JSON value.
Columns = Mapping[str, type]


def header(columns: Columns) -> list[str]:
    return [*columns, flat.JSON_CELLS]


def flat_rows(
    records: Iterable[Record], columns: Columns, *, for_sheet: bool = False
) -> Iterator[list[Any]]:
    """The cells of each record, under `header(columns)`."""
    texts = [name for name, kind in columns.items() if kind is str]
    names = header(columns)
    for record in records:
        cells = flat.flatten({name: record.get(name, "") for name in texts}, for_sheet=for_sheet)
        yield [cells[name] if name in cells else record.get(name) for name in names]


class Spout(io.RawIOBase):
    """A file that a library writes to, and that is emptied as the response goes out."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._chunks.append(bytes(data))
        return len(self._chunks[-1])

    def drain(self) -> bytes:
        data = b"".join(self._chunks)
        self._chunks.clear()
        return data
