"""Queries on the real rows: which declared constraints they satisfy, and what else they show."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from judges.core.sql.engines.base import Capabilities, Constraint, Engine, attempt
from judges.core.sql.errors import Rejected, Untranslatable
from judges.core.sql.limits import Limits
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, Declaration, ForeignKey, Kind, Table, parent_finder

# For all of a database's checks together, and for any one of them.
BUDGET_SECONDS = 10.0
QUESTION_SECONDS = 2.0
OBSERVED_ROWS = 50_000
SAMPLED_ROWS = 200
SAMPLED_VALUES = 8
LONGEST_SAMPLE = 100

Ask = Callable[[str], list[Row] | None]


def with_satisfied_constraints(
    engine: Engine, tables: Sequence[Table], own: Sequence[Table], *, has_rows: bool
) -> list[Table]:
    """Keep the constraints that no row breaks. One that cannot be checked is dropped.

    `own` is the same tables as the engine declares them: what it enforces needs no check.
    With no rows to check, or where checks cost money, what is not enforced is marked as assumed.
    """
    if engine.capabilities.queries_cost_money or not has_rows:
        enforces = engine.capabilities.enforces
        return [_assumed(*pair, enforces) for pair in zip(tables, own, strict=True)]
    ask, parent_of = _budgeted(engine), parent_finder(tables)
    return [
        _satisfied(ask, engine, table, native, parent_of)
        for table, native in zip(tables, own, strict=True)
    ]


def with_observations(engine: Engine, tables: Sequence[Table]) -> list[Table]:
    """Fill in the `seen_` fields, from each table's first rows."""
    ask = _budgeted(engine)
    return [table if table.view else _observed(ask, engine.capabilities, table) for table in tables]


def _enforced(native: Table, enforces: Constraint) -> set[Declaration]:
    """The engine's own declarations that it lets no row break."""
    nullable = native.keys[0] if native.keys and Constraint.FILLED_KEY not in enforces else ()
    filled = [c.name for c in native.columns if c.not_null and c.name not in nullable]
    return {
        *(filled if Constraint.NOT_NULL in enforces else ()),
        *(native.keys if Constraint.UNIQUE in enforces else ()),
        *(native.foreign_keys if Constraint.FOREIGN_KEY in enforces else ()),
    } - native.assumed


def _assumed(table: Table, native: Table, enforces: Constraint) -> Table:
    return replace(table, assumed=table.declarations - _enforced(native, enforces))


def _satisfied(
    ask: Ask,
    engine: Engine,
    table: Table,
    native: Table,
    parent_of: Callable[[ForeignKey], Table | None],
) -> Table:
    quote, qualified = engine.capabilities.quote, engine.capabilities.qualified
    sure = _enforced(native, engine.capabilities.enforces)
    sure_checks = native.checks if Constraint.CHECK in engine.capabilities.enforces else ()

    def none(breach: str) -> bool:
        return (
            ask(f"SELECT 1 FROM {qualified(table)} AS {quote(table.name)} {breach} LIMIT 1") == []
        )

    def filled(names: Sequence[str]) -> str:
        return " AND ".join(f"{quote(table.name)}.{quote(name)} IS NOT NULL" for name in names)

    def as_found(column: Column) -> Column:
        if not column.not_null or column.name in sure:
            return column
        return replace(column, not_null=none(f"WHERE {quote(column.name)} IS NULL"))

    def holds(check: str) -> bool:
        try:
            return none(f"WHERE NOT ({engine.own_condition(check)}\n)")
        except (Rejected, Untranslatable):
            return False

    def unique(key: tuple[str, ...]) -> bool:
        names = ", ".join(map(quote, key))
        return none(f"WHERE {filled(key)} GROUP BY {names} HAVING count(*) > 1")

    def refers(key: ForeignKey) -> bool:
        parent = parent_of(key)
        assert parent is not None
        pairs = zip(key.columns, key.references, strict=True)
        on = " AND ".join(f"{quote(table.name)}.{quote(a)} = referred.{quote(b)}" for a, b in pairs)
        unmatched = f"referred.{quote(key.references[0])} IS NULL AND {filled(key.columns)}"
        return none(f"LEFT JOIN {qualified(parent)} AS referred ON {on} WHERE {unmatched}")

    return replace(
        table,
        assumed=frozenset(),
        columns=tuple(map(as_found, table.columns)),
        keys=tuple(key for key in table.keys if key in sure or unique(key)),
        foreign_keys=tuple(k for k in table.foreign_keys if k in sure or refers(k)),
        checks=tuple(c for c in table.checks if c in sure_checks or holds(c)),
    )


def _observed(ask: Ask, capabilities: Capabilities, table: Table) -> Table:
    names = [capabilities.quote(column.name) for column in table.columns]
    source = f"SELECT {', '.join(names)} FROM {capabilities.qualified(table)}"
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
        result = attempt(engine, partial(engine.run, sql, Limits(seconds))) if seconds > 0 else None
        return result.rows if result else None

    return ask
