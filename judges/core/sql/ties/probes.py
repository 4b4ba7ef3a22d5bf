"""Queries that tell whether, on a small database, a query leaves the engine a choice of result.

Each place that `choices` recognises gets a probe. Where no probe finds anything, the query has
one right result, however an engine goes about it.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.ties.choices import Choices
from judges.core.sql.ties.parts import listed

# The probe for a place that none can be written for.
ALWAYS = "SELECT 2"
_EVERY_RUN = "tied_ > 1"


class Fixed(IntEnum):
    """How much of a result stays the same whatever the engine chooses."""

    NOTHING = 0
    COUNT = 1  # the number of rows
    COLUMNS = 2  # each column's values, though not which of them share a row
    EVERYTHING = 3


class Probe(NamedTuple):
    """`sql` gives a row for each tie, whose one value is above 1 if the choice could matter."""

    sql: str
    fixed: Fixed


def choice_probes(queries: list[Choices]) -> list[Probe]:
    """A choice in a subquery may change anything about the result."""
    return [
        Probe(_in_place(query, sql), fixed if query is queries[0] else Fixed.NOTHING)
        for query in queries
        for sql, fixed in _probes(query)
    ]


def order_probe(query: Choices) -> Probe:
    """For ties in the order of the whole result."""
    sql = _runs(query, _EVERY_RUN)
    if query.may_hide_keys:
        sql = f"SELECT * FROM ({sql}) UNION ALL {_hidden_keys(query)}"
    return Probe(_in_place(query, sql), Fixed.COLUMNS)


def long_tie_probe(query: Choices) -> str:
    """Gives a row if the query's LIMIT chooses among three or more tied rows that differ."""
    sql = _runs(query, f"tied_ > 2 AND ({_cut_runs(query)})")
    return _in_place(query, sql if sql == ALWAYS else f"{sql} HAVING COUNT(*) > 1")


def _cut_runs(query: Choices) -> str:
    edges = [f"place_ <= {n} AND place_ + tied_ > {n + 1}" for n in query.kept or () if n]
    return " OR ".join(edges) or _EVERY_RUN


def _probes(query: Choices) -> Iterator[Probe]:
    if query.cuts_rows:
        yield Probe(_runs(query, _cut_runs(query)), Fixed.COUNT)
        if query.may_hide_keys:
            yield Probe(_hidden_keys(query), Fixed.COUNT)
    if query.distinct_on:
        yield Probe(_runs(query, "place_ = 1 AND tied_ > 1", query.distinct_on), Fixed.COUNT)
    for window in query.windows:
        yield Probe(_tied_in_window(query, query.specs(window)), _fixed_despite(query, window))
    yield from _group_probes(query)


def _group_probes(query: Choices) -> Iterator[Probe]:
    """For bare columns, and for aggregates that depend on the order of their rows."""
    picks = [test for each in query.ordered_aggregates if (test := _reorderable(query, each))]
    if not (picks or query.bare_columns):
        return
    fixed = Fixed.NOTHING if _filters_on_picks(query, picks) else Fixed.COUNT
    if query.bare_columns and query.extreme:
        yield Probe(_at_extreme(query, query.extreme), fixed)
    elif query.bare_columns:
        picks.append(_varies(list(map(query.sql, query.bare_columns))))
    if picks:
        ways = f"CASE WHEN {' OR '.join(picks)} THEN 2 END AS ways_"
        body = query.unsorted([ways], without=["distinct", "having", "qualify"])
        yield Probe(f"SELECT ways_ FROM ({body}) AS picked_ WHERE ways_ > 1", fixed)


def _filters_on_picks(query: Choices, picks: list[str]) -> bool:
    """Whether the engine's choice could decide which groups are returned."""
    having = query.clauses("having")
    if query.has("distinct", "qualify") or (having and picks):
        return True
    columns = [column for clause in having for column in clause.find_all(exp.Column)]
    return bool(query.bare_in([*having, *filter(None, map(query.aliased, columns))]))


def _runs(query: Choices, where: str, within: Sequence[exp.Expr] = ()) -> str:
    """Counts the different rows in each run of tied rows that meets a condition."""
    order = query.order
    keyed = _keyed(query, [*within, *(term.this for term in order)])
    if keyed is None:
        return ALWAYS
    names = [f"key{n}_" for n in range(len(within) + len(order))]
    groups = names[: len(within)]
    sorts = [
        exp.Ordered(**term.args | {"this": exp.column(name), "with_fill": None}).sql(query.dialect)
        for name, term in zip(names[len(within) :], order, strict=True)
    ]
    return (
        f"SELECT COUNT(*) FROM (SELECT DISTINCT * FROM (SELECT keyed_.*,"
        f" RANK() OVER ({listed('PARTITION BY', groups)} {listed('ORDER BY', sorts)}) AS place_,"
        f" COUNT(*) OVER ({listed('PARTITION BY', names)}) AS tied_"
        f" FROM ({keyed}) AS keyed_) AS ranked_ WHERE {where}) AS cut_"
        f" GROUP BY {', '.join(['place_', *groups])}"
    )


def _keyed(query: Choices, keys: list[exp.Expr]) -> str | None:
    """The query without its order and limits, and with the keys as extra columns."""
    if isinstance(query.query, exp.Select):
        keys = [query.key(key) for key in keys]
        if any(isinstance(key, exp.Var) or key.is_int for key in keys):
            return None
        added = [f"{query.sql(key)} AS key{n}_" for n, key in enumerate(keys)]
        return query.unsorted(added, ["distinct"] if query.distinct_on else [])
    positions = list(map(query.position, keys))
    if None in positions:
        return None
    columns = ", ".join(f"c{n}_" for n in range(len(query.lineage.outputs(query.query))))
    extra = "".join(f", c{position}_ AS key{n}_" for n, position in enumerate(positions))
    return f"WITH set_({columns}) AS ({query.unsorted()}) SELECT {columns}{extra} FROM set_"


def _hidden_keys(query: Choices) -> str:
    """SELECT DISTINCT that sorts by something it does not show takes that from any one row."""
    keyed = _keyed(query, [term.this for term in query.order])
    if keyed is None:
        return ALWAYS
    counts = [f"(SELECT COUNT(*) FROM ({sql}) AS rows_)" for sql in (keyed, _keyed(query, []))]
    return f"SELECT 2 WHERE {counts[0]} > {counts[1]}"


def _tied_in_window(query: Choices, specs: list[exp.Expr]) -> str:
    """Finds rows that the window ties and that the rest of the query can tell apart."""
    keys = [key for spec in specs for key in spec.args.get("partition_by") or []]
    keys += [
        t.this for spec in specs if (order := spec.args.get("order")) for t in order.expressions
    ]
    tied = [query.sql(key) for key in keys]
    ways = f"COUNT(*) OVER ({listed('PARTITION BY', tied)})"
    if not query.has("group"):
        parts = [*query.projections(), *query.clauses("order", "qualify"), *specs]
        shown = [query.sql(node) for part in parts for node in part.walk() if query.is_own(node)]
        ways += f" + 1 - COUNT(*) OVER ({listed('PARTITION BY', [*dict.fromkeys(tied + shown)])})"
    body = query.unsorted([f"{ways} AS ways_"], without=["distinct", "qualify"])
    return f"SELECT ways_ FROM ({body}) AS windowed_ WHERE ways_ > 1"


def _fixed_despite(query: Choices, window: exp.Window) -> Fixed:
    if query.has("distinct", "qualify"):
        return Fixed.NOTHING
    shown = any(item is window for item in query.projections())
    numbers = isinstance(window.this, exp.RowNumber | exp.Ntile)
    return Fixed.COLUMNS if shown and numbers and not query.has("limit", "offset") else Fixed.COUNT


def _at_extreme(query: Choices, extreme: exp.Expr) -> str:
    """Beside a lone MIN or MAX, SQLite takes bare columns from a row that holds it."""
    if isinstance(extreme.this, exp.Distinct) or isinstance(extreme.parent, exp.Filter):
        return ALWAYS
    groups, bare = list(map(query.sql, query.group_keys)), query.bare_columns
    direction = "DESC" if isinstance(extreme, exp.Max) else "ASC"
    order = f"ORDER BY {query.sql(extreme.this)} {direction} NULLS LAST"
    columns = [
        f"RANK() OVER ({listed('PARTITION BY', groups)} {order}) AS place_",
        f"DENSE_RANK() OVER ({listed('ORDER BY', groups)}) AS group_",
        *(f"{query.sql(node)} AS c{n}_" for n, node in enumerate(bare)),
    ]
    where = listed("WHERE", [query.sql(clause.this) for clause in query.clauses("where")])
    rows = f"{query.with_sql()} SELECT {', '.join(columns)} {query.from_sql()} {where}"
    varies = _varies([f"c{n}_" for n in range(len(bare))])
    return f"SELECT 2 FROM ({rows}) WHERE place_ = 1 GROUP BY group_ HAVING {varies}"


def _varies(values: list[str]) -> str:
    return " OR ".join(
        f"COUNT(DISTINCT {v}) + CASE WHEN COUNT({v}) < COUNT(*) THEN 1 ELSE 0 END > 1"
        for v in dict.fromkeys(values)
    )


def _reorderable(query: Choices, aggregate: exp.Expr) -> str:
    """A condition on a group that is true if the order of its rows could change the aggregate."""
    whole = aggregate.parent if isinstance(aggregate.parent, exp.WithinGroup) else aggregate
    columns = [query.sql(node) for node in whole.walk() if query.is_own(node)]
    order = aggregate.this
    if not columns or not isinstance(order, exp.Order) or order.this is None:
        return _varies(columns)
    keys = [term.this for term in order.expressions]
    values = order.this.expressions if isinstance(order.this, exp.Distinct) else [order.this]
    if all(value in keys for value in values):
        return ""
    tied = [f"COUNT(DISTINCT {query.sql(key)}) < COUNT(*)" for key in keys]
    return " AND ".join([f"({_varies(columns)})", *tied])


def _in_place(query: Choices, sql: str) -> str:
    """Gives a probe the CTEs that it may name and every outer row that it may refer to."""
    node = query.query.parent
    columns = query.query.find_all(exp.Column) if node else ()
    referred = {id(b.select) for b in map(query.lineage.bind, columns) if b}
    while node is not None:
        if id(node) in referred:
            found = f"SELECT 1 FROM ({sql}) AS probe_"
            sql = f"SELECT 2 {query.from_sql(node)} WHERE EXISTS ({found})"
        if clause := node.args.get("with_"):
            sql = f"{clause.sql(query.dialect)} SELECT * FROM ({sql}) AS probe_"
        node = node.parent
    return sql
