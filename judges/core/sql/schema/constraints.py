"""Declared constraints, matched to the tables that they are about."""

from collections.abc import Sequence
from dataclasses import replace

from judges.core.sql.schema import Column, ForeignKey, Table


def with_resolved_references(tables: Sequence[Table]) -> list[Table]:
    """Foreign keys spelled as their tables are. One that refers to nothing is dropped."""

    def resolve(table: Table, key: ForeignKey) -> ForeignKey | None:
        parent = parent_of(key, tables)
        if parent is None:
            return None
        own = _spelled(key.columns, table)
        theirs = _spelled(key.references or (parent.keys[0] if parent.keys else ()), parent)
        return ForeignKey(own, parent.name, theirs) if own and len(own) == len(theirs) else None

    return [
        replace(t, foreign_keys=tuple(filter(None, (resolve(t, key) for key in t.foreign_keys))))
        for t in tables
    ]


def with_declarations(tables: Sequence[Table], declared: Sequence[Table]) -> list[Table]:
    """Add the constraints that DDL kept apart from the rows declares."""
    by_place = {(table.namespace.lower(), table.name.lower()): table for table in declared}
    merged = []
    for table in tables:
        other = by_place.get((table.namespace.lower(), table.name.lower()))
        if other and not table.view:
            keys = filter(None, (_spelled(key, table) for key in other.keys))
            table = replace(
                table,
                columns=tuple(_as_declared(column, other) for column in table.columns),
                keys=tuple(dict.fromkeys((*table.keys, *keys))),
                foreign_keys=tuple(dict.fromkeys(table.foreign_keys + other.foreign_keys)),
                checks=tuple(dict.fromkeys(table.checks + other.checks)),
            )
        merged.append(table)
    return merged


def _as_declared(column: Column, table: Table) -> Column:
    for other in table.columns:
        if other.name.lower() == column.name.lower():
            column = replace(
                column,
                type=other.type or column.type,
                not_null=other.not_null or column.not_null,
                collation=other.collation or column.collation,
            )
    return column


def parent_of(key: ForeignKey, tables: Sequence[Table]) -> Table | None:
    """A foreign key names no namespace, so a name that two tables share is left unresolved."""
    found = [t for t in tables if t.name.lower() == key.table.lower() and not t.view]
    return found[0] if len(found) == 1 else None


def _spelled(names: Sequence[str], table: Table) -> tuple[str, ...]:
    """The names as the table spells them, or nothing if it lacks one."""
    spellings = {column.name.lower(): column.name for column in table.columns}
    exact = {column.name for column in table.columns}
    if not all(name.lower() in spellings for name in names):
        return ()
    return tuple(name if name in exact else spellings[name.lower()] for name in names)
