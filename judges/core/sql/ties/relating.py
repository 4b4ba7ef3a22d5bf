"""How two queries' results on real rows relate, once ties are allowed for.

A tie in a subquery, a window or a list is found by breaking it the other way.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from judges.core.sql.compare.results import Match, compare, contains
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import Unparsable
from judges.core.sql.rows import Rows
from judges.core.sql.syntax.nodes import outermost
from judges.core.sql.syntax.parse import parse, tokenize
from judges.core.sql.ties.choices import Choices, choices_of, function_of
from judges.core.sql.ties.tied_rows import could_agree, cut_tie, no_choice, tie_ranks

MOST_VARIANTS = 12


def relate(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> Match:
    """`expected` and `actual` are the queries' results. Only a difference costs more queries."""
    by_gold = settings.order == "auto" and _is_ordered(gold, session.dialect)
    ordered = by_gold or settings.order == "exact"
    match = compare(expected, actual, settings, range(len(expected.rows)) if ordered else None)
    if match is Match.SAME or match.lenient:
        return match
    if by_gold and len(expected.rows) > 1:
        unordered = Match.SAME if match is Match.ORDER else compare(expected, actual, settings)
        if unordered is not Match.ROWS:
            queries = choices_of(gold, session.database)
            ranks = tie_ranks(session, queries[0], expected) if queries else None
            if ranks is None:
                return Match.TIE if unordered is Match.SAME else unordered
            match = compare(expected, actual, settings, ranks)
    if match is Match.ROWS and _tie_explains(session, gold, output, expected, actual, settings):
        return Match.TIE
    return match


def limit_splits_tie(session: Session, sql: str) -> bool:
    """Whether one of the query's LIMITs chooses among tied rows that differ."""
    with suppress(Unparsable):
        if parse(sql, session.dialect).find(exp.Limit, exp.Offset, exp.Fetch):
            queries = choices_of(sql, session.database)
            return bool(cut_tie(session, queries[0])) or _hangs_on_inner_tie(session, queries)
    return False


def _tie_explains(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> bool:
    ours, theirs = (choices_of(sql, session.database) for sql in (gold, output))
    our_tie = cut_tie(session, ours[0]) if ours else None
    their_tie = cut_tie(session, theirs[0]) if _may_rank(theirs) else None
    if our_tie or their_tie:
        sides = our_tie or no_choice(expected), their_tie or no_choice(actual)
        narrow, wide = sorted(sides, key=lambda side: len(side.certain.columns))
        if could_agree(narrow, wide, settings):
            return True
    if len(expected.columns) != len(actual.columns):
        return False
    if _hangs_on_inner_tie(session, ours) or _hangs_on_inner_tie(session, theirs):
        return True
    both_read = bool(ours and theirs)
    return both_read and _reordering_explains(session, ours, theirs, expected, actual, settings)


def _may_rank(queries: list[Choices]) -> bool:
    """An output's LIMIT is no tie if neither an ORDER BY nor a subquery could rank its rows."""
    selects = sum(isinstance(each.query, exp.Select) for each in queries)
    return bool(queries) and (bool(queries[0].order) or selects != 1)


@lru_cache(maxsize=2_048)
def _is_ordered(sql: str, dialect: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    try:
        return bool(outermost(parse(sql, dialect)).args.get("order"))
    except Unparsable:
        level = 0
        for token in tokenize(sql, dialect):
            kind = token.token_type
            level += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
            if level == 0 and kind is TokenType.ORDER_BY:
                return True
        return False


def _hangs_on_inner_tie(session: Session, queries: list[Choices]) -> bool:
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


def _reordering_explains(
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

    return result.with_rows([tuple(map(tidy, row)) for row in result.rows])
