"""Probes for LIMIT, OFFSET, DISTINCT ON and subqueries that give their first row."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from judges.core.sql.generate.choices.terms import ALWAYS, Fixed, Probe, Terms, listed
from judges.core.sql.generate.syntax import row_window

_EVERY_RUN = "tied_ > 1"
_RELATIONAL = (exp.From, exp.Lateral, exp.CTE, exp.SetOperation, exp.Exists, exp.Any, exp.All)


def cut_probes(terms: Terms) -> Iterator[Probe]:
    distinct = terms.query.args.get("distinct")
    if boundaries := _boundaries(terms):
        yield Probe(_runs(terms, boundaries), Fixed.COUNT)
        if _may_hide_keys(terms):
            yield Probe(_hidden_keys(terms), Fixed.COUNT)
    if isinstance(distinct, exp.Distinct) and (on := distinct.args.get("on")):
        yield Probe(_runs(terms, "place_ = 1 AND tied_ > 1", on.expressions), Fixed.COUNT)


def order_probe(terms: Terms) -> str:
    runs = _runs(terms, _EVERY_RUN)
    if _may_hide_keys(terms):
        return f"SELECT * FROM ({runs}) UNION ALL {_hidden_keys(terms)}"
    return runs


def _boundaries(terms: Terms) -> str:
    """A condition on a run of tied rows that is true if the query keeps only part of it."""
    query = terms.query
    if isinstance(query.parent, exp.Exists):
        return ""
    window = row_window(query)
    if window is None or isinstance(query.parent, exp.Array):
        return _EVERY_RUN
    skipped, last = window
    options = query.args["limit"].args.get("limit_options") if terms.has("limit") else None
    if options and options.args.get("with_ties"):
        last = None
    one_row = terms.aggregates and not terms.has("group")
    if terms.lineage.traits.scalar_takes_first and _is_scalar(query) and not one_row:
        last = skipped + 1
    return " OR ".join(f"place_ <= {n} AND place_ + tied_ > {n + 1}" for n in (skipped, last) if n)


def _runs(terms: Terms, where: str, within: Sequence[exp.Expr] = ()) -> str:
    """Counts the different rows in each run of tied rows that meets a condition."""
    order = terms.order
    keyed = _keyed(terms, [*within, *(term.this for term in order)])
    if keyed is None:
        return ALWAYS
    names = [f"key{n}_" for n in range(len(within) + len(order))]
    groups = names[: len(within)]
    sorts = [
        f"{name} {'DESC' if term.args.get('desc') else 'ASC'}"
        f" NULLS {'FIRST' if term.args.get('nulls_first') else 'LAST'}"
        for name, term in zip(names[len(within) :], order, strict=True)
    ]
    return (
        f"SELECT COUNT(*) FROM (SELECT DISTINCT * FROM (SELECT keyed_.*,"
        f" RANK() OVER ({listed('PARTITION BY', groups)} {listed('ORDER BY', sorts)}) AS place_,"
        f" COUNT(*) OVER ({listed('PARTITION BY', names)}) AS tied_"
        f" FROM ({keyed}) AS keyed_) AS ranked_ WHERE {where}) AS cut_"
        f" GROUP BY {', '.join(['place_', *groups])}"
    )


def _keyed(terms: Terms, keys: list[exp.Expr]) -> str | None:
    """The query without its order and limits, and with the keys as extra columns."""
    query = terms.query
    if isinstance(query, exp.Select):
        keys = [terms.key(key) for key in keys]
        if any(isinstance(key, exp.Var) or key.is_int for key in keys):
            return None
        added = [f"{terms.sql(key)} AS key{n}_" for n, key in enumerate(keys)]
        distinct = query.args.get("distinct")
        return terms.rewritten(added, ["distinct"] if distinct and distinct.args.get("on") else [])
    names = [output.name for output in terms.lineage.outputs(query)]
    positions = [_position(key, names) for key in keys]
    if None in positions:
        return None
    columns = ", ".join(f"c{n}_" for n in range(len(names)))
    extra = "".join(f", c{position}_ AS key{n}_" for n, position in enumerate(positions))
    return f"WITH set_({columns}) AS ({terms.rewritten()}) SELECT {columns}{extra} FROM set_"


def _position(key: exp.Expr, names: list[str]) -> int | None:
    if key.is_int:
        return int(key.name) - 1
    named = isinstance(key, exp.Column) and names.count(key.name.lower()) == 1
    return names.index(key.name.lower()) if named else None


def _may_hide_keys(terms: Terms) -> bool:
    distinct = isinstance(terms.query, exp.Select) and terms.has("distinct")
    return distinct and terms.has("order") and terms.lineage.traits.distinct_hides_keys


def _hidden_keys(terms: Terms) -> str:
    """SELECT DISTINCT that sorts by something it does not show takes that from any one row."""
    keyed = _keyed(terms, [term.this for term in terms.order])
    if keyed is None:
        return ALWAYS
    counts = [f"(SELECT COUNT(*) FROM ({sql}) AS rows_)" for sql in (keyed, _keyed(terms, []))]
    return f"SELECT 2 WHERE {counts[0]} > {counts[1]}"


def _is_scalar(query: exp.Query) -> bool:
    holder = query.parent
    if isinstance(query, exp.Subquery) or not isinstance(holder, exp.Subquery):
        return False
    if holder.arg_key == "query":
        return False
    while isinstance(holder.parent, exp.Subquery):
        holder = holder.parent
    joined = isinstance(holder.parent, exp.Join) and holder.arg_key == "this"
    return not (holder.parent is None or isinstance(holder.parent, _RELATIONAL) or joined)
