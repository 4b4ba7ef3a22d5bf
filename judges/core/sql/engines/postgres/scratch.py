"""A scratch database on a PostgreSQL server that may not be written to.

Each table that a query names is replaced in the query by a list of values.
"""

from functools import lru_cache

from sqlglot import exp

from judges.core.sql.engines.base import SCRATCH_LIMITS, ServerScratch, literal
from judges.core.sql.engines.postgres import CAPABILITIES, quote
from judges.core.sql.errors import Untranslatable
from judges.core.sql.rows import Rows
from judges.core.sql.schema import Column, Schema, Table
from judges.core.sql.schema.names import find_table
from judges.core.sql.syntax.localise import localised
from judges.core.sql.syntax.nodes import cte_named
from judges.core.sql.syntax.parse import parse
from judges.core.sql.syntax.transpile import group_by_dependents, render


class PostgresScratch(ServerScratch):
    def run(self, sql: str) -> Rows:
        return self._server.run(self._shadowed(sql), SCRATCH_LIMITS)

    def _shadowed(self, sql: str) -> str:
        text, tables = _unqualified(sql, self.dialect, self.schema)
        if not tables:
            return text
        shadows = ", ".join(
            f"{quote(table.path)} ({', '.join(quote(column.name) for column in table.columns)}) "
            f"AS ({self._shadowed(table.view) if table.view else self._values(table)})"
            for table in tables
        )
        return f"WITH {shadows} SELECT * FROM ({text}) AS result"

    def _values(self, table: Table) -> str:
        rows = self._data.get(table.label, [])
        listed = (
            ", ".join(
                _typed(value, column) for value, column in zip(row, table.columns, strict=True)
            )
            for row in rows or [(None,) * len(table.columns)]
        )
        return f"VALUES ({'), ('.join(listed)}) LIMIT {len(rows)}"


def _typed(value: object, column: Column) -> str:
    collation = f" COLLATE {quote(column.collation)}" if column.collation else ""
    return f"{literal(value)}::{column.type}{collation}"


@lru_cache(maxsize=256)
def _unqualified(sql: str, dialect: str, schema: Schema) -> tuple[str, list[Table]]:
    """The query with table names of one part, which a WITH can shadow, and those tables."""
    tree = parse(sql, dialect).copy()
    group_by_dependents(tree, dialect, schema)
    tables = {}
    for node in tree.find_all(exp.Table):
        if node.name and not cte_named(node):
            table = find_table(node, schema, dialect)
            if table is None:
                raise Untranslatable("a table that it names cannot be replaced by generated rows")
            tables[table.path] = table
    localised(tree, schema, dialect, CAPABILITIES.dialect, flat=True)
    return render(tree, CAPABILITIES.dialect), list(tables.values())
