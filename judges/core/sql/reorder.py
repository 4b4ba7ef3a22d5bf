"""Results that a query leaves open other than by a LIMIT: in windows, DISTINCT ON and lists."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from sqlglot import exp

from judges.core.sql.compare import Match, compare
from judges.core.sql.engines.base import Runner, attempt
from judges.core.sql.errors import Unparsable
from judges.core.sql.parse import parse
from judges.core.sql.rows import Rows
from judges.core.sql.settings import Comparison

MOST_VARIANTS = 12
# Unlike RANK or a RANGE frame, these treat tied rows one by one.
BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue)


def reordering_explains(
    engine: Runner, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> bool:
    """Whether another order of tied rows, which one of the queries allows, gives the other's rows.

    Only the gold may leave an order out altogether: an output that does has forgotten it.
    """

    def agree(ours: Rows | None, theirs: Rows | None) -> bool:
        return bool(ours and theirs and compare(ours, theirs, settings) is Match.SAME)

    try:
        ours = _variants(gold, output, engine.dialect, unsorted=True)
        theirs = _variants(output, gold, engine.dialect, unsorted=False)
        separators = _unsorted_lists(parse(gold, engine.dialect))
    except Unparsable:
        return False
    return (
        any(agree(_sorted(expected, mark), _sorted(actual, mark)) for mark in separators)
        or any(agree(attempt(engine, variant), actual) for variant in ours)
        or any(agree(expected, attempt(engine, variant)) for variant in theirs)
    )


@lru_cache(maxsize=1_024)
def _variants(sql: str, other: str, dialect: str, *, unsorted: bool) -> tuple[str, ...]:
    """The query with one more sort key wherever tied rows are told apart by position."""
    tree = parse(sql, dialect)
    places = _places(tree, unsorted)
    if not places:
        return ()
    variants = []
    keys = dict.fromkeys(_tie_breakers(places, parse(other, dialect)))
    for key in islice(keys, MOST_VARIANTS):
        variant = tree.copy()
        for place in _places(variant, unsorted):
            order = place.args.get("order") or exp.Order()
            order.append("expressions", key.copy())
            place.set("order", order)
        variants.append(variant.sql(dialect))
    return tuple(variants)


def _places(tree: exp.Expr, unsorted: bool) -> list[exp.Expr]:
    nodes = tree.find_all(exp.Window, exp.Select)
    return [node for node in nodes if _picks(node) and (unsorted or node.args.get("order"))]


def _picks(node: exp.Expr) -> bool:
    if isinstance(node, exp.Select):
        distinct = node.args.get("distinct")
        return bool(distinct and distinct.args.get("on"))
    if node.args.get("alias") or node.arg_key == "windows":
        return False
    frame = node.args.get("spec")
    return isinstance(node.this, BY_POSITION) or bool(
        frame and frame.text("kind").lower() == "rows"
    )


def _tie_breakers(places: list[exp.Expr], other: exp.Expr) -> Iterator[exp.Expr]:
    """The other query's sort keys, then this one's columns, each way round."""
    own = [column for place in places for column in _select_of(place).find_all(exp.Column)]
    own = [column for column in own if not column.is_star]
    tables = {column.name.lower(): column.args.get("table") for column in own}
    for term in other.find_all(exp.Ordered):
        key = term.copy()
        for column in key.find_all(exp.Column):
            table = tables.get(column.name.lower())
            column.set("table", table.copy() if table else None)
        yield key
    for column in own:
        for descending in (False, True):
            yield exp.Ordered(this=column.copy(), desc=descending, nulls_first=not descending)


def _select_of(place: exp.Expr) -> exp.Expr:
    return place if isinstance(place, exp.Select) else place.parent_select or place


def _unsorted_lists(tree: exp.Expr) -> set[str | None]:
    """The separator of each list that is gathered in no stated order; None for an array."""
    separators: set[str | None] = set()
    # Any inner ORDER BY may be meant for a list: SQLite's way to order one is a sorted subquery.
    if any(order.parent is not tree for order in tree.find_all(exp.Order)):
        return separators
    for call in tree.find_all(exp.GroupConcat, exp.ArrayAgg):
        separator = call.args.get("separator")
        if isinstance(call, exp.ArrayAgg):
            separators.add(None)
        elif separator is None or (separator.is_string and separator.name):
            separators.add(separator.name if separator else ",")
    return separators


def _sorted(result: Rows, separator: str | None) -> Rows:
    def tidy(value: Any) -> Any:
        if separator is None:
            return sorted(value, key=repr) if isinstance(value, list) else value
        return separator.join(sorted(value.split(separator))) if isinstance(value, str) else value

    return result.holding([tuple(map(tidy, row)) for row in result.rows])
