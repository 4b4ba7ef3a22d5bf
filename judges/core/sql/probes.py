"""Rewrites of a query that show where its ORDER BY and LIMIT leave the engine a choice."""

from dataclasses import dataclass, replace
from functools import lru_cache

from sqlglot import exp
from sqlglot.tokens import TokenType

from judges.core.sql.errors import Unparsable
from judges.core.sql.parse import parse, tokenize


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    """The query with no LIMIT or OFFSET, and with `added` sort keys as its last columns.

    A key is a column's position or name; `keys` is None when every column is one. The original
    query returns the rows from `start` to `stop`. `fallback` is for when the engine rejects it.
    """

    tree: exp.Query
    dialect: str
    keys: tuple[int | str, ...] | None
    added: int
    start: int
    stop: int | None
    fallback: "Probe | None" = None


@lru_cache(maxsize=2_048)
def is_ordered(sql: str, dialect: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    try:
        return bool(_outermost(parse(sql, dialect)).args.get("order"))
    except Unparsable:
        level = 0
        for token in tokenize(sql, dialect):
            kind = token.token_type
            level += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
            if level == 0 and kind is TokenType.ORDER_BY:
                return True
        return False


@lru_cache(maxsize=2_048)
def is_limited(sql: str, dialect: str) -> bool:
    """Whether the outermost query has a LIMIT or an OFFSET."""
    try:
        return _limited(_outermost(parse(sql, dialect)))
    except Unparsable:
        return False


def cuts_blindly(sql: str, dialect: str) -> bool:
    """Whether it has a LIMIT with neither an ORDER BY nor a subquery that could rank its rows."""
    if not is_limited(sql, dialect) or is_ordered(sql, dialect):
        return False
    return len(list(parse(sql, dialect).find_all(exp.Select))) == 1


@lru_cache(maxsize=1_024)
def probe(sql: str, dialect: str) -> Probe | None:
    """None if the query cannot be read, or its LIMIT is not a plain number."""
    try:
        tree = _outermost(parse(sql, dialect))
        first = _probe(tree.copy(), dialect, aliases_first=False)
    except (Unparsable, ValueError):
        return None
    if not any(item.alias for item in tree.selects):
        return first
    return replace(first, fallback=_probe(tree.copy(), dialect, aliases_first=True))


def _probe(tree: exp.Query, dialect: str, *, aliases_first: bool) -> Probe:
    start, stop = _window(tree)
    tree.set("limit", None)
    tree.set("offset", None)
    order = tree.args.get("order")
    terms = [_bare(term.this) for term in order.expressions] if order else []
    if any(isinstance(term, exp.Var) and term.name.upper() == "ALL" for term in terms):
        return Probe(tree, dialect, None, 0, start, stop)
    added: list[exp.Expr] = []
    keys: list[int | str] = []
    for term in terms:
        if term.is_int:
            keys.append(int(term.sql()) - 1)
        elif isinstance(term, exp.Collate) and term.this.is_int:
            raise ValueError("a position under a collation")
        elif isinstance(tree, exp.Select):
            added.append(_spelled_out(term, tree, aliases_first=aliases_first))
            keys.append(-len(added))
        else:
            keys.append(_output_column(term, tree))
    for number, key in enumerate(reversed(added)):
        tree.append("expressions", exp.alias_(key, f"sort_key_{number}"))
    return Probe(tree, dialect, tuple(keys), len(added), start, stop)


@lru_cache(maxsize=2_048)
def probe_sql(probe: Probe, rows: int | None) -> str:
    tree = probe.tree if rows is None else probe.tree.limit(rows)
    return tree.sql(probe.dialect)


@lru_cache(maxsize=1_024)
def tie_breaks(sql: str, dialect: str) -> tuple[str, ...]:
    """The query with the ties of its inner LIMITs broken one way and the other, if it has any."""
    try:
        tree = _outermost(parse(sql, dialect))
    except Unparsable:
        return ()
    if not _inner_limits(tree):
        return ()
    variants = []
    for descending in (False, True):
        variant = tree.copy()
        for query in _inner_limits(variant):
            for position in range(1, len(query.selects) + 1):
                term = exp.Ordered(
                    this=exp.Literal.number(position), desc=descending, nulls_first=not descending
                )
                query.order_by(term, copy=False)
        variants.append(variant.sql(dialect))
    return tuple(variants)


def _outermost(tree: exp.Query) -> exp.Query:
    while isinstance(tree, exp.Subquery) and not (tree.args.get("order") or _limited(tree)):
        if not isinstance(tree.this, exp.Query):
            break
        tree = tree.this
    return tree


def _bare(term: exp.Expr) -> exp.Expr:
    return term.unnest() if isinstance(term, exp.Paren) else term


def _limited(query: exp.Query) -> bool:
    return bool(query.args.get("limit") or query.args.get("offset"))


def _inner_limits(tree: exp.Query) -> list[exp.Query]:
    queries = tree.find_all(exp.Select, exp.SetOperation)
    return [query for query in queries if query is not tree and _limited(query)]


def _window(tree: exp.Query) -> tuple[int, int | None]:
    offset, limit = tree.args.get("offset"), tree.args.get("limit")
    start = int(offset.expression.sql()) if offset else 0
    if not limit:
        return start, None
    options = limit.args.get("limit_options")
    if options and options.args.get("percent"):
        raise ValueError("a share of the rows")
    if options and options.args.get("with_ties"):
        return start, None
    size = limit.args.get("count") if isinstance(limit, exp.Fetch) else limit.expression
    rows = int(size.sql()) if size else 1
    return start, start + rows if rows >= 0 else None


def _spelled_out(term: exp.Expr, select: exp.Select, *, aliases_first: bool) -> exp.Expr:
    """The sort key with output aliases replaced, as a select list cannot refer to its own.

    A name alone is an alias first. Inside an expression it is a table's column first.
    """
    aliases = {item.alias.lower(): item.this for item in select.selects if item.alias}

    def spell(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column) or node.table or node.name.lower() not in aliases:
            return node
        meaning = aliases[node.name.lower()]
        if node.parent is None or (isinstance(node.parent, exp.Collate) and not node.parent.parent):
            return exp.paren(meaning)
        names = {column.name.lower() for column in meaning.find_all(exp.Column)}
        # SQLite would take a quoted name that is no column for a string, and not reject it.
        is_alias = (
            aliases_first or node.this.args.get("quoted")
        ) and node.name.lower() not in names
        return exp.paren(meaning) if is_alias else node

    return term.copy().transform(spell, copy=False)


def _output_column(term: exp.Expr, tree: exp.Query) -> int | str:
    if not tree.is_star:
        for position, item in enumerate(tree.selects):
            if item.unalias() == term:
                return position
    return term.name
