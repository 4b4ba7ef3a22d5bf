"""What the scratch databases that live inside this process have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress

from judges.core.sql.engines.base import Capabilities, Scratch
from judges.core.sql.errors import SqlError
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, Table
from judges.core.sql.syntax.transpile import transpile


class EmbeddedScratch(Scratch):
    """Scratch tables made by DDL. A subclass connects, and then calls `_create` to make them."""

    capabilities: Capabilities

    def _create(self) -> None:
        self._tables = {table.name: table for table in self.schema.tables if not table.view}
        self._filled: set[str] = set()
        quote = self.capabilities.quote
        for table in self._tables.values():
            columns = ", ".join(f"{quote(c.name)} {self._type(c)}" for c in table.columns)
            self._execute(f"CREATE TABLE {self._name(table)} ({columns})")
        for table in self.schema.tables:
            if table.view:
                # A view that cannot be made fails the queries that use it, and no others.
                with suppress(SqlError):
                    self._execute(f"CREATE VIEW {self._name(table)} AS {self._own(table.view)}")

    def fill(self, data: Mapping[str, Sequence[Row]]) -> None:
        for name in self._filled:
            self._execute(f"DELETE FROM {self._name(self._tables[name])}")
        self._filled = {name for name, rows in data.items() if rows}
        for name in self._filled:
            self._insert(self._tables[name], data[name])

    def _own(self, sql: str) -> str:
        return sql if self.dialect == self.capabilities.dialect else self._translated(sql)

    def _translated(self, sql: str) -> str:
        return transpile(sql, self.dialect, self.capabilities.dialect, self.schema)

    def _name(self, table: Table) -> str:
        return self.capabilities.qualified(table)

    @abstractmethod
    def _type(self, column: Column) -> str: ...

    @abstractmethod
    def _execute(self, statement: str) -> None: ...

    @abstractmethod
    def _insert(self, table: Table, rows: Sequence[Row]) -> None: ...
