"""The search: many databases on SQLite, which is quick, then some on the suite's own engine."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

from sqlglot.errors import SqlglotError

from judges.core.outcome import CounterexampleEvidence
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.base import Scratch
from judges.core.sql.engines.sqlite.engine import Sqlite
from judges.core.sql.engines.sqlite.scratch import SqliteScratch
from judges.core.sql.errors import SqlError
from judges.core.sql.generate.checks import Checker, MeteredScratch, accepts
from judges.core.sql.generate.databases import databases
from judges.core.sql.generate.derived import with_inherited_constraints
from judges.core.sql.generate.domains import Value
from judges.core.sql.generate.evidence import evidence, shrink
from judges.core.sql.generate.layout import Data, Layout
from judges.core.sql.generate.ordinary import Oddity, Ordinary
from judges.core.sql.generate.pair import (
    DECISIVE,
    LENIENT,
    UNCERTAIN,
    Difference,
    PairComparer,
    SearchedQuery,
)
from judges.core.sql.generate.pools import Pools
from judges.core.sql.generate.profile import QueryProfile
from judges.core.sql.schema import Schema
from judges.core.sql.syntax.lineage import Lineage, Place
from judges.core.sql.syntax.parse import parse, uses_chance, uses_clock

_ROW_ADDRESSES = {"rowid", "_rowid_", "oid", "ctid"}


class Effort(NamedTuple):
    """Work is as `MeteredScratch` counts it: a small database costs about 15."""

    on_sqlite: int
    elsewhere: int  # less, since other engines take some thirty times as long over a statement
    largest_group: int  # in rows, to reach a HAVING threshold or the end of a LIMIT
    enough: int  # the weight of a difference that ends the search


QUICK = Effort(on_sqlite=900, elsewhere=300, largest_group=130, enough=LENIENT)
THOROUGH = Effort(on_sqlite=5_400, elsewhere=1_000, largest_group=260, enough=DECISIVE)
# Differences that SQLite shows and the suite's engine does not, before SQLite is given up.
MOST_UNCONFIRMED = 4
_ALWAYS_A_CHOICE = (
    "They differ on generated databases, but each of those leaves the engine a choice of result, "
    "so none shows whether that is the only reason."
)


@dataclass(frozen=True, slots=True)
class Finding:
    """`match` is None when no difference was found, and `reason` then says why.

    `evidence` is there when the queries differ whatever order ties come in. A `TIE` without it
    means that they were seen to differ only by a choice that SQL leaves to the engine.
    """

    match: Match | None = None
    evidence: CounterexampleEvidence | None = None
    reason: str = ""
    # Whether databases were tried and none showed a difference.
    survived: bool = False
    # Every lenient difference that was seen, and a sentence that shows them if there is one.
    flags: tuple[str, ...] = ()
    sentence: str = ""
    # What the data must be like for the difference to show, if ordinary data does not show it.
    needs: str = ""
    # Whether this is all that ordinary data shows, while other data shows more.
    is_ordinary: bool = False
    # The counterexample's values, in the columns that play a part.
    values: dict[Place, list[Value]] = field(default_factory=dict)

    @property
    def is_decisive(self) -> bool:
        return bool(self.evidence and self.match and not self.match.lenient)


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
    strategy: "Callable[[Searcher], Finding] | None" = None,
) -> Finding:
    """Look for a small, valid database on which the queries differ, confirmed on `own()`.

    With `observed`, columns that are never NULL or never repeat in the real rows stay so. A
    `thorough` search works harder, and settles for a lenient difference only if it finds no other.
    A `strategy` takes the place of that one search, and tells all lenient differences from others.
    The same arguments always give the same finding.
    """
    try:
        schema = with_inherited_constraints(schema, dialect)
        queries = _read(gold, schema, dialect), _read(output, schema, dialect)
        profiles = [query.profile for query in queries]
        if reason := obstacle(profiles):
            return Finding(reason=f"No database was tried, because {reason}.")
        layout = partial(Layout, schema, dialect, profiles, observed)
        searcher = Searcher(queries, profiles, layout, own, settings, explains=bool(strategy))
        return strategy(searcher) if strategy else searcher.search(THOROUGH if thorough else QUICK)
    except (SqlError, SqlglotError) as error:
        return Finding(reason=f"No database was tried, because of an error: {error}.")
    except RecursionError:
        return Finding(reason="No database was tried, because a query is nested too deeply.")


@lru_cache(maxsize=256)
def _read(sql: str, schema: Schema, dialect: str) -> SearchedQuery:
    """Cached: a gold is searched against each output, and against each candidate repair."""
    lineage = Lineage(parse(sql, dialect), schema, dialect)
    return SearchedQuery(sql, lineage, QueryProfile(lineage))


@dataclass(frozen=True)
class Searcher:
    """Makes searches for one gold and output. `layout` makes a new one each time."""

    queries: tuple[SearchedQuery, SearchedQuery]
    profiles: list[QueryProfile]
    layout: Callable[[], Layout]
    own: Callable[[], Scratch]
    settings: Comparison
    explains: bool

    def search(self, effort: Effort, ordinary: Ordinary | None = None) -> Finding:
        """Among all valid databases, or only among ordinary ones."""
        layout = self.layout()
        if ordinary:
            ordinary.restrict(layout)
        with closing(SqliteScratch(layout.narrow_schema(), layout.dialect)) as narrow:
            quick, final = (
                PairComparer(*self.queries, self.settings, scratch, ordinary, self.explains)
                for scratch in (
                    MeteredScratch(narrow, layout, wide=False),
                    MeteredScratch(self.own(), layout, wide=True),
                )
            )
            pools = Pools(layout, self.profiles, final.gold.reads_clock, ordinary)
            found = _Search(layout, self.profiles, quick, final, effort).run(pools)
        is_stuck = quick.gold_found_nothing and final.gold_found_nothing
        if ordinary and ordinary.forbids(Oddity.EMPTY) and is_stuck:
            # No rows could be made that the gold finds, so that says nothing about the data.
            return self.search(effort, ordinary.allowing(*ordinary.allowed, Oddity.EMPTY))
        return found


@dataclass
class _Search:
    """One search. `quick` compares the queries on SQLite, and `final` on the suite's own engine."""

    layout: Layout
    profiles: list[QueryProfile]
    quick: PairComparer
    final: PairComparer
    effort: Effort
    found: Finding | None = None
    least: int = UNCERTAIN  # the weight that a difference needs to replace `found`
    tried: int = 0
    # The databases that showed no difference, with what ran the queries there.
    agreeing: list[tuple[PairComparer, Data]] = field(default_factory=list)

    @property
    def native(self) -> bool:
        return self.layout.dialect == SqliteScratch.capabilities.dialect

    def run(self, pools: Pools) -> Finding:
        stages = self._stages()
        scratches = [comparer.scratch for comparer, _ in stages]
        pools.balance(scratches[0] if self._sqlite_is_faithful() else scratches[-1])
        checker = Checker([self.quick.scratch, self.final.scratch])
        largest = (self.effort if self.native else QUICK).largest_group
        for comparer, work in stages:
            series = databases(self.layout, pools, self.profiles, checker, largest)
            self._try(comparer, series, work)
        if self.found and not self.found.evidence and self.final.explains:
            settled = (comparer.has_one_result(data) for comparer, data in self.agreeing)
            return self.found if any(settled) else Finding(reason=_ALWAYS_A_CHOICE)
        reason = f"None of {self.tried:,} generated databases tells them apart."
        return self.found or Finding(reason=reason, survived=self.tried > 0)

    def _stages(self) -> list[tuple[PairComparer, int]]:
        """Raises if the suite's own engine cannot run the queries."""
        quick = self.quick.runs()
        if quick and self.native:
            return [(self.quick, self.effort.on_sqlite)]
        self.final.results({})
        if not quick:
            return [(self.final, self.effort.elsewhere)]
        share = 4 if self._sqlite_is_faithful() else 1
        return [(self.quick, self.effort.on_sqlite), (self.final, self.effort.elsewhere // share)]

    def _sqlite_is_faithful(self) -> bool:
        """SQLite runs another dialect's sums and functions of dates, but with another meaning."""
        return self.native or not self.layout.computes_dates

    def _try(self, comparer: PairComparer, series: Iterator[Data | None], work: int) -> None:
        limit = comparer.scratch.work + work
        unconfirmed = 0
        for data in series:
            least = self.least
            spent = comparer.scratch.work > limit or unconfirmed == MOST_UNCONFIRMED
            if spent or least > self.effort.enough:
                return
            if data is None:
                limit -= 20  # Nothing ran, yet the search must end.
                continue
            self.tried += 1
            difference = comparer.differ(data, least)
            if (
                difference
                and difference.certain
                and (tidy := self.layout.in_key_order(data)) != data
            ):
                data, difference = tidy, comparer.differ(tidy, least)
            if difference and difference.certain:
                unconfirmed += not self._confirm(comparer, data, difference.weight)
            elif difference and (self.native or comparer is self.final):
                reason = "On generated databases they differ only by a choice left to the engine."
                self.found = Finding(Match.TIE, reason=reason, flags=difference.flags)
                self.least = LENIENT
            elif not difference:
                self.agreeing.append((comparer, data))

    def _confirm(self, comparer: PairComparer, data: Data, weight: int) -> bool:
        """Shrink, and keep the result if the suite's own engine agrees."""
        data = self._shrunk(comparer, data, weight)
        difference = self.final.differ(data, max(self.least, LENIENT))
        if difference and comparer is not self.final and not self.native:
            data = self._shrunk(self.final, data, difference.weight)
            difference = self.final.differ(data, difference.weight)
        if difference is None or not accepts(self.final.scratch, self.layout, data):
            return False
        shown = evidence(self.layout, data, difference)
        if (
            self.native
            and difference.match is Match.ORDER
            and not self._rebuilds(shown, difference)
        ):
            return False
        fields = self.layout.fields.items()
        values = {place: [row[each.index] for row in data[place[0]]] for place, each in fields}
        self.found = Finding(
            difference.match,
            shown,
            flags=difference.flags,
            sentence=difference.sentence,
            values=values,
        )
        self.least = difference.weight + 1
        return True

    def _rebuilds(self, shown: CounterexampleEvidence, difference: Difference) -> bool:
        """A scratch database lacks the indexes of keys, which can change unsorted rows' order."""
        with closing(Sqlite.from_script(shown["sql"])) as rebuilt:
            return rebuilt.run(self.final.output.sql).rows == difference.actual.rows

    def _shrunk(self, comparer: PairComparer, data: Data, weight: int) -> Data:
        return shrink(data, self.layout.links, partial(comparer.differ, least=weight))


def obstacle(queries: list[QueryProfile]) -> str:
    """Why no search is made, as a clause. Empty if there is no obstacle."""
    lineages = [profile.lineage for profile in queries]
    if any(uses_chance(tree) for lineage in lineages for tree in lineage.trees):
        return "a query gives random results"
    if any(uses_clock(view) for lineage in lineages for view in lineage.trees[1:]):
        return "a view reads the clock"
    if len({uses_clock(lineage.trees[0]) for lineage in lineages}) > 1:
        return "only one of the queries reads the clock"
    if unknown := [name for lineage in lineages for name in lineage.unknown_tables]:
        return f"the schema has no table named {unknown[0]}"
    if any(_ROW_ADDRESSES & profile.unbound for profile in queries):
        return "a query depends on where rows are stored"
    return ""
