"""A scratch database that keeps count of the work done on it."""

from judges.core.sql.engines.base import Scratch
from judges.core.sql.errors import LimitReached, TooManyRows
from judges.core.sql.generate.layout import Layout
from judges.core.sql.generate.shapes import Data
from judges.core.sql.rows import Rows

# Work is counted in rows written, not in seconds, so that a search always stops at the same point.
_STATEMENT = 2
_TOO_MANY_ROWS = 1_000
_TOO_SLOW = 5_000


class MeteredScratch:
    """With `wide`, its tables have all of the schema's columns, and not just the layout's."""

    def __init__(self, scratch: Scratch, layout: Layout, *, wide: bool) -> None:
        self.read = layout.read
        self.work = 0
        self._scratch = scratch
        self._layout = layout
        self._wide = wide

    def load(self, data: Data) -> None:
        self.work += sum(len(rows) + _STATEMENT for rows in data.values())
        self._scratch.fill(self._layout.widen(data) if self._wide else data)

    def run(self, sql: str) -> Rows:
        self.work += _STATEMENT
        try:
            result = self._scratch.run(sql)
        except LimitReached as error:
            self.work += _TOO_MANY_ROWS if isinstance(error, TooManyRows) else _TOO_SLOW
            raise
        self.work += len(result.rows) // 4
        return result
