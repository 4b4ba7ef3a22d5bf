"""A database's schema as DDL, for a prompt."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sqlglot import exp

from judges.core.sql.dialects import TRAITS
from judges.core.sql.engines.database import Database
from judges.core.sql.jobs import Description
from judges.core.sql.rows import printable
from judges.core.sql.schema import Table

LONGEST_SCHEMA = 100_000
RESERVED = {
    "all", "case", "check", "column", "default", "desc", "end", "from", "group", "index", "limit",
    "order", "references", "select", "table", "to", "union", "user", "values", "where",
}  # fmt: skip


@lru_cache(maxsize=64)
def describe(database: Database) -> Description:
    """Shows every declared key, borne out or not: they tell a reader how the tables join."""
    statements = [_definition(table, database.dialect) for table in database.declared]
    text = printable("\n\n".join(statements), LONGEST_SCHEMA)
    return Description(database.dialect, text, len(statements))


def _definition(table: Table, dialect: str) -> str:
    def name(word: str) -> str:
        bare = word if TRAITS[dialect].stored_names else word.lower()
        if re.fullmatch(r"[a-z_][a-z0-9_]*", bare) and bare not in RESERVED:
            return word
        return exp.to_identifier(word, quoted=True).sql(dialect)

    def listed(words: Iterable[str]) -> str:
        return ", ".join(map(name, words))

    required = {column.name for column in table.columns if column.not_null}
    lines = [
        f"{name(column.name)} {column.type}".strip() + (" NOT NULL" if column.not_null else "")
        for column in table.columns
    ]
    lines += [
        f"{'PRIMARY KEY' if not at and required >= set(key) else 'UNIQUE'} ({listed(key)})"
        for at, key in enumerate(table.keys)
    ]
    lines += [
        f"FOREIGN KEY ({listed(key.columns)}) "
        f"REFERENCES {name(key.table)} ({listed(key.references)})"
        for key in table.foreign_keys
    ]
    lines += [f"CHECK ({check})" for check in table.checks]
    title = ".".join(map(name, filter(None, (table.namespace, table.name))))
    body = ",\n  ".join(lines)
    return f"CREATE {'VIEW' if table.view else 'TABLE'} {title} (\n  {body}\n);"
