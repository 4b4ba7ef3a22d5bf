"""Which of the declared constraints the real rows bear out, and what else the rows show."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from judges.core.sql.engines.base import Engine, qualified, quote
from judges.core.sql.errors import SqlError, Unavailable
from judges.core.sql.limits import Limits
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, ForeignKey, Kind, Table

# For all of a database's checks together, and for any one of them.
BUDGET_SECONDS = 10.0
QUESTION_SECONDS = 2.0
OBSERVED_ROWS = 50_000
SAMPLED_ROWS = 200
SAMPLED_VALUES = 8
LONGEST_SAMPLE = 100

Ask = Callable[[str], list[Row] | None]


def with_resolved_references(tables: Sequence[Table]) -> list[Table]:
    """Foreign keys spelled as their tables are. One that refers to nothing is dropped."""

    def resolve(table: Table, key: ForeignKey) -> ForeignKey | None:
        parent = _parent(key, tables)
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


def borne_out(engine: Engine, tables: Sequence[Table], own: Sequence[Table]) -> list[Table]:
    """Keep the constraints that no row breaks. One that takes too long to check is dropped.

    `own` is the same tables as the engine declares them: what it enforces needs no check.
    """
    ask = _budgeted(engine)
    return [
        _borne_out(ask, table, _enforced(engine, native), tables)
        for table, native in zip(tables, own, strict=True)
    ]


def with_observations(engine: Engine, tables: Sequence[Table]) -> list[Table]:
    """Fill in the `seen_` fields, from each table's first rows."""
    ask = _budgeted(engine)
    return [table if table.view else _observed(ask, table) for table in tables]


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


def _enforced(engine: Engine, table: Table) -> Table:
    if engine.enforces_constraints:
        return table
    # SQLite always enforces uniqueness and NOT NULL, but lets NULL into a primary key.
    primary = table.keys[0] if table.keys else ()
    columns = tuple(replace(c, not_null=False) if c.name in primary else c for c in table.columns)
    return Table(table.name, columns, table.keys)


def _borne_out(ask: Ask, table: Table, enforced: Table, tables: Sequence[Table]) -> Table:
    def none(breach: str) -> bool:
        return (
            ask(f"SELECT 1 FROM {qualified(table)} AS {quote(table.name)} {breach} LIMIT 1") == []
        )

    def filled(names: Sequence[str]) -> str:
        return " AND ".join(f"{quote(table.name)}.{quote(name)} IS NOT NULL" for name in names)

    def required(column: Column, sure: Column) -> bool:
        return column.not_null and (sure.not_null or none(f"WHERE {quote(column.name)} IS NULL"))

    def unique(key: tuple[str, ...]) -> bool:
        names = ", ".join(map(quote, key))
        return none(f"WHERE {filled(key)} GROUP BY {names} HAVING count(*) > 1")

    def refers(key: ForeignKey) -> bool:
        parent = _parent(key, tables)
        assert parent is not None
        pairs = zip(key.columns, key.references, strict=True)
        on = " AND ".join(f"{quote(table.name)}.{quote(a)} = referred.{quote(b)}" for a, b in pairs)
        unmatched = f"referred.{quote(key.references[0])} IS NULL AND {filled(key.columns)}"
        return none(f"LEFT JOIN {qualified(parent)} AS referred ON {on} WHERE {unmatched}")

    columns = zip(table.columns, enforced.columns, strict=True)
    return replace(
        table,
        columns=tuple(replace(c, not_null=required(c, sure)) for c, sure in columns),
        keys=tuple(key for key in table.keys if key in enforced.keys or unique(key)),
        foreign_keys=tuple(
            k for k in table.foreign_keys if k in enforced.foreign_keys or refers(k)
        ),
        checks=tuple(c for c in table.checks if c in enforced.checks or none(f"WHERE NOT ({c}\n)")),
    )


def _observed(ask: Ask, table: Table) -> Table:
    names = [quote(column.name) for column in table.columns]
    source = f"SELECT {', '.join(names)} FROM {qualified(table)}"
    sample = ask(f"{source} LIMIT {SAMPLED_ROWS}")
    if not sample:
        return table
    values = [[v for v in column if v is not None] for column in zip(*sample, strict=True)]
    filled = [len(found) == len(sample) for found in values]
    unique = [1 < len(found) == len(set(map(repr, found))) for found in values]
    if len(sample) == SAMPLED_ROWS:
        # Only what the sample has not already ruled out is asked of the longer stretch.
        tests = [
            f"count({n}) = count(*)" if f else "false" for n, f in zip(names, filled, strict=True)
        ]
        tests += [
            f"count(DISTINCT {name}) = count({name})"
            if may and c.kind is not Kind.OTHER
            else "false"
            for name, may, c in zip(names, unique, table.columns, strict=True)
        ]
        rows = ask(
            f"SELECT {', '.join(tests)}, count(*) FROM ({source} LIMIT {OBSERVED_ROWS}) AS t"
        )
        answers = list(map(bool, rows[0])) if rows else [False] * len(tests)
        filled, unique = answers[: len(names)], answers[len(names) : len(tests)]
    columns = (
        replace(column, seen_not_null=full, seen_unique=distinct, seen_values=_samples(found))
        for column, full, distinct, found in zip(table.columns, filled, unique, values, strict=True)
    )
    return replace(table, columns=tuple(columns))


def _samples(values: list[object]) -> tuple[object, ...]:
    usable = (
        value
        for value in values
        if not isinstance(value, list | dict | tuple)
        and isinstance(value, Hashable)
        and len(text := str(value)) <= LONGEST_SAMPLE
        and text.isprintable()
    )
    return tuple(dict.fromkeys(usable))[:SAMPLED_VALUES]


def _budgeted(engine: Engine) -> Ask:
    """Asks questions until the budget is spent. None stands for no answer."""
    end = time.monotonic() + BUDGET_SECONDS

    def ask(sql: str) -> list[Row] | None:
        seconds = min(QUESTION_SECONDS, end - time.monotonic())
        try:
            return engine.run(sql, Limits(seconds=seconds)).rows if seconds > 0 else None
        except Unavailable:
            raise
        except SqlError:
            return None

    return ask


def _parent(key: ForeignKey, tables: Sequence[Table]) -> Table | None:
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
