"""Probes for bare columns, and for aggregates that depend on the order of their rows."""

from collections.abc import Iterator

from sqlglot import exp

from judges.core.sql.generate.choices.terms import (
    ALWAYS,
    Fixed,
    Probe,
    Terms,
    from_sql,
    is_aggregate,
    is_orderless,
    listed,
)
from judges.core.sql.generate.syntax import nearby


def pick_probes(terms: Terms) -> Iterator[Probe]:
    if not terms.aggregates and not terms.has("group"):
        return
    keys = [terms.key(key) for group in terms.clauses("group") for key in group.expressions]
    picks = [condition for each in terms.aggregates if (condition := _reorderable(terms, each))]
    clauses = [*terms.projections(), *terms.clauses("having", "order", "windows")]
    bare = _bare(terms, keys, clauses)
    fixed = Fixed.NOTHING if _filters_on_picks(terms, keys, picks) else Fixed.COUNT
    extremes = {node for node in terms.aggregates if isinstance(node, exp.Min | exp.Max)}
    if bare and terms.lineage.traits.bare_at_extreme and len(extremes) == 1:
        yield Probe(_at_extreme(terms, extremes.pop(), keys, bare), fixed)
    elif bare:
        picks.append(_varies([terms.sql(node) for node in bare]))
    if picks:
        ways = f"CASE WHEN {' OR '.join(picks)} THEN 2 END AS ways_"
        body = terms.rewritten([ways], without=["distinct", "having", "qualify"])
        yield Probe(f"SELECT ways_ FROM ({body}) AS picked_ WHERE ways_ > 1", fixed)


def _filters_on_picks(terms: Terms, keys: list[exp.Expr], picks: list[str]) -> bool:
    """Whether the engine's choice could decide which groups are returned."""
    having = terms.clauses("having")
    if terms.has("distinct", "qualify") or (having and picks):
        return True
    columns = [column for clause in having for column in clause.find_all(exp.Column)]
    return bool(_bare(terms, keys, [*having, *filter(None, map(terms.aliased, columns))]))


def _bare(terms: Terms, keys: list[exp.Expr], clauses: list[exp.Expr]) -> list[exp.Expr]:
    """The largest expressions outside any aggregate that read a row, less the plain group keys."""
    if not terms.lineage.traits.bare_columns:
        return []
    grouped = {_identity(terms, key) for key in keys}
    parts = [part for clause in clauses for part in _row_parts(terms, clause)]
    return [part for part in parts if _identity(terms, part) not in grouped]


def _row_parts(terms: Terms, node: exp.Expr) -> Iterator[exp.Expr]:
    if is_aggregate(node.this if isinstance(node, exp.Filter) else node):
        return
    if not isinstance(node, exp.Condition | exp.Subquery) or _needs_group(terms, node):
        for part in node.iter_expressions():
            yield from _row_parts(terms, part)
    elif any(map(terms.is_own, node.walk())):
        yield node


def _needs_group(terms: Terms, node: exp.Expr) -> bool:
    """Whether an expression cannot be worked out from one row, or is only part of one."""
    return (isinstance(node, exp.If) and node.arg_key == "ifs") or any(
        isinstance(part, exp.AggFunc | exp.Window)
        or is_aggregate(part)
        or (isinstance(part, exp.Column) and terms.aliased(part) is not None)
        for part in nearby(node)
    )


def _identity(terms: Terms, node: exp.Expr) -> object:
    if isinstance(node, exp.Column) and (binding := terms.lineage.bind(node)) and binding.source:
        return id(binding.source), binding.output.name
    return node


def _at_extreme(terms: Terms, extreme: exp.Expr, keys: list[exp.Expr], bare: list[exp.Expr]) -> str:
    """Beside a lone MIN or MAX, SQLite takes bare columns from a row that holds it."""
    if isinstance(extreme.this, exp.Distinct) or isinstance(extreme.parent, exp.Filter):
        return ALWAYS
    groups = [terms.sql(key) for key in keys]
    direction = "DESC" if isinstance(extreme, exp.Max) else "ASC"
    order = f"ORDER BY {terms.sql(extreme.this)} {direction} NULLS LAST"
    columns = [
        f"RANK() OVER ({listed('PARTITION BY', groups)} {order}) AS place_",
        f"DENSE_RANK() OVER ({listed('ORDER BY', groups)}) AS group_",
        *(f"{terms.sql(node)} AS c{n}_" for n, node in enumerate(bare)),
    ]
    ctes = "".join(clause.sql(terms.dialect) for clause in terms.clauses("with_"))
    where = listed("WHERE", [terms.sql(clause.this) for clause in terms.clauses("where")])
    rows = f"{ctes} SELECT {', '.join(columns)} {from_sql(terms.query, terms.dialect)} {where}"
    varies = _varies([f"c{n}_" for n in range(len(bare))])
    return f"SELECT 2 FROM ({rows}) WHERE place_ = 1 GROUP BY group_ HAVING {varies}"


def _varies(values: list[str]) -> str:
    return " OR ".join(
        f"COUNT(DISTINCT {v}) + CASE WHEN COUNT({v}) < COUNT(*) THEN 1 ELSE 0 END > 1"
        for v in dict.fromkeys(values)
    )


def _reorderable(terms: Terms, aggregate: exp.Expr) -> str:
    """A condition on a group that is true if the order of its rows could change the aggregate."""
    if is_orderless(aggregate):
        return ""
    whole = aggregate.parent if isinstance(aggregate.parent, exp.WithinGroup) else aggregate
    columns = [terms.sql(node) for node in whole.walk() if terms.is_own(node)]
    order = aggregate.this
    if not columns or not isinstance(order, exp.Order) or order.this is None:
        return _varies(columns)
    keys = [term.this for term in order.expressions]
    values = order.this.expressions if isinstance(order.this, exp.Distinct) else [order.this]
    if all(value in keys for value in values):
        return ""
    tied = [f"COUNT(DISTINCT {terms.sql(key)}) < COUNT(*)" for key in keys]
    return " AND ".join([f"({_varies(columns)})", *tied])
