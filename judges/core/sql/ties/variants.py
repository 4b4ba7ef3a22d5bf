"""A query with the ties of its subqueries, windows and aggregates broken in other ways."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, islice
from math import comb

from sqlglot import exp

from judges.core.sql.compare.results import contains
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Rows
from judges.core.sql.ties.choices import Choices
from judges.core.sql.ties.probes import long_tie_probe
from judges.core.sql.ties.tied_rows import cut_tie

MOST_VARIANTS = 12
MOST_INNER_CHOICES = 30


def hangs_on_inner_tie(session: Session, queries: list[Choices]) -> bool:
    """Whether the result changes when a subquery's LIMIT takes a tie from its other end."""
    limited = _limited(queries)

    def settled(widths: Sequence[int], descending: bool) -> Rows | None:
        pairs = zip(limited, widths, strict=True)
        keys = [(inner.query, key) for inner, n in pairs for key in _by_position(n, descending)]
        return session.attempt(_sorted_further(queries[0], keys))

    written = tuple(len(inner.query.selects) for inner in limited)
    expanded = tuple(map(max, written, (len(q.lineage.outputs(q.query)) for q in limited)))
    # A star may have fewer columns than its tables, as after USING, or one that cannot be sorted.
    for widths in dict.fromkeys((expanded, written)) if limited else ():
        if (one := settled(widths, False)) and (other := settled(widths, True)):
            return not contains(one, other, Comparison(columns="position"))
    return False


def may_hang_on_inner_tie(session: Session, queries: list[Choices]) -> bool:
    """Also if a tie has rows between its two ends, which may give yet another result."""
    probes = (long_tie_probe(inner) for inner in _limited(queries) if inner.cuts_rows)
    return hangs_on_inner_tie(session, queries) or any(
        found and found.rows for found in map(session.attempt, probes)
    )


def inner_tie_results(session: Session, queries: list[Choices]) -> tuple[list[Rows], bool]:
    """The results when a subquery's LIMIT keeps all of its tied rows, or each choice of them.

    The second value is false if the choices could not all be listed.
    """
    inner, *others = _limited(queries)
    tie = cut_tie(session, inner) if not others and inner.kept and not inner.kept[0] else None
    if tie is None or tie.endless:
        return [], False

    def keeping(*windows: tuple[int, int]) -> Rows | None:
        change = partial(_keep, windows, len(tie.tied.columns))
        return session.attempt(queries[0].rewritten([(inner.query, change)]))

    certain, tied = len(tie.certain.rows), len(tie.tied.rows)
    whole = list(filter(None, [keeping((0, certain + tied))]))
    if (ways := comb(tied, tie.size - certain)) > MOST_INNER_CHOICES:
        return whole, False
    first = [(0, certain)] if certain else []
    picks = combinations(range(certain, certain + tied), tie.size - certain)
    results = list(filter(None, (keeping(*first, *((at, 1) for at in each)) for each in picks)))
    if len(results) < ways:
        return whole, False
    together = results[0].with_rows([row for result in results for row in result.rows])
    return [*results, *whole, *[together] * (tie.size == 1)], True


def _limited(queries: list[Choices]) -> list[Choices]:
    return [
        inner
        for inner in queries[1:]
        if inner.has("limit", "offset") and not isinstance(inner.query, exp.Subquery)
    ]


def _by_position(width: int, descending: bool) -> list[exp.Expr]:
    return [_sort_key(exp.Literal.number(at + 1), descending) for at in range(width)]


def _keep(windows: Sequence[tuple[int, int]], width: int, query: exp.Expr) -> None:
    """Each window is how many sorted rows are skipped, and how many are then kept.

    A value that was compared with the query's one row is looked for among several.
    """
    assert isinstance(query, exp.Query)
    for key in _by_position(width, False):
        _add_key(key, query)
    if windows[1:]:
        parts = (query.limit(rows).offset(skipped).subquery("kept_") for skipped, rows in windows)
        query.replace(exp.union(*map(exp.select("*").from_, parts), distinct=False))
        return
    [(skipped, rows)] = windows
    query.limit(rows, copy=False).offset(skipped, copy=False)
    holder = query.parent
    if rows > 1 and holder and isinstance(test := holder.parent, exp.EQ | exp.NEQ):
        among = exp.In(this=test.left if holder is test.right else test.right, query=holder)
        test.replace(among if isinstance(test, exp.EQ) else exp.Not(this=among))


def with_whole_ties(queries: list[Choices]) -> str:
    """The query with RANK for ROW_NUMBER, so that a filter keeps all of a tie. Empty for none."""
    numbered = [
        (window, partial(_rank, _place_asked(window)))
        for query in queries
        for window in query.windows
        if isinstance(window.this, exp.RowNumber)
        and any(spec.args.get("order") for spec in query.specs(window))
    ]
    return queries[0].rewritten(numbered) if numbered else ""


def _place_asked(window: exp.Expr) -> int:
    """The first row number that an `=` or a BETWEEN asks of the window, or else 1."""
    name = window.parent.alias.lower() if window.parent else ""
    for test in window.root().find_all(exp.EQ, exp.Between):
        place = test.args.get("low") or test.expression
        named = isinstance(test.this, exp.Column) and test.this.name.lower() == name
        if (named or test.this is window) and place.is_int:
            return int(place.to_py())
    return 1


def _rank(place: int, window: exp.Expr) -> None:
    """Tied rows get the first of their numbers, or `place` if that is one of them."""
    window.set("this", exp.Rank())
    if place > 1:
        first, last, asked = window.copy(), window.copy(), exp.Literal.number(place)
        last.set("this", exp.Count(this=exp.Star()))
        window.replace(exp.case().when(asked.between(first, last), asked).else_(first))


def limit_variants(queries: list[Choices], other: list[Choices]) -> Iterator[str]:
    """The query with one more sort key in each subquery that has a LIMIT."""
    return _with_each_key(queries, [inner.query for inner in _limited(queries)], other)


def tie_variants(queries: list[Choices], other: list[Choices], *, unsorted: bool) -> Iterator[str]:
    """The query with one more sort key wherever tied rows are told apart by position."""
    places: list[exp.Expr] = [query.query for query in queries if query.distinct_on]
    for query in queries:
        # One that builds on a named window may not have an order of its own.
        places += [
            w for w in query.windows if query.goes_by_position(w) and not w.args.get("alias")
        ]
    places = [place for place in places if unsorted or place.args.get("order")]
    places += [order for query in queries for order in query.aggregate_orders]
    return _with_each_key(queries, places, other)


def _with_each_key(
    queries: list[Choices], places: list[exp.Expr], other: list[Choices]
) -> Iterator[str]:
    keys = dict.fromkeys(_tie_breakers(places, other[0].query)) if places and other else {}
    for key in islice(keys, MOST_VARIANTS):
        yield _sorted_further(queries[0], [(place, key) for place in places])


def _sorted_further(root: Choices, keys: Sequence[tuple[exp.Expr, exp.Expr]]) -> str:
    """The whole query, with each key added to the ORDER BY of its window, subquery or aggregate."""
    return root.rewritten((place, partial(_add_key, key)) for place, key in keys)


def _add_key(key: exp.Expr, place: exp.Expr) -> None:
    if not isinstance(place, exp.Order) and not place.args.get("order"):
        place.set("order", exp.Order())
    place.args.get("order", place).append("expressions", key.copy())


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
