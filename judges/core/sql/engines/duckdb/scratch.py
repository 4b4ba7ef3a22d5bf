"""A scratch database on DuckDB."""

from collections.abc import Sequence
from functools import lru_cache

import duckdb
from sqlglot import exp
from sqlglot.errors import SqlglotError

from judges.core.sql.engines.base import SCRATCH_LIMITS, literal
from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.engines.duckdb.engine import connect, interrupted, lock, query, translated
from judges.core.sql.engines.embedded_scratch import EmbeddedScratch
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Column, Kind, Schema, Table
from judges.core.sql.syntax.transpile import duck_type, namespaces_of


class DuckDbScratch(EmbeddedScratch):
    capabilities = CAPABILITIES

    def __init__(self, schema: Schema, dialect: str) -> None:
        super().__init__(schema, dialect)
        self._connection = lock(connect(threads=1))
        for namespace in namespaces_of(schema):
            self._execute(f"CREATE SCHEMA {quote(namespace)}")
        self._create()

    def run(self, sql: str) -> Rows:
        with interrupted(self._connection, SCRATCH_LIMITS):
            return query(self._connection, self._own(sql), SCRATCH_LIMITS)

    def _type(self, column: Column) -> str:
        name, is_own = column.type, self.dialect == CAPABILITIES.dialect
        try:
            if not is_own:
                name = duck_type(exp.DataType.build(name, self.dialect)).sql(CAPABILITIES.dialect)
            name = str(self._connection.dtype(name))
        except (duckdb.Error, SqlglotError, ValueError):
            name = "VARCHAR" if column.kind is Kind.OTHER else column.kind.value
        known = column.collation and (is_own or column.collation == "nocase")
        return f"{name} COLLATE {column.collation}" if known else name

    def _execute(self, statement: str) -> None:
        with translated(SCRATCH_LIMITS):
            self._connection.execute(statement)

    def _insert(self, table: Table, rows: Sequence[Row]) -> None:
        # Literals, since the first bound parameter makes DuckDB import pandas and NumPy.
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        self._execute(f"INSERT INTO {self._name(table)} VALUES {values}")


shared_scratch = lru_cache(maxsize=8)(DuckDbScratch)
