"""How two queries' results on real rows relate, once ties and lenient differences are allowed for.

A tie in a subquery, a window or an aggregate's ORDER BY is found by breaking it the other way.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, product

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from judges.core.sql.compare.columns import in_place, near_namesakes
from judges.core.sql.compare.lenient import TIED, Contrast, explain
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import Unparsable
from judges.core.sql.rows import Rows
from judges.core.sql.syntax.nodes import outermost
from judges.core.sql.syntax.parse import parse, tokenize
from judges.core.sql.ties.choices import Choices, choices_of, with_limited_views
from judges.core.sql.ties.noise import described, with_noise
from judges.core.sql.ties.picks import other_picks, picked_tie
from judges.core.sql.ties.tied_rows import TiedRows, cut_tie, no_choice, shared_tie, tie_ranks
from judges.core.sql.ties.variants import (
    MOST_VARIANTS,
    hangs_on_inner_tie,
    inner_tie_results,
    limit_variants,
    may_hang_on_inner_tie,
    tie_variants,
    with_whole_ties,
)


def contrast(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> Contrast:
    """`expected` and `actual` are the queries' results. Only a difference costs more queries."""
    same, expected, actual = _same_in_order(session, gold, output, expected, actual, settings)
    if same:
        return Contrast(Match.SAME)
    by_gold = _orders(gold, session.dialect, settings) and settings.order == "auto"
    in_order = range(len(expected.rows))
    found = explain(expected, actual, settings, in_order if settings.order == "exact" else None)
    if by_gold and len(expected.rows) > 1 and found.match is not Match.ROWS:
        ranks = _ranks(session, gold, expected)
        ordered = explain(expected, actual, settings, ranks or in_order)
        unknown = ranks is None and not (ordered.match.lenient or ordered.match is Match.SAME)
        found = Contrast.of([*found.notes, TIED]) if unknown else ordered
    if found.match is Match.ROWS or len(found.flags) > 1:
        tie = _tie(session, gold, output, expected, actual, settings)
        if tie and (found.match is Match.ROWS or len(tie.flags) < len(found.flags)):
            return tie
    return found


def same_result(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> bool:
    """Whether `contrast` would find no difference. It spends nothing on explaining one."""
    if len(expected.columns) != len(actual.columns):
        return False
    if settings.duplicates == "count" and len(expected.rows) != len(actual.rows):
        return False
    same, expected, actual = _same_in_order(session, gold, output, expected, actual, settings)
    if same or settings.order != "auto" or not _orders(gold, session.dialect, settings):
        return same
    if compare(expected, actual, settings) is not Match.SAME:
        return False
    ranks = _ranks(session, gold, expected)
    return ranks is not None and compare(expected, actual, settings, ranks) is Match.SAME


def _same_in_order(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> tuple[bool, Rows, Rows]:
    """Whether the results are the same with no tie's help, and both with what that took to tell."""
    ranks = range(len(expected.rows)) if _orders(gold, session.dialect, settings) else None
    if expected.rows != actual.rows or _names_moved(expected, actual):
        expected, actual = described(session, gold, expected), described(session, output, actual)
    if compare(expected, actual, settings, ranks) is Match.SAME:
        return True, expected, actual
    ours = with_noise(session, gold, expected, actual)
    theirs = with_noise(session, output, actual, expected)
    noisy = ours is not expected or theirs is not actual
    return noisy and compare(ours, theirs, settings, ranks) is Match.SAME, ours, theirs


def _names_moved(expected: Rows, actual: Rows) -> bool:
    places = {name.casefold(): at for at, name in enumerate(expected.columns)}
    moved = any(places.get(name.casefold(), at) != at for at, name in enumerate(actual.columns))
    return moved or not in_place(near_namesakes(expected, actual))


def _orders(gold: str, dialect: str, settings: Comparison) -> bool:
    return settings.order == "exact" or (settings.order == "auto" and is_ordered(gold, dialect))


def _ranks(session: Session, gold: str, expected: Rows) -> list[int] | None:
    queries = choices_of(gold, session.database)
    return tie_ranks(session, queries[0], expected) if queries else None


def limit_splits_tie(session: Session, sql: str) -> bool:
    """Whether one of the query's LIMITs chooses among tied rows that differ."""
    with suppress(Unparsable):
        if parse(sql, session.dialect).find(exp.Limit, exp.Offset, exp.Fetch):
            queries = choices_of(sql, session.database)
            return bool(cut_tie(session, queries[0])) or hangs_on_inner_tie(session, queries)
    return False


def untried_tie(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> bool:
    """Whether a mismatch may come of a tie that has more ways to be broken than are tried."""
    ours, theirs = (_choices_with_views(session, sql) for sql in (gold, output))
    for left, right in _outer_ties(session, ours, theirs, expected, actual):
        if (left.endless or right.endless) and shared_tie(left, right, settings, unread=True):
            return True
    same_width = len(expected.columns) == len(actual.columns)
    for side, own, other, given in ((0, ours, theirs, expected), (1, theirs, ours, actual)):
        hangs = same_width and may_hang_on_inner_tie(session, own)
        if hangs and not inner_tie_results(session, own)[1]:
            return True
        # A longer result holds all of each tie, from which each group may have had its own pick.
        pair = [no_choice(expected), no_choice(actual)]
        same_size = len(expected.rows) == len(actual.rows)
        for whole in _varied(session, own, other, given, gold=not side) if same_size else ():
            pair[side] = TiedRows(given.with_rows([]), given.with_rows(whole.rows), len(given.rows))
            if len(whole.rows) > len(given.rows) and shared_tie(pair[0], pair[1], settings):
                return True
    return False


def _tie(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> Contrast | None:
    """The tie that explains a mismatch, with as few other differences as it takes."""
    best = None
    for found in _ties(session, gold, output, expected, actual, settings):
        if found and (best is None or len(found.flags) < len(best.flags)):
            best = found
            if len(best.flags) == 1:
                break
    return best


def _ties(
    session: Session, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> Iterator[Contrast | None]:
    ours, theirs = (_choices_with_views(session, sql) for sql in (gold, output))
    for left, right in _outer_ties(session, ours, theirs, expected, actual):
        yield shared_tie(left, right, settings)
    for side, own, other in ((0, ours, theirs), (1, theirs, ours)):
        results = [expected, actual]
        given = results[side]
        picked = _inner_picks(session, own, other)
        for varied in chain(picked, _varied(session, own, other, given, gold=not side)):
            if varied.rows != given.rows:
                results[side] = given.with_rows(varied.rows)
                found = explain(results[0], results[1], settings)
                yield None if found.match is Match.ROWS else Contrast.of([*found.notes, TIED])


def _choices_with_views(session: Session, sql: str) -> list[Choices]:
    """With those in its views' LIMITs, if the account may read the tables under the views."""
    whole = with_limited_views(sql, session.database)
    return choices_of(whole if whole != sql and session.attempt(whole) else sql, session.database)


def _outer_ties(
    session: Session, ours: list[Choices], theirs: list[Choices], expected: Rows, actual: Rows
) -> Iterator[tuple[TiedRows, TiedRows]]:
    """Only the gold may leave an order out altogether: an output that does has forgotten it."""
    our_ties = [cut_tie(session, ours[0], len(expected.rows))] if ours else []
    their_ties = [cut_tie(session, theirs[0], len(actual.rows))] if _may_rank(theirs) else []
    our_ties += [picked_tie(session, query, expected, gold=True) for query in ours[:1]]
    their_ties += [picked_tie(session, query, actual, gold=False) for query in theirs[:1]]
    for left, right in product(
        [*filter(None, our_ties)] or [no_choice(expected)],
        [*filter(None, their_ties)] or [no_choice(actual)],
    ):
        if left.tied.rows or right.tied.rows:
            yield left, right


def _inner_picks(session: Session, own: list[Choices], other: list[Choices]) -> Iterator[Rows]:
    """Other results that the LIMITs of a query's subqueries allow."""
    if may_hang_on_inner_tie(session, own):
        results, complete = inner_tie_results(session, own)
        yield from results
        yield from filter(
            None, map(session.attempt, () if complete else limit_variants(own, other))
        )


def _varied(
    session: Session, own: list[Choices], other: list[Choices], given: Rows, *, gold: bool
) -> Iterator[Rows]:
    """Other results that a query's windows and picks allow, beside the `given` one."""
    if not (own and other):
        return
    whole = session.attempt(sql) if (sql := with_whole_ties(own)) else None
    if whole and len(whole.rows) > len(given.rows):
        yield whole
    picks = islice(other_picks(own, gold=gold), MOST_VARIANTS)
    yield from filter(
        None, map(session.attempt, chain(tie_variants(own, other, unsorted=gold), picks))
    )


def _may_rank(queries: list[Choices]) -> bool:
    """An output's LIMIT is no tie if neither an ORDER BY nor a subquery could rank its rows."""
    selects = sum(isinstance(each.query, exp.Select) for each in queries)
    return bool(queries) and (bool(queries[0].order) or selects != 1)


@lru_cache(maxsize=2_048)
def is_ordered(sql: str, dialect: str) -> bool:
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
