"""The search: many databases on SQLite, which is quick, then some on the suite's own engine."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from judges.core.evidence import CounterexampleEvidence
from judges.core.sql.compare import Match
from judges.core.sql.engines.scratch import Scratch, SqliteScratch
from judges.core.sql.errors import SqlError
from judges.core.sql.generate.bench import Bench
from judges.core.sql.generate.checks import Checker, accepts
from judges.core.sql.generate.clues import Clues
from judges.core.sql.generate.databases import Databases
from judges.core.sql.generate.layout import Data, Layout
from judges.core.sql.generate.lineage import Lineage
from judges.core.sql.generate.obstacles import obstacle
from judges.core.sql.generate.pools import Pools
from judges.core.sql.generate.referee import DECISIVE, LENIENT, UNCERTAIN, Query, Referee, Ruling
from judges.core.sql.generate.script import evidence
from judges.core.sql.generate.shrink import shrink
from judges.core.sql.parse import parse, uses_clock
from judges.core.sql.schema import Schema
from judges.core.sql.settings import Comparison

# Work allowed, in the units that a bench counts: a small database costs about 15.
SQLITE_WORK = 900
# A statement costs other engines some thirty times as much.
OTHER_WORK = 300
THOROUGH = 6
# The most rows that one group is given, to reach a HAVING threshold or the end of a LIMIT.
LARGEST_GROUP = 130


@dataclass(frozen=True, slots=True)
class Finding:
    """`match` is None when no difference was found, and `reason` then says why.

    `evidence` is there when the queries differ whatever order ties come in. A `TIE` without it
    means that they were seen to differ only by a choice that SQL leaves to the engine.
    """

    match: Match | None = None
    evidence: CounterexampleEvidence | None = None
    reason: str = ""


def find_counterexample(
    gold: str,
    output: str,
    schema: Schema,
    dialect: str,
    *,
    observed: bool,
    own: Callable[[], Scratch],
    settings: Comparison = Comparison(),  # noqa: B008
    thorough: bool = True,
) -> Finding:
    """Look for a small, valid database on which the queries differ, confirmed on `own()`.

    With `observed`, columns that are never NULL or never repeat in the real rows stay so. A
    `thorough` search works harder, and settles for a lenient difference only if it finds no other.
    The same arguments always give the same finding.
    """
    try:
        lineages = [Lineage(parse(sql, dialect), schema, dialect) for sql in (gold, output)]
        clues = [Clues(lineage) for lineage in lineages]
        if reason := obstacle(clues, schema):
            return Finding(reason=f"No database was tried, because {reason}.")
        layout = Layout(schema, dialect, clues, observed)
        with closing(SqliteScratch(layout.narrow_schema(), dialect)) as narrow:
            clock = uses_clock(lineages[0].trees[0])
            pair = Query(gold, lineages[0], clock), Query(output, lineages[1], clock)
            quick = Referee(*pair, settings, Bench(narrow, layout, wide=False))
            final = Referee(*pair, settings, Bench(own(), layout, wide=True))
            return _Search(layout, clues, quick, final, thorough).run(Pools(layout, clues, clock))
    except SqlError as error:
        return Finding(reason=f"No database was tried, because of an error: {error}.")
    except RecursionError:
        return Finding(reason="No database was tried, because a query is nested too deeply.")


class _Search:
    def __init__(
        self, layout: Layout, clues: list[Clues], quick: Referee, final: Referee, thorough: bool
    ) -> None:
        self._layout = layout
        self._clues = clues
        self._quick = quick
        self._final = final
        self._thorough = thorough
        self._native = layout.dialect == "sqlite"
        self._best: tuple[Data, Ruling] | None = None
        self._tied = False
        self._tried = 0

    def run(self, pools: Pools) -> Finding:
        stages = self._stages()
        benches = [referee.bench for referee, _ in stages]
        pools.weigh(benches[0] if self._sqlite_is_faithful() else benches[-1])
        checker = Checker([self._quick.bench, self._final.bench])
        for referee, work in stages:
            databases = Databases(self._layout, pools, self._clues, checker, LARGEST_GROUP)
            self._try(referee, databases, work * (THOROUGH if self._thorough else 1))
        if self._best:
            data, ruling = self._best
            return Finding(ruling.match, evidence(self._layout, data, ruling))
        if self._tied:
            return Finding(Match.TIE, reason="They differ only by a choice left to the engine.")
        return Finding(reason=f"None of {self._tried:,} generated databases tells them apart.")

    def _stages(self) -> list[tuple[Referee, int]]:
        if not self._quick.runs():
            self._final.results({})
            return [(self._final, OTHER_WORK)]
        if self._native:
            return [(self._quick, SQLITE_WORK)]
        share = 4 if self._sqlite_is_faithful() else 1
        return [(self._quick, SQLITE_WORK), (self._final, OTHER_WORK // share)]

    def _sqlite_is_faithful(self) -> bool:
        """SQLite runs another dialect's sums and functions of dates, but with another meaning."""
        return self._native or not self._layout.computes_dates

    def _try(self, referee: Referee, databases: Databases, work: int) -> None:
        limit = referee.bench.work + work
        false_leads = 0
        for data in databases:
            least = self._best[1].weight + 1 if self._best else LENIENT if self._tied else UNCERTAIN
            if least > (DECISIVE if self._thorough else LENIENT):
                return
            if referee.bench.work > limit or false_leads > 3:
                return
            if data is None:
                referee.bench.work += 20
                continue
            self._tried += 1
            ruling = referee.rule(data, least)
            if ruling and ruling.certain:
                false_leads += not self._confirm(referee, data, ruling.weight)
            elif ruling:
                self._tied |= self._native or referee is self._final

    def _confirm(self, referee: Referee, data: Data, weight: int) -> bool:
        """Shrink, and keep the result if the suite's own engine agrees."""
        data = self._shrunk(referee, data, weight)
        ruling = self._final.rule(data, self._best[1].weight + 1 if self._best else LENIENT)
        if ruling and referee is not self._final and not self._native:
            data = self._shrunk(self._final, data, ruling.weight)
            ruling = self._final.rule(data, ruling.weight)
        if ruling is None or not accepts(self._final.bench, self._layout, data):
            return False
        self._best = data, ruling
        return True

    def _shrunk(self, referee: Referee, data: Data, weight: int) -> Data:
        return shrink(data, self._layout.links, partial(referee.rule, least=weight))
