"""Whether two queries differ on one database, whatever the time and however ties are broken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.compare.lenient import Contrast, explain
from judges.core.sql.compare.origins import with_origins
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.dialects import TRAITS
from judges.core.sql.errors import SqlError
from judges.core.sql.generate.checks import MeteredScratch
from judges.core.sql.generate.layout import Data
from judges.core.sql.generate.ordinary import Oddity, Ordinary
from judges.core.sql.generate.profile import QueryProfile
from judges.core.sql.rows import Rows
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.parse import uses_clock
from judges.core.sql.ties.choices import Choices, choices_in
from judges.core.sql.ties.probes import Fixed, Probe, choice_probes, order_probe

# How much a difference weighs: it may be a tie's doing, is one that people often accept, or fails.
# Each further flag that a lenient difference needs adds one.
UNCERTAIN, LENIENT, DECISIVE = 1, 2, 100
_SAME = Contrast(Match.SAME)
_ROUNDING_NOISE = 1e-9
# Far enough apart that a difference seen at both is not one of today's date.
MOMENTS = ("1990-01-01 00:00:00", "2090-07-16 13:45:10")


@dataclass
class SearchedQuery:
    """A gold or an output, with what is worked out about it once for all databases."""

    sql: str
    lineage: Lineage
    profile: QueryProfile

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
    flags: tuple[str, ...]
    sentence: str

    @property
    def weight(self) -> int:
        return _weight(self.flags) if self.certain else UNCERTAIN


def _weight(flags: tuple[str, ...]) -> int:
    return LENIENT + len(flags) - 1 if flags else DECISIVE


class PairComparer:
    """Runs a gold and an output on one generated database after another.

    With `ordinary`, a difference counts only where the results are ordinary too. One that
    `explains` looks for every lenient difference, and not just for those of shape.
    """

    def __init__(
        self,
        gold: SearchedQuery,
        output: SearchedQuery,
        settings: Comparison,
        scratch: MeteredScratch,
        ordinary: Ordinary | None = None,
        explains: bool = False,
    ) -> None:
        self.gold_found_nothing = True
        self._ordinary = ordinary
        self.explains = explains
        self.scratch = scratch
        self.gold = gold
        self.output = output
        # Two ways of adding the same floats can straddle zero, where no relative tolerance helps.
        noise = max(settings.absolute_tolerance, _ROUNDING_NOISE)
        self._settings = replace(settings, nulls="equal", absolute_tolerance=noise)
        by_gold = settings.order == "auto" and bool(gold.choices[0].order)
        self._ordered = settings.order == "exact" or by_gold
        # Small databases and their results recur. The work that a search may do bounds both.
        self._differences: dict[object, tuple[Difference | None, int]] = {}
        self._contrasts: dict[object, Contrast] = {}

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
        scratch = self.scratch
        key = least, *[tuple(data[name]) for name in scratch.read]
        if known := self._differences.get(key):
            difference = known[0]
            scratch.work += known[1]
        else:
            before = scratch.work
            try:
                difference = self._differ(data, least)
            except SqlError:
                difference = None
            self._differences[key] = difference, scratch.work - before
        return difference if difference and difference.weight >= least else None

    def _differ(self, data: Data, least: int) -> Difference | None:
        expected, actual = self.results({name: data[name] for name in self.scratch.read})
        if self._ordinary and self._ordinary.forbids(Oddity.EMPTY):
            if _is_nothing(expected) or (not actual.rows and self._has_no_partners(expected)):
                return None
            self.gold_found_nothing = False
            if not all(data[name] for name in self.scratch.read):
                return None
        found = self._contrast(expected, actual)
        if (match := found.match) is Match.SAME:
            return None
        flags = found.flags or ((match.value,) if match.lenient else ())
        if _weight(flags) < least or self.scratch.breaks_a_constraint():
            return None
        if not all(self._match(gold, output) is match for gold, output in self._variants()):
            return None
        fixed, cut = self._choices()
        if match is Match.ORDER:
            certain = fixed is Fixed.EVERYTHING and self._order_is_settled()
        else:
            certain = self._is_certain(fixed, expected, actual)
        # Against an empty result, no choice among ties could have helped.
        by_tie = match is Match.ROWS or Match.DUPLICATES.value in flags
        if not certain or (cut and expected.rows and actual.rows and by_tie):
            return Difference(
                Match.TIE, certain, expected, actual, _tie_flags(expected, actual), ""
            )
        return Difference(match, certain, expected, actual, flags, found.sentence)

    def has_one_result(self, data: Data) -> bool:
        """Whether the gold finds something in these rows, and neither query leaves a choice."""
        try:
            expected, _ = self.results({name: data[name] for name in self.scratch.read})
            return not _is_nothing(expected) and self._choices()[0] is Fixed.EVERYTHING
        except SqlError:
            return False

    def _has_no_partners(self, expected: Rows) -> bool:
        """Whether the gold has only rows that an outer join keeps with zero or NULL."""
        origins = with_origins(expected, self.gold.lineage).origins
        places = [at for at, origin in enumerate(origins) if origin.partners]
        return bool(places) and all(row[at] in (None, 0) for row in expected.rows for at in places)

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

    def _contrast(self, expected: Rows, actual: Rows) -> Contrast:
        explains = self.explains and bool(expected.rows or actual.rows)
        by_name = self._settings.columns == "name" and bool(actual.rows)
        if expected.rows == actual.rows and not (explains or by_name):
            return _SAME
        # As text, since 1 and 1.0 are equal and are not shown alike.
        key = repr([(each.columns, each.types, each.rows) for each in (expected, actual)])
        if key not in self._contrasts:
            self._contrasts[key] = self._compared(expected, actual, explains)
        return self._contrasts[key]

    def _compared(self, expected: Rows, actual: Rows, explains: bool) -> Contrast:
        if explains:
            expected = with_origins(expected, self.gold.lineage, generated=True)
            actual = with_origins(actual, self.output.lineage, generated=True)
            ranks = range(len(expected.rows)) if self._ordered else None
            found = explain(expected, actual, self._settings)
            is_same = found.match is Match.SAME
            return explain(expected, actual, self._settings, ranks) if ranks and is_same else found
        match = compare(expected, actual, self._settings)
        if match is Match.SAME and self._ordered:
            match = compare(expected, actual, self._settings, range(len(expected.rows)))
        return Contrast(match)

    def _match(self, gold: str, output: str) -> Match:
        return self._contrast(self.scratch.run(gold), self.scratch.run(output)).match

    def _variants(self) -> Iterator[Sequence[str]]:
        """The pair at other times and without oddities. Each must differ in the same way."""
        if self.gold.reads_clock:
            yield from zip(self.gold.at_fixed_times, self.output.at_fixed_times, strict=True)
        for oddity, pairs in self._ordinary.rewritten.items() if self._ordinary else ():
            yield from pairs if self._ordinary and self._ordinary.forbids(oddity) else ()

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


def _tie_flags(expected: Rows, actual: Rows) -> tuple[str, ...]:
    """No choice among rows changes the number of columns."""
    added = len(actual.columns) - len(expected.columns)
    width = Match.EXTRA_COLUMNS if added > 0 else Match.MISSING_COLUMNS
    return (width.value, Match.TIE.value) if added else (Match.TIE.value,)


def _is_nothing(result: Rows) -> bool:
    """Whether it has no rows, or is what aggregates make of none."""
    return len(result.rows) < 2 and all(value in (None, 0) for row in result.rows for value in row)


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
