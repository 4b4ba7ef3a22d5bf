"""Empty copies of a schema, to fill with made-up rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from judges.core.sql.dialects import TRAITS
from judges.core.sql.engines import sqlite
from judges.core.sql.engines.base import qualified, quote
from judges.core.sql.engines.transpile import transpile
from judges.core.sql.errors import SqlError
from judges.core.sql.limits import Limits
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Column, Kind, Schema, Table

Data = Mapping[str, Sequence[Row]]

SCRATCH_LIMITS = Limits(seconds=1.0, rows=20_000)
SQLITE_TYPES = {
    Kind.INTEGER: "INTEGER", Kind.BOOLEAN: "INTEGER", Kind.DECIMAL: "REAL", Kind.FLOAT: "REAL",
    Kind.OTHER: "",
}  # fmt: skip


class Scratch(ABC):
    """Runs queries in `dialect` on the engine named by `on`. It enforces no constraint.

    It has no guard against writing: give it only queries that a guarded engine has accepted.
    """

    on: str

    def __init__(self, schema: Schema, dialect: str) -> None:
        self.schema = schema
        self.dialect = dialect

    @abstractmethod
    def fill(self, data: Data) -> None:
        """Replace all rows. Tables go by name, and values come in the order of the columns."""

    @abstractmethod
    def run(self, sql: str) -> Rows: ...

    @abstractmethod
    def close(self) -> None: ...


class Embedded(Scratch):
    """A scratch database inside this process."""

    def _create(self) -> None:
        self._tables = {table.name: table for table in self.schema.tables if not table.view}
        self._filled: set[str] = set()
        for table in self._tables.values():
            columns = ", ".join(f"{quote(c.name)} {self._type(c)}" for c in table.columns)
            self._execute(f"CREATE TABLE {self._name(table)} ({columns})")
        for table in self.schema.tables:
            if table.view:
                # A view that cannot be made fails the queries that use it, and no others.
                with suppress(SqlError):
                    self._execute(f"CREATE VIEW {self._name(table)} AS {self._own(table.view)}")

    def fill(self, data: Data) -> None:
        for name in self._filled:
            self._execute(f"DELETE FROM {self._name(self._tables[name])}")
        self._filled = {name for name, rows in data.items() if rows}
        for name in self._filled:
            self._insert(self._tables[name], data[name])

    def _own(self, sql: str) -> str:
        if self.dialect == self.on:
            return sql
        return transpile(sql, self.dialect, self.on, None if self.on == "sqlite" else self.schema)

    def _name(self, table: Table) -> str:
        return quote(table.name) if self.on == "sqlite" else qualified(table)

    @abstractmethod
    def _type(self, column: Column) -> str: ...

    @abstractmethod
    def _execute(self, statement: str) -> None: ...

    @abstractmethod
    def _insert(self, table: Table, rows: Sequence[Row]) -> None: ...


class SqliteScratch(Embedded):
    on = "sqlite"

    def __init__(self, schema: Schema, dialect: str) -> None:
        super().__init__(schema, dialect)
        self._connection = sqlite.connect()
        if not TRAITS[dialect].like_ignores_case:
            self._execute("PRAGMA case_sensitive_like = ON")
        self._create()

    def run(self, sql: str) -> Rows:
        return sqlite.query(self._connection, self._own(sql), SCRATCH_LIMITS)

    def close(self) -> None:
        self._connection.close()

    def _type(self, column: Column) -> str:
        known = column.collation.lower() in ("nocase", "rtrim")
        collation = f" COLLATE {column.collation}" if known else ""
        if TRAITS[self.dialect].dynamic and column.kind is Kind.DECIMAL:
            return "NUMERIC" + collation
        return SQLITE_TYPES.get(column.kind, "TEXT") + collation

    def _execute(self, statement: str) -> None:
        with sqlite.translated(SCRATCH_LIMITS):
            self._connection.execute(statement)

    def _insert(self, table: Table, rows: Sequence[Row]) -> None:
        statement = f"INSERT INTO {quote(table.name)} VALUES ({','.join('?' * len(table.columns))})"
        with sqlite.translated(SCRATCH_LIMITS):
            self._connection.executemany(statement, [list(map(_storable, row)) for row in rows])


def _storable(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return str(value) if isinstance(value, date | time | UUID) else value


@lru_cache(maxsize=32)
def scratch(schema: Schema, dialect: str, on: str = "sqlite") -> Scratch:
    """The scratch database of this schema on `sqlite` or `duckdb`, shared between callers."""
    if on == "sqlite":
        return SqliteScratch(schema, dialect)
    from judges.core.sql.engines.duck_scratch import DuckScratch

    return DuckScratch(schema, dialect)
