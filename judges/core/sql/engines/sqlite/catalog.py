"""What a SQLite database declares."""

from judges.core.sql.engines.base import Engine, by_first_column, literal
from judges.core.sql.engines.sqlite import quote
from judges.core.sql.errors import Rejected
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, ForeignKey, Table, affinity_of
from judges.core.sql.schema.clauses import Clauses, mentions, table_clauses, view_query

OBJECTS = r"""
    SELECT name, type, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
INDEXES = "SELECT name, substr(sql, instr(sql, '(')) FROM sqlite_master WHERE type = 'index'"


def read_tables(engine: Engine) -> list[Table]:
    tables = []
    wordings = {row[0]: row[1] for row in engine.run(INDEXES).rows}
    for name, kind, ddl in engine.run(OBJECTS).rows:
        try:
            tables.append(_table(engine, name, ddl, wordings, view=kind == "view"))
        except Rejected:
            continue  # A view of a table that is gone, or a virtual table without its module.
    return tables


def _table(engine: Engine, name: str, ddl: str, wordings: dict[str, str], *, view: bool) -> Table:
    """`wordings` has each index's definition, from its list of columns on."""
    listed = _pragma(engine, "table_xinfo", name, "name", "type", "notnull", "pk", "hidden")
    described = [row[:-1] for row in listed if row[-1] != 1]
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
    keys, loose_keys = [], []
    indexes = _pragma(engine, "index_list", name, "name", "unique", "partial", "origin")
    for index, partial in [(index, partial) for index, unique, partial, _ in indexes if unique]:
        listed = _pragma(engine, "index_xinfo", index, "name", "coll", "key")
        collations = [(column, used) for column, used, is_key in listed if is_key]
        if partial or any(column is None for column, _ in collations):
            loose_keys.append(tuple(c.name for c in columns if mentions(wordings[index], c.name)))
        elif all(_compares_as_declared(*each, clauses) for each in collations):
            keys.append(tuple(column for column, _ in collations))
    # Only an INTEGER PRIMARY KEY, which needs no index, keeps NULL out by itself.
    indexed = any(origin == "pk" for *_, origin in indexes)
    references = _pragma(engine, "foreign_key_list", name, "id", "table", "from", "to")
    return Table(
        name,
        columns,
        loose_keys=tuple(filter(None, loose_keys)),
        assumed=frozenset(row[0] for row in described if indexed and row[3] and not row[2]),
        keys=tuple(dict.fromkeys(filter(None, (primary, *reversed(keys))))),
        foreign_keys=tuple(map(_foreign_key, by_first_column(references).values())),
        checks=tuple(clauses.checks),
    )


def _pragma(engine: Engine, pragma: str, name: str, *columns: str) -> list[Row]:
    """These columns of its answer. A pragma's table function takes several times as long."""
    answer = engine.run(f"PRAGMA {pragma}({literal(name)})")
    return answer.project(list(map(answer.columns.index, columns))).rows


def _compares_as_declared(column: str, collation: str, clauses: Clauses) -> bool:
    """An index that compares otherwise than its column is no key."""
    return clauses.collations.get(column.lower(), "").lower() in ("", collation.lower())


def _foreign_key(rows: list[Row]) -> ForeignKey:
    parents, own, theirs = zip(*rows, strict=True)
    return ForeignKey(own, parents[0], tuple(name for name in theirs if name is not None))
