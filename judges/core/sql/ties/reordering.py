"""Whether breaking a tie the other way changes a result: in subqueries, windows and lists."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sqlglot import exp

from judges.core.sql.compare.results import Match, compare, contains
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Rows
from judges.core.sql.ties.choices import Choices, function_of

MOST_VARIANTS = 12


def hangs_on_inner_tie(session: Session, queries: list[Choices]) -> bool:
    """Whether the result changes with how the LIMIT of a subquery breaks a tie."""
    limited = [
        inner.query
        for inner in queries[1:]
        if inner.has("limit", "offset") and not isinstance(inner.query, exp.Subquery)
    ]
    results = []
    for descending in (False, True) if limited else ():
        keys = [
            (query, _sort_key(exp.Literal.number(at + 1), descending))
            for query in limited
            for at in range(len(query.selects))
        ]
        results.append(session.attempt(_sorted_further(queries[0], keys)))
    one, other = results or (None, None)
    return bool(one and other and not contains(one, other, Comparison(columns="position")))


def reordering_explains(
    session: Session,
    gold: list[Choices],
    output: list[Choices],
    expected: Rows,
    actual: Rows,
    settings: Comparison,
) -> bool:
    """Whether another order of tied rows, which one of the queries allows, gives the other's rows.

    Only the gold may leave an order out altogether: an output that does has forgotten it.
    """

    def agree(ours: Rows | None, theirs: Rows | None) -> bool:
        return bool(ours and theirs and compare(ours, theirs, settings) is Match.SAME)

    ours, theirs = _variants(gold, output, unsorted=True), _variants(output, gold, unsorted=False)
    return (
        any(agree(_sorted(expected, m), _sorted(actual, m)) for m in _unsorted_lists(gold))
        or any(agree(session.attempt(variant), actual) for variant in ours)
        or any(agree(expected, session.attempt(variant)) for variant in theirs)
    )


def _variants(queries: list[Choices], other: list[Choices], *, unsorted: bool) -> Iterator[str]:
    """The query with one more sort key wherever tied rows are told apart by position."""
    places: list[exp.Expr] = [query.query for query in queries if query.distinct_on]
    for query in queries:
        # One that builds on a named window may not have an order of its own.
        places += [
            w for w in query.windows if query.goes_by_position(w) and not w.args.get("alias")
        ]
    places = [place for place in places if unsorted or place.args.get("order")]
    keys = dict.fromkeys(_tie_breakers(places, other[0].query)) if places else {}
    for key in islice(keys, MOST_VARIANTS):
        yield _sorted_further(queries[0], [(place, key) for place in places])


def _sorted_further(root: Choices, keys: list[tuple[Any, exp.Expr]]) -> str:
    """The whole query, with each key added to the ORDER BY of its window or subquery."""
    tree = root.lineage.trees[0]
    copy = tree.copy()
    twins = dict(zip(map(id, tree.walk()), copy.walk(), strict=True))
    for place, key in keys:
        order = twins[id(place)].args.get("order") or exp.Order()
        order.append("expressions", key.copy())
        twins[id(place)].set("order", order)
    return copy.sql(root.dialect, copy=False)


def _sort_key(value: exp.Expr, descending: bool) -> exp.Expr:
    return exp.Ordered(this=value, desc=descending, nulls_first=not descending)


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
            yield _sort_key(column.copy(), descending)


def _select_of(place: exp.Expr) -> exp.Expr:
    return place if isinstance(place, exp.Select) else place.parent_select or place


def _unsorted_lists(queries: list[Choices]) -> set[str | None]:
    """The separator of each list that is gathered in no stated order; None for an array."""
    separators: set[str | None] = set()
    root = queries[0].query
    # Any inner ORDER BY may be meant for a list: SQLite's way to order one is a sorted subquery.
    if any(order.parent is not root for order in root.find_all(exp.Order)):
        return separators
    for query in queries:
        for call in (*query.ordered_aggregates, *map(function_of, query.windows)):
            mark = call.args.get("separator")
            if isinstance(call, exp.ArrayAgg):
                separators.add(None)
            elif isinstance(call, exp.GroupConcat) and (not mark or (mark.is_string and mark.name)):
                separators.add(mark.name if mark else ",")
    return separators


def _sorted(result: Rows, separator: str | None) -> Rows:
    def tidy(value: Any) -> Any:
        if separator is None:
            return sorted(value, key=repr) if isinstance(value, list) else value
        return separator.join(sorted(value.split(separator))) if isinstance(value, str) else value

    return result.holding([tuple(map(tidy, row)) for row in result.rows])
