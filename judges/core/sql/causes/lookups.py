"""Small questions about the real rows. Each has no answer if it is slow, or would cost money."""

from functools import partial

from judges.core.outcome import CauseKind
from judges.core.sql.causes.edits import Edit
from judges.core.sql.causes.parts import Form, Node
from judges.core.sql.engines.base import attempt, literal
from judges.core.sql.engines.database import Database
from judges.core.sql.limits import Limits
from judges.core.sql.rows import Row
from judges.core.sql.schema.ddl import quoted, table_sql

LIMITS = Limits(seconds=1.0)
MOST_VALUES = 2_000
# For each operator, the one that finds the rows which have its value.
FINDS = {"=": "=", "!=": "=", "IN": "=", "LIKE": "LIKE", "ILIKE": "ILIKE"}


def has_value(database: Database, edit: Edit) -> bool | None:
    """Whether any row has the wrong value that an edit replaces."""
    column, value = edit.subject, edit.old
    if edit.kind is not CauseKind.VALUE or not column or not isinstance(value, Node):
        return None
    test = next(n for n in value.select.nodes if column in (c.bare for c in n.children[:2]))
    operator = FINDS.get(test.name.removeprefix("NOT "))
    if not operator or value.form is not Form.LITERAL:
        return None
    written = value.written
    written = literal(value.name) if written[0] == '"' else written
    condition = f"{quoted(column.name, database.dialect)} {operator} {written}"
    rows = _rows(database, column, "1", f"WHERE {condition} LIMIT 1")
    return None if rows is None else bool(rows)


def texts_of(database: Database, column: Node) -> list[str]:
    """Some of the texts that a column holds."""
    name = quoted(column.name, database.dialect)
    rows = _rows(database, column, f"DISTINCT {name}", f"ORDER BY 1 LIMIT {MOST_VALUES}")
    return [value for (value,) in rows or () if isinstance(value, str)]


def _rows(database: Database, column: Node, shown: str, rest: str) -> list[Row] | None:
    table = column.source.table if column.source else None
    if not table or not database.has_rows:
        return None
    sql = f"SELECT {shown} FROM {table_sql(table, database.dialect)} {rest}"
    result = attempt(database.engine, partial(database.run, sql, LIMITS))
    return result.rows if result else None
