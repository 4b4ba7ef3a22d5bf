"""One job's queries on a database, with the results that the process remembers."""

from collections import OrderedDict
from dataclasses import dataclass
from functools import partial

from judges.core.sql.engines.base import attempt
from judges.core.sql.engines.database import Database
from judges.core.sql.errors import SqlError, Unavailable
from judges.core.sql.limits import DEFAULT_LIMITS, Limits
from judges.core.sql.rows import Rows

REMEMBERED_BYTES = 200 << 20
VALUE_BYTES = 80


class _ResultCache:
    """Results and failures by query. When it is full, the longest unused go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[object, tuple[Rows | SqlError, int]] = OrderedDict()
        self._bytes = 0

    def get(self, key: object) -> Rows | SqlError | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: object, sql: str, result: Rows | SqlError) -> None:
        size = 2_000 + len(sql) + (_size(result) if isinstance(result, Rows) else 0)
        if size <= REMEMBERED_BYTES:
            self._entries[key] = result, size
            self._bytes += size
        while self._bytes > REMEMBERED_BYTES:
            self._bytes -= self._entries.popitem(last=False)[1][1]


_results = _ResultCache()


@dataclass
class Session:
    """One job's use of a database. With `remember`, a query that has run is not run again."""

    database: Database
    limits: Limits = DEFAULT_LIMITS
    version: str = ""
    remember: bool = True
    # Whether the rows are still those that the target's fingerprint stands for.
    unchanged: bool = True

    @property
    def dialect(self) -> str:
        return self.database.dialect

    def run(self, sql: str) -> Rows:
        if not self.remember:
            return self.database.run(sql, self.limits)
        key = (self.database, self.version, self.limits, sql)
        result = _results.get(key)
        if result is None:
            try:
                result = self.database.run(sql, self.limits)
            except Unavailable:
                raise
            except SqlError as error:
                result = type(error)(*error.args)
            _results.put(key, sql, result)
        if isinstance(result, SqlError):
            # A new one each time: a traceback would keep its frames' rows alive.
            raise type(result)(*result.args)
        return result

    def attempt(self, sql: str) -> Rows | None:
        """Run a query that we wrote, such as a probe for ties. None if it gives no result."""
        return attempt(self.database.engine, partial(self.run, sql))


def _size(result: Rows) -> int:
    """Roughly its bytes in memory, from a spread of its rows."""
    sample = result.rows[:: len(result.rows) // 20 + 1]
    text = sum(len(v) for row in sample for v in row if isinstance(v, str | bytes | list | dict))
    return len(result.rows) * (VALUE_BYTES * len(result.columns) + text // max(len(sample), 1))
