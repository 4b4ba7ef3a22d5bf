"""A scratch database on DuckDB."""

from collections.abc import Sequence

import duckdb
from sqlglot import exp
from sqlglot.errors import SqlglotError

from judges.core.sql.engines import duck
from judges.core.sql.engines.base import quote
from judges.core.sql.engines.literals import literal
from judges.core.sql.engines.scratch import SCRATCH_LIMITS, Embedded
from judges.core.sql.engines.transpile import duck_type, namespaces_of
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Column, Kind, Schema, Table


class DuckScratch(Embedded):
    on = "duckdb"

    def __init__(self, schema: Schema, dialect: str) -> None:
        super().__init__(schema, dialect)
        self._connection = duck.lock(duck.connect(threads=1))
        for namespace in namespaces_of(schema):
            self._execute(f"CREATE SCHEMA {quote(namespace)}")
        self._create()

    def run(self, sql: str) -> Rows:
        with duck.interrupted(self._connection, SCRATCH_LIMITS):
            return duck.query(self._connection, self._own(sql), SCRATCH_LIMITS)

    def close(self) -> None:
        self._connection.close()

    def _type(self, column: Column) -> str:
        try:
            name = column.type
            if self.dialect != self.on:
                name = duck_type(exp.DataType.build(name, self.dialect)).sql(self.on)
            name = str(self._connection.dtype(name))
        except (duckdb.Error, SqlglotError, ValueError):
            name = "VARCHAR" if column.kind is Kind.OTHER else column.kind.value
        known = column.collation and (self.dialect == "duckdb" or column.collation == "nocase")
        return f"{name} COLLATE {column.collation}" if known else name

    def _execute(self, statement: str) -> None:
        with duck.translated(SCRATCH_LIMITS):
            self._connection.execute(statement)

    def _insert(self, table: Table, rows: Sequence[Row]) -> None:
        # Literals, since the first bound parameter makes DuckDB import pandas and NumPy.
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        self._execute(f"INSERT INTO {self._name(table)} VALUES {values}")
