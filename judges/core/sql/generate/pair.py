"""Whether two queries differ on one database, whatever the time and however ties are broken."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.dialects import TRAITS
from judges.core.sql.errors import SqlError
from judges.core.sql.generate.checks import MeteredScratch
from judges.core.sql.generate.layout import Data
from judges.core.sql.rows import Rows
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.parse import uses_clock
from judges.core.sql.ties.choices import Choices, choices_in
from judges.core.sql.ties.probes import Fixed, Probe, choice_probes, order_probe

# How much a difference weighs: it may be a tie's doing, is one that people often accept, or fails.
UNCERTAIN, LENIENT, DECISIVE = 1, 2, 3
_ROUNDING_NOISE = 1e-9
# Far enough apart that a difference seen at both is not one of today's date.
MOMENTS = ("1990-01-01 00:00:00", "2090-07-16 13:45:10")


@dataclass
class SearchedQuery:
    """A gold or an output, with what is worked out about it once for all databases."""

    sql: str
    lineage: Lineage

    @cached_property
    def reads_clock(self) -> bool:
        return uses_clock(self.lineage.trees[0])

    @cached_property
    def choices(self) -> list[Choices]:
        return choices_in(self.lineage)

    @cached_property
    def probes(self) -> list[Probe]:
        return choice_probes(self.choices)

    @cached_property
    def order_probe(self) -> Probe:
        return order_probe(self.choices[0])

    @cached_property
    def at_fixed_times(self) -> list[str]:
        return [at_moment(self.lineage.trees[0], at, self.lineage.dialect) for at in MOMENTS]


class Difference(NamedTuple):
    """A difference is `certain` if it shows whatever the engine chooses."""

    match: Match
    certain: bool
    expected: Rows
    actual: Rows

    @property
    def weight(self) -> int:
        return UNCERTAIN if not self.certain else LENIENT if self.match.lenient else DECISIVE


class PairComparer:
    """Runs a gold and an output on one generated database after another."""

    def __init__(
        self,
        gold: SearchedQuery,
        output: SearchedQuery,
        settings: Comparison,
        scratch: MeteredScratch,
    ) -> None:
        self.scratch = scratch
        self.gold = gold
        self.output = output
        # Two ways of adding the same floats can straddle zero, where no relative tolerance helps.
        noise = max(settings.absolute_tolerance, _ROUNDING_NOISE)
        self._settings = replace(settings, nulls="equal", absolute_tolerance=noise)
        by_gold = settings.order == "auto" and bool(gold.choices[0].order)
        self._ordered = settings.order == "exact" or by_gold

    def results(self, data: Data) -> tuple[Rows, Rows]:
        self.scratch.load(data)
        return self.scratch.run(self.gold.sql), self.scratch.run(self.output.sql)

    def runs(self) -> bool:
        try:
            self.results({})
        except SqlError:
            return False
        return True

    def differ(self, data: Data, least: int) -> Difference | None:
        """The difference on these rows, if it weighs at least so much. An error is none."""
        try:
            difference = self._differ(data, least)
        except SqlError:
            return None
        return difference if difference and difference.weight >= least else None

    def _differ(self, data: Data, least: int) -> Difference | None:
        expected, actual = self.results({name: data[name] for name in self.scratch.read})
        match = self._match(expected, actual)
        if match is Match.SAME or (match.lenient and least == DECISIVE):
            return None
        if self.gold.reads_clock and not self._holds_at_any_time(match):
            return None
        fixed, cut = self._choices()
        if match is Match.ORDER:
            certain = fixed is Fixed.EVERYTHING and self._order_is_settled()
        else:
            certain = self._is_certain(fixed, expected, actual)
        # Against an empty result, no choice among ties could have helped.
        if not certain or (cut and expected.rows and actual.rows and match is not Match.ORDER):
            match = Match.TIE
        return Difference(match, certain, expected, actual)

    def _is_certain(self, fixed: Fixed, expected: Rows, actual: Rows) -> bool:
        """Whether results that differ do so in a way that no choice could change."""
        counts = [len(expected.rows), len(actual.rows)]
        if self._settings.duplicates == "ignore":
            counts = [min(count, 1) for count in counts]
        return (
            fixed is Fixed.EVERYTHING
            or (fixed >= Fixed.COUNT and counts[0] != counts[1])
            or (fixed >= Fixed.COLUMNS and self._columns_differ(expected, actual))
        )

    def _match(self, expected: Rows, actual: Rows) -> Match:
        if expected.rows == actual.rows and (self._settings.columns != "name" or not actual.rows):
            return Match.SAME
        match = compare(expected, actual, self._settings)
        if match is Match.SAME and self._ordered:
            return compare(expected, actual, self._settings, range(len(expected.rows)))
        return match

    def _holds_at_any_time(self, match: Match) -> bool:
        for gold, output in zip(self.gold.at_fixed_times, self.output.at_fixed_times, strict=True):
            if self._match(self.scratch.run(gold), self.scratch.run(output)) is not match:
                return False
        return True

    def _choices(self) -> tuple[Fixed, bool]:
        """How much of both results is beyond the engine's choice, and whether a tie is at play."""
        fixed, cut = Fixed.EVERYTHING, False
        for probe in (*self.gold.probes, *self.output.probes):
            ways = self._ways(probe)
            cut |= ways > 0 and probe.fixed < Fixed.COLUMNS
            if ways > 1:
                fixed = min(fixed, probe.fixed)
        return fixed, cut

    def _ways(self, probe: Probe) -> int:
        return max((int(row[0]) for row in self.scratch.run(probe.sql).rows), default=0)

    def _columns_differ(self, expected: Rows, actual: Rows) -> bool:
        """Whether no way of pairing values into rows could make the results alike."""
        if len(expected.columns) != len(actual.columns):
            return False
        return any(
            all(
                compare(expected.project([ours]), actual.project([theirs]), self._settings)
                is Match.ROWS
                for theirs in range(len(actual.columns))
            )
            for ours in range(len(expected.columns))
        )

    def _order_is_settled(self) -> bool:
        """An output that never asks for an order is held to the one that the engine gives it."""
        sorts = any(query.order for query in self.output.choices)
        queries = [self.gold, self.output] if sorts else [self.gold]
        return all(self._ways(query.order_probe) <= 1 for query in queries)


def at_moment(tree: exp.Query, moment: str, dialect: str) -> str:
    """The query as it would run at that moment."""
    copy = tree.copy()
    for node in list(copy.find_all(exp.Func, exp.Literal)):
        if uses_clock(node) and not any(map(uses_clock, node.iter_expressions())):
            _replace_clock(node, moment, dialect)
    return copy.sql(dialect, copy=False)


def _replace_clock(node: exp.Expr, moment: str, dialect: str) -> None:
    day, time = moment.split()
    dates_are_text = TRAITS[dialect].dynamic
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.CurrentDate | exp.UtcDate | exp.Date) or name in ("curdate", "today"):
        text, kind = day, "date"
    elif isinstance(node, exp.CurrentTime | exp.Localtime | exp.UtcTime | exp.Time):
        text, kind = time, "time"
    else:
        text, kind = moment, "timestamp"
    stopped: exp.Expr = exp.Literal.string(text)
    if not dates_are_text and not isinstance(node, exp.Literal):
        stopped = exp.cast(stopped, kind)
    if name == "age":
        node.set("expressions", [stopped, *node.expressions])
    elif name and dates_are_text:
        node.append("expressions", stopped)
    elif dates_are_text and isinstance(node.parent, exp.AtTimeZone):
        node.parent.replace(stopped)  # The parser's spelling of 'now'.
    else:
        node.replace(stopped)
