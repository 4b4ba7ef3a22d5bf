"""How two queries' results on real rows relate, once ties are allowed for."""

from contextlib import suppress
from functools import lru_cache

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import Unparsable
from judges.core.sql.rows import Rows
from judges.core.sql.syntax.nodes import outermost
from judges.core.sql.syntax.parse import parse, tokenize
from judges.core.sql.ties.choices import Choices, choices_of
from judges.core.sql.ties.reordering import hangs_on_inner_tie, reordering_explains
from judges.core.sql.ties.tied_rows import could_agree, cut_tie, no_choice, tie_ranks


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
            return bool(cut_tie(session, queries[0])) or hangs_on_inner_tie(session, queries)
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
    if hangs_on_inner_tie(session, ours) or hangs_on_inner_tie(session, theirs):
        return True
    both_read = bool(ours and theirs)
    return both_read and reordering_explains(session, ours, theirs, expected, actual, settings)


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
