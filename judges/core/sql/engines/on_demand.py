"""Creates a schema's tables only when a query names them, so that a large schema costs little."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from judges.core.sql.errors import SqlError
from judges.core.sql.schema import Table
from judges.core.sql.schema.selection import tables_used


class OnDemand:
    """`create` makes one table or view. One that cannot be made fails only its own queries."""

    def __init__(
        self, tables: Sequence[Table], dialect: str, create: Callable[[Table], None]
    ) -> None:
        self._tables, self._dialect, self._create = tables, dialect, create
        self._by_word: dict[str, list[Table]] = defaultdict(list)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        # For each table that has been tried, by its path, why it is not there.
        self._problems: dict[str, str] = {}
        for table in tables:
            self._by_word[max(words_of(table.name), key=len)].append(table)
            self._spellings[table.path.lower()].append(table.path)

    def named_in(self, sql: str) -> list[Table]:
        """The tables that the query names, and any whose name it uses for something else."""
        return [
            table for word in self._by_word.keys() & words_of(sql) for table in self._by_word[word]
        ]

    def create(self, tables: Iterable[Table]) -> list[str]:
        """Returns why any of them is not there."""
        problems = []
        for table in tables:
            if table.path not in self._problems:
                self._problems[table.path] = ""
                self._problems[table.path] = self._make(table)
            problems.append(self._problems[table.path])
        return list(filter(None, problems))

    def _make(self, table: Table) -> str:
        if table.withdrawn:
            return table.why_unknown
        for other in self._spellings[table.path.lower()]:
            if other != table.path:
                return f"{table.path} and {other} differ only in case"
        try:
            if table.view:
                self.create(tables_used([table.view], self._tables, self._dialect))
            self._create(table)
        except SqlError as error:
            return f"{table.name} cannot be made: {error}"
        return ""


@lru_cache(maxsize=512)
def words_of(text: str) -> frozenset[str]:
    """In lower case. The empty word is among them, for a name that has no other."""
    return frozenset(("", *re.findall(r"\w+", text.lower())))
