"""What a DuckDB database declares."""

from collections.abc import Sequence
from dataclasses import replace

from judges.core.sql.engines.base import Engine, by_table
from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.errors import LimitReached, Rejected, SqlError
from judges.core.sql.schema import Column, ForeignKey, Table, kind_of
from judges.core.sql.schema.clauses import Clauses, mentions, table_clauses, view_query

OURS = "WHERE database_name = current_database()"
OBJECTS = f"""
    SELECT table_oid, schema_name, table_name, sql, false FROM duckdb_tables() {OURS}
    UNION ALL
    SELECT view_oid, schema_name, view_name, sql, true FROM duckdb_views() {OURS} AND NOT internal
    ORDER BY 1
"""
COLUMNS = f"""
    SELECT table_oid, column_name, data_type, is_nullable FROM duckdb_columns() {OURS}
    ORDER BY column_index
"""
CONSTRAINTS = f"""
    SELECT table_oid, constraint_type, constraint_column_names, referenced_table,
        referenced_column_names
    FROM duckdb_constraints() {OURS} ORDER BY constraint_type, constraint_index
"""
INDEXES = f"SELECT table_oid, expressions::VARCHAR FROM duckdb_indexes() {OURS} AND is_unique"


def read_tables(engine: Engine) -> list[Table]:
    columns, constraints, indexes = (by_table(engine, q) for q in (COLUMNS, CONSTRAINTS, INDEXES))
    tables = []
    for oid, schema, name, ddl, view in engine.run(OBJECTS).rows:
        namespace = "" if schema == "main" else schema
        clauses = Clauses() if view else table_clauses(ddl, quote)
        names = {row[0] for row in columns[oid]}
        keys = [tuple(row[1]) for row in constraints[oid] if row[0] in ("PRIMARY KEY", "UNIQUE")]
        indexed = [tuple(n.strip("'\"") for n in row[0][1:-1].split(", ")) for row in indexes[oid]]
        keys += [key for key in indexed if names.issuperset(key)]
        loose_keys = (
            tuple(sorted(column for column in names if mentions(wording, column)))
            for (wording,), key in zip(indexes[oid], indexed, strict=True)
            if not names.issuperset(key)
        )
        table = Table(
            name,
            tuple(_column(*row, clauses=clauses) for row in columns[oid]),
            # DuckDB's indexes ignore collations: a unique NOCASE column can hold 'a' and 'A'.
            keys=tuple(k for k in keys if not any(c.lower() in clauses.collations for c in k)),
            foreign_keys=tuple(
                ForeignKey(tuple(own), parent, tuple(theirs), namespace)
                for kind, own, parent, theirs in constraints[oid]
                if kind == "FOREIGN KEY"
            ),
            checks=tuple(clauses.checks),
            loose_keys=tuple(filter(None, loose_keys)),
            namespace=namespace,
            view=view_query(ddl) if view else "",
        )
        tables.append(_as_bound_now(table, engine) if "*" in table.view else table)
    return [_with_own_names(t, tables) if t.view and t.namespace else t for t in tables]


def _as_bound_now(view: Table, engine: Engine) -> Table:
    """The catalogue keeps the columns that `*` stood for when the view was made."""
    try:
        rows = engine.run(f"DESCRIBE {CAPABILITIES.qualified(view)}").rows
    except (Rejected, LimitReached):
        return replace(view, opaque=True)
    return replace(view, columns=tuple(Column(row[0], row[1], kind_of(row[1])) for row in rows))


def _with_own_names(view: Table, tables: list[Table]) -> Table:
    """A view looks for a table in its own schema first."""
    from judges.core.sql.schema.reading.views import with_full_names

    own = {t.name.lower(): t for t in tables if t.namespace == view.namespace}

    def find(parts: Sequence[tuple[str, bool]]) -> Table | None:
        return own.get(parts[0][0].lower()) if len(parts) == 1 else None

    try:
        return replace(view, view=with_full_names(view.view, CAPABILITIES.dialect, find))
    except SqlError:
        return replace(view, opaque=True)


def _column(name: str, declared: str, nullable: bool, *, clauses: Clauses) -> Column:
    collation = clauses.collations.get(name.lower(), "")
    return Column(name, declared, kind_of(declared), not nullable, collation)
