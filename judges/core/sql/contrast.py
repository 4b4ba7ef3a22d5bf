"""Run two queries on one database and say how their results relate."""

from dataclasses import dataclass

from judges.core.sql.compare import Match, compare
from judges.core.sql.engines.base import Runner
from judges.core.sql.probes import cuts_blindly, is_ordered
from judges.core.sql.reorder import reordering_explains
from judges.core.sql.rows import Rows
from judges.core.sql.settings import Comparison
from judges.core.sql.ties import could_agree, cut_tie, hangs_on_inner_tie, no_choice, tie_ranks


@dataclass(frozen=True, slots=True)
class Contrast:
    match: Match
    expected: Rows
    actual: Rows


def contrast(engine: Runner, gold: str, output: str, settings: Comparison) -> Contrast:
    """Raises `SqlError` if either query fails. Only a difference costs further queries."""
    expected, actual = engine.run(gold), engine.run(output)
    return Contrast(relate(engine, gold, output, expected, actual, settings), expected, actual)


def relate(
    engine: Runner, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> Match:
    """How the results that the two queries gave on this engine relate."""
    by_gold = settings.order == "auto" and is_ordered(gold, engine.dialect)
    ordered = by_gold or settings.order == "exact"
    match = compare(expected, actual, settings, range(len(expected.rows)) if ordered else None)
    if match is Match.SAME or match.lenient:
        return match
    if by_gold and len(expected.rows) > 1:
        unordered = Match.SAME if match is Match.ORDER else compare(expected, actual, settings)
        if unordered is not Match.ROWS:
            ranks = tie_ranks(engine, gold, expected)
            if ranks is None:
                return Match.TIE if unordered is Match.SAME else unordered
            match = compare(expected, actual, settings, ranks)
    if match is Match.ROWS and _tie_explains(engine, gold, output, expected, actual, settings):
        return Match.TIE
    return match


def _tie_explains(
    engine: Runner, gold: str, output: str, expected: Rows, actual: Rows, settings: Comparison
) -> bool:
    ours = cut_tie(engine, gold)
    theirs = None if cuts_blindly(output, engine.dialect) else cut_tie(engine, output)
    if ours or theirs:
        sides = ours or no_choice(expected), theirs or no_choice(actual)
        narrow, wide = sorted(sides, key=lambda side: len(side.certain.columns))
        if could_agree(narrow, wide, settings):
            return True
    return len(expected.columns) == len(actual.columns) and (
        hangs_on_inner_tie(engine, gold)
        or hangs_on_inner_tie(engine, output)
        or reordering_explains(engine, gold, output, expected, actual, settings)
    )
