"""A scratch database on a MySQL server that may not be written to.

Each table that a query names is hidden by a CTE of that name. JSON_TABLE gives its rows the
columns' own types and collations, which no cast can. It needs MySQL 8.0 or MariaDB 10.6.
"""

from functools import lru_cache

import orjson
from pymysql.converters import escape_string
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from judges.core.sql.engines.base import SCRATCH_LIMITS, Engine, ServerScratch, by_table
from judges.core.sql.engines.mysql import CAPABILITIES, quote
from judges.core.sql.errors import Untranslatable
from judges.core.sql.rows import Rows
from judges.core.sql.schema import Column, Schema, Table
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.parse import parse, tokenize
from judges.core.sql.syntax.transpile import transpile

DIALECT = CAPABILITIES.dialect
TYPES = """
    SELECT table_name, column_name, column_type, collation_name
    FROM information_schema.columns WHERE table_schema = database()
"""
# JSON_TABLE has no such types. Text stands in, which compares alike but sorts and adds otherwise.
LISTED = ("enum(", "set(")


class MySqlScratch(ServerScratch):
    def __init__(self, schema: Schema, dialect: str, server: Engine, database: str) -> None:
        super().__init__(schema, dialect, server)
        self._database = database
        self._types = _types(server, schema)

    def run(self, sql: str) -> Rows:
        opening, tables, rest = _split(sql, self.dialect, self.schema, self._database)
        shadows = ", ".join(f"{quote(table.name)} {self._rows(table)}" for table in tables)
        return self._server.run(f"{opening} {shadows} {rest}", SCRATCH_LIMITS)

    def _rows(self, table: Table) -> str:
        if table.view:
            names = ", ".join(quote(column.name) for column in table.columns)
            return f"({names}) AS ({_in_mysql(table.view, self.dialect, self.schema)})"
        columns = ", ".join(
            f"{quote(column.name)} {self._types[table.name, column.name]} PATH '$[{at}]'"
            for at, column in enumerate(table.columns)
        )
        rows = [list(map(_plain, row)) for row in self._data.get(table.name, ())]
        text = escape_string(orjson.dumps(rows).decode())
        # With a LIMIT the rows are stored first, and so read as a table's are.
        source = f"JSON_TABLE('{text}', '$[*]' COLUMNS ({columns})) AS listed LIMIT {len(rows) + 1}"
        return f"AS (SELECT * FROM {source})"


def _plain(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else str(int(value) if isinstance(value, bool) else value)


@lru_cache(maxsize=8)
def _types(server: Engine, schema: Schema) -> dict[tuple[object, str], str]:
    return {
        (table, name): ("varchar(255)" if declared.startswith(LISTED) else declared)
        + (f" COLLATE {collation}" if collation else "")
        for table, columns in by_table(server, TYPES).items()
        for name, declared, collation in columns
    }


def _in_mysql(sql: str, dialect: str, schema: Schema) -> str:
    return sql if dialect == DIALECT else transpile(sql, dialect, DIALECT, schema)


@lru_cache(maxsize=256)
def _split(sql: str, dialect: str, schema: Schema, database: str) -> tuple[str, list[Table], str]:
    """The text before the CTEs that we add, the tables and views that they hide, and the rest."""
    lineage = Lineage(parse(sql, dialect), schema, dialect)
    tables = [*{m.table.name: m.table for m in lineage.mentions}.values(), *lineage.views]
    text = _in_mysql(sql, dialect, schema)
    tree = parse(text, DIALECT)
    # A CTE hides only a bare name.
    prefixes = [
        node.args["db"]
        for node in tree.find_all(exp.Table, exp.Column)
        if node.text("db") == database
    ]
    qualified = [node for node in lineage.nodes if isinstance(node, exp.Table) and node.db]
    if lineage.unknown_tables or any(dialect == DIALECT and n.db != database for n in qualified):
        raise Untranslatable("a table that it names cannot be replaced by generated rows")
    if _uses_listed_order(lineage, [column for table in tables for column in table.columns]):
        raise Untranslatable("generated rows cannot keep the order of an ENUM's values")
    for name in sorted(prefixes, key=lambda name: -name.meta["start"]):
        text = text[: name.meta["start"]] + text[text.index(".", name.meta["end"] + 1) + 1 :]
    first, second, *_ = tokenize(text, DIALECT)
    if not tables:
        return "", [], text
    if first.token_type is not TokenType.WITH:
        return "WITH", tables, text
    end = (second if second.token_type is TokenType.RECURSIVE else first).end + 1
    return text[:end], tables, f", {text[end:]}"


def _uses_listed_order(lineage: Lineage, columns: list[Column]) -> bool:
    """Whether an ENUM may be sorted or read as a number, and not just shown or matched as text."""
    listed = {column.name for column in columns if column.type.startswith(LISTED)}
    for node in lineage.nodes if listed else ():
        if isinstance(node, exp.Ordered) and node.this.is_int and node.parent:
            outputs = lineage.outputs(node.parent.parent or node)
            cells = [
                cell for output in outputs[node.this.to_py() - 1 :][:1] for cell in output.cells
            ]
        elif isinstance(node, exp.Column) and not _is_read_as_text(node):
            cells = list(lineage.trace(node).cells)
        else:
            continue
        if any(cell.place[1] in listed for cell in cells):
            return True
    return False


def _is_read_as_text(column: exp.Column) -> bool:
    user = column.parent
    if isinstance(user, exp.Predicate):
        return not any(part.is_number for part in user.iter_expressions())
    return isinstance(user, exp.Select | exp.Alias | exp.Group | exp.Count | exp.Distinct)
