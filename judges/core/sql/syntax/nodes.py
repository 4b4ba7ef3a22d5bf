"""Small questions about a syntax tree."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

# Set in the `meta` of a WITH whose CTEs can name later ones even without RECURSIVE.
SEES_LATER = "sees_later"


def is_star(item: exp.Expr) -> bool:
    return isinstance(item.this if isinstance(item, exp.Column) else item, exp.Star)


@lru_cache(maxsize=256)
def is_single_precision(type_name: str, dialect: str) -> bool:
    with suppress(SqlglotError, ValueError):
        return bool(type_name) and exp.DataType.build(type_name, dialect).is_type("float")
    return False


def nearby(node: exp.Expr) -> Iterator[exp.Expr]:
    """The node and its descendants, down to but not inside any subquery."""
    return node.walk(prune=lambda inner: isinstance(inner, exp.Query))


def outermost(tree: exp.Query) -> exp.Query:
    """The query inside any brackets that add nothing."""
    while isinstance(tree, exp.Subquery) and isinstance(tree.this, exp.Query):
        if any(map(tree.args.get, ("order", "limit", "offset"))):
            break
        tree = tree.this
    return tree


def from_items(select: exp.Expr) -> list[exp.Expr]:
    """The tables and derived tables of a FROM clause, with bracketed joins opened."""
    clause = select.args.get("from_")
    return _opened([*([clause] if clause else []), *(select.args.get("joins") or [])])


def _opened(clauses: Iterable[exp.Expr]) -> list[exp.Expr]:
    items = []
    for clause in clauses:
        item = clause.this
        if isinstance(item, exp.Subquery) and isinstance(item.unnest(), exp.Table):
            items += _opened([item])
        else:
            items.append(item)
        items += _opened(item.args.get("joins") or [])
    return items


def cte_named(item: exp.Table) -> exp.Expr | None:
    """The CTE in scope that a table's name refers to."""
    node, inside = None if item.db else item.parent, None
    while node is not None:
        clause = node.args.get("with_")
        ctes: list[exp.Expr] = clause.expressions if clause else []
        for cte in ctes:
            shadowing = cte is inside and isinstance(cte.this, exp.Select)
            if cte.alias.lower() == item.name.lower() and not shadowing:
                return cte
            if clause and cte is inside and not (clause.recursive or clause.meta_get(SEES_LATER)):
                break
        node, inside = node.parent, node if isinstance(node, exp.CTE) else inside
    return None


def row_window(query: exp.Expr) -> tuple[int, int | None] | None:
    """How many rows OFFSET skips and the position of LIMIT's last; None unless both are numbers."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    options = limit.args.get("limit_options") if limit else None
    if options and options.args.get("percent"):
        return None
    count = limit and (limit.args.get("expression") or limit.args.get("count"))
    if isinstance(limit, exp.Fetch) and count is None:
        count = exp.Literal.number(1)
    if any(n is not None and not n.is_int for n in (count, offset and offset.expression)):
        return None
    skipped = max(int(offset.expression.to_py()), 0) if offset else 0
    if count is None or count.to_py() < 0:
        return skipped, None
    return skipped, skipped + int(count.to_py())
