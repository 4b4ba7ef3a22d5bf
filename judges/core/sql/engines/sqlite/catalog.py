"""What a SQLite database declares."""

from itertools import groupby

from judges.core.sql.engines.base import Engine, literal
from judges.core.sql.engines.sqlite import quote
from judges.core.sql.errors import Rejected
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, ForeignKey, Table, affinity_of
from judges.core.sql.schema.clauses import Clauses, table_clauses, view_query
from judges.core.sql.schema.reading.drafts import mentions

OBJECTS = r"""
    SELECT name, type, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
COLUMNS = """SELECT name, type, "notnull", pk FROM pragma_table_xinfo({}) WHERE hidden != 1"""
UNIQUE = """
    SELECT i.name, c.name, c.coll FROM pragma_index_list({}) i, pragma_index_xinfo(i.name) c
    WHERE i."unique" AND NOT i.partial AND c.key ORDER BY i.seq DESC, c.seqno
"""
LOOSELY_UNIQUE = """
    SELECT substr(m.sql, instr(m.sql, '(')) FROM pragma_index_list({}) i, sqlite_master m
    WHERE m.name = i.name AND i."unique"
        AND (i.partial OR EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE cid = -2))
"""
PRIMARY_INDEX = "SELECT 1 FROM pragma_index_list({}) WHERE origin = 'pk'"
FOREIGN = """SELECT id, "table", "from", "to" FROM pragma_foreign_key_list({}) ORDER BY id, seq"""


def read_tables(engine: Engine) -> list[Table]:
    tables = []
    for name, kind, ddl in engine.run(OBJECTS).rows:
        try:
            tables.append(_table(engine, name, ddl, view=kind == "view"))
        except Rejected:
            continue  # A view of a table that is gone, or a virtual table without its module.
    return tables


def _table(engine: Engine, name: str, ddl: str, *, view: bool) -> Table:
    def ask(question: str) -> list[Row]:
        return engine.run(question.format(literal(name))).rows

    described = ask(COLUMNS)
    clauses = Clauses() if view else table_clauses(ddl, quote)
    columns = tuple(
        Column(
            column,
            declared,
            affinity_of(declared),
            not_null=bool(not_null or place),
            collation=clauses.collations.get(column.lower(), ""),
        )
        for column, declared, not_null, place in described
    )
    if view:
        return Table(name, columns, view=view_query(ddl))
    primary = tuple(row[0] for row in sorted(described, key=lambda row: row[3]) if row[3])
    keys = [primary, *_unique_keys(ask(UNIQUE), clauses)]
    # Only an INTEGER PRIMARY KEY, which needs no index, keeps NULL out by itself.
    indexed = primary and ask(PRIMARY_INDEX)
    loose_keys = (
        tuple(column.name for column in columns if mentions(wording, column.name))
        for (wording,) in ask(LOOSELY_UNIQUE)
    )
    return Table(
        name,
        columns,
        loose_keys=tuple(filter(None, loose_keys)),
        assumed=frozenset(row[0] for row in described if indexed and row[3] and not row[2]),
        keys=tuple(dict.fromkeys(filter(None, keys))),
        foreign_keys=tuple(map(_foreign_key, _by_first(ask(FOREIGN)))),
        checks=tuple(clauses.checks),
    )


def _unique_keys(rows: list[Row], clauses: Clauses) -> list[tuple[str, ...]]:
    """An index on an expression is no key, nor is one that compares otherwise than its column."""
    return [
        tuple(column for _, column, _ in parts)
        for parts in _by_first(rows)
        if all(
            column and clauses.collations.get(column.lower(), "").lower() in ("", used.lower())
            for _, column, used in parts
        )
    ]


def _foreign_key(rows: list[Row]) -> ForeignKey:
    references = tuple(row[3] for row in rows if row[3] is not None)
    return ForeignKey(tuple(row[2] for row in rows), rows[0][1], references)


def _by_first(rows: list[Row]) -> list[list[Row]]:
    return [list(group) for _, group in groupby(rows, lambda row: row[0])]
