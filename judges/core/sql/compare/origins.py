"""Reads from a query how each column of its result was computed."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from operator import or_

from sqlglot import exp

from judges.core.sql.rows import UNKNOWN, Origin, Rows, Step
from judges.core.sql.syntax.lineage import FromTable, Lineage, Output
from judges.core.sql.syntax.nodes import cte_named, from_items, is_single_precision, is_star
from judges.core.sql.ties.choices import choices_in, separator_of

_SUM = Step.READS | Step.TOTALS | Step.ADDS
_STEPS: dict[tuple[type[exp.Expr], ...], Step] = {
    (exp.Count, exp.CountIf): Step.READS | Step.TOTALS,
    (exp.Sum,): _SUM,
    (exp.Avg,): _SUM | Step.DIVIDES,
    (exp.Add, exp.Sub): Step.ADDS,
    (exp.Div, exp.IntDiv, exp.SafeDivide): Step.DIVIDES,
    (exp.PercentRank, exp.CumeDist): Step.READS | Step.RATIO,
    (exp.Round, exp.Floor, exp.Ceil, exp.Trunc): Step.ROUNDS,
    (exp.Format, exp.TimeToStr, exp.ToChar, exp.NumberToStr): Step.ROUNDS,
    (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop): Step.STATISTIC,
    (exp.Corr, exp.CovarPop, exp.CovarSamp, exp.Pow, exp.Exp): Step.STATISTIC,
}
_STEPS_BY_CLASS = {kind: steps for kinds, steps in _STEPS.items() for kind in kinds}
# Functions that sqlglot has no class for.
_STEPS_BY_NAME = {
    **dict.fromkeys(("total", "fsum"), _SUM),
    **dict.fromkeys(("mean", "favg"), _SUM | Step.DIVIDES),
    **dict.fromkeys(("printf", "round_even", "roundbankers"), Step.ROUNDS),
    **dict.fromkeys(("julianday", "julian"), Step.DAY_NUMBERS),
    "product": Step.STATISTIC,
}
_FIXED_POINT = {*exp.DataType.INTEGER_TYPES, exp.DataType.Type.DECIMAL}
# Stands among an origin's partners for a total of only those rows that meet a condition.
_CONDITION = 0
_SHARE_NAME = re.compile(
    r"(?i:percent|pct|fraction|proportion|probab|discount|%)"
    r"|(?:(?<![A-Za-z])(?i:rate|ratio|share|perc|prob|margin)|Rate|Ratio|Share)s?(?![a-z])"
)


def with_origins(result: Rows, lineage: Lineage, *, generated: bool = False) -> Rows:
    """The result of the lineage's query. It is unchanged if its columns cannot be told apart."""
    origins = origins_of(lineage, generated)
    return replace(result, origins=origins) if len(origins) == len(result.columns) else result


@lru_cache(maxsize=1_024)
def origins_of(lineage: Lineage, generated: bool) -> tuple[Origin, ...]:
    if generated:
        return tuple(replace(o, steps=o.steps | Step.GENERATED) for o in origins_of(lineage, False))
    try:
        return tuple(_Reader(lineage).columns(lineage.trees[0]))
    except RecursionError:
        return ()


class _Reader:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self._columns: dict[int, list[Origin]] = {}
        self._sources: dict[int, Callable[[int], Origin]] = {}

    @cached_property
    def lists(self) -> set[int]:
        return {id(call) for each in choices_in(self.lineage) for call in each.unordered_lists}

    def columns(self, query: exp.Expr) -> list[Origin]:
        if id(query) not in self._columns:
            # A recursive CTE asks for its own columns while they are being worked out.
            self._columns[id(query)] = []
            self._columns[id(query)] = self._project(query)
        return self._columns[id(query)]

    def _project(self, query: exp.Expr) -> list[Origin]:
        if isinstance(query, exp.Subquery | exp.Lateral):
            return self.columns(query.this)
        if isinstance(query, exp.SetOperation):
            arms = zip(self.columns(query.this), self.columns(query.expression), strict=False)
            return [a if a == b else replace(_merged([a, b]), labelled=a.labelled) for a, b in arms]
        origins: list[Origin] = []
        for item in query.expressions if isinstance(query, exp.Select) else ():
            if is_star(item):
                for source in self.lineage.starred(item, query):
                    origins += map(self._source(source, query), range(len(source.outputs)))
            else:
                origins.append(self._expression(item))
        return origins

    def _source(self, source: FromTable, select: exp.Expr) -> Callable[[int], Origin]:
        """Gives any one column of something in the FROM clause, as the SELECT sees it."""
        if id(source) not in self._sources:
            items = from_items(select)
            at = next(n for n, each in enumerate(self.lineage.sources(select)) if each is source)
            joins = Step.JOINS if len(items) > 1 else Step(0)
            optional = {id(source)} if _may_lack_partner(items, at) else set()
            derived = self._derived(items[at], source)

            def seen(column: int) -> Origin:
                own = derived[column] if derived else self._stored(source.outputs[column])
                return replace(own, steps=own.steps | joins, partners=own.partners | optional)

            self._sources[id(source)] = seen
        return self._sources[id(source)]

    def _derived(self, item: exp.Expr, source: FromTable) -> list[Origin]:
        """The columns of a subquery or a CTE. Empty for anything else."""
        named = cte_named(item) if isinstance(item, exp.Table) else item
        origins = self.columns(named.this if isinstance(named, exp.CTE) else named) if named else []
        if len(origins) != len(source.outputs):
            return []
        renamed = any(node and node.alias_column_names for node in (item, named))
        return [replace(origin, labelled=True) for origin in origins] if renamed else origins

    def _stored(self, output: Output) -> Origin:
        _, cells, plain = output
        tables = [(self.lineage.mentions[cell.mention].table, cell.place[1]) for cell in cells]
        types = [c.type for table, name in tables for c in table.columns if c.name == name]
        single = any(is_single_precision(name, self.lineage.dialect) for name in types)
        # What a view does to a stored column is not looked into.
        steps = (Step.READS if plain else Step(0)) | self._precision(single)
        steps |= _share_by_name(cells[0].place[1] if len(cells) == 1 else "")
        return Origin(steps, cells[0].place if plain and len(cells) == 1 else None)

    def _precision(self, single: bool) -> Step:
        return Step.SINGLE_PRECISION if single and not self.lineage.traits.dynamic else Step(0)

    def _expression(self, node: exp.Expr) -> Origin:
        if isinstance(node, exp.Alias):
            named = self._expression(node.this)
            return replace(named, steps=named.steps | _share_by_name(node.alias), labelled=True)
        if isinstance(node, exp.Paren):
            return self._expression(node.this)
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Query):
            inner = next(iter(self.columns(node)), UNKNOWN)
            return replace(inner, labelled=False, partners=inner.partners | {id(node)})
        parts = list(map(self._expression, node.iter_expressions()))
        return self._computed(node, parts)

    def _column(self, column: exp.Column) -> Origin:
        binding = self.lineage.bind(column)
        if binding is None or binding.source is None:
            return UNKNOWN
        origin_at = self._source(binding.source, binding.select)
        return origin_at(binding.source.outputs.index(binding.output))

    def _computed(self, node: exp.Expr, parts: list[Origin]) -> Origin:
        origin = _merged(parts)
        name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
        own = _STEPS_BY_CLASS.get(type(node)) or _STEPS_BY_NAME.get(name, Step(0))
        steps, places, separator = origin.steps | own, None, origin.separator
        partners = origin.partners
        if any(Step.READS in part.steps and Step.SHARE not in part.steps for part in parts):
            steps &= ~Step.SHARE
        if _takes_hundredths(node):
            steps |= Step.HUNDREDTHS
        if isinstance(node, exp.Div | exp.SafeDivide) and node.expression.find(
            exp.Column, exp.Star
        ):
            steps |= Step.RATIO
        elif isinstance(node, exp.Predicate):
            steps &= Step.READS | Step.JOINS
        elif isinstance(node, exp.Mul):
            steps &= ~Step.DAY_NUMBERS
        elif isinstance(node, exp.Round):
            digits = node.args.get("decimals")
            places = 0 if digits is None else int(digits.to_py()) if digits.is_int else None
        elif isinstance(node, exp.Cast):
            steps |= Step.ROUNDS if node.to.this in _FIXED_POINT else Step(0)
            steps |= self._precision(node.to.is_type("float"))
        elif isinstance(node, exp.Coalesce):
            places = parts[0].places
            read = [part.partners for part in parts if Step.READS in part.steps]
            partners = partners.intersection(*read)
        elif isinstance(node, exp.ArrayToString):
            separator = node.expression.name
        elif isinstance(node, exp.ArraySort):
            steps &= ~Step.UNORDERED
        elif isinstance(node, exp.Func) and id(node) in self.lists:
            steps, separator = steps | Step.UNORDERED, separator_of(node)
        if Step.TOTALS in own and (node.find(exp.If) or isinstance(node.parent, exp.Filter)):
            partners |= {_CONDITION}
        return Origin(steps, places=places, partners=partners, separator=separator)


def _share_by_name(name: str) -> Step:
    return Step.SHARE if _SHARE_NAME.search(name) else Step(0)


def _takes_hundredths(node: exp.Expr) -> bool:
    if isinstance(node, exp.Div | exp.SafeDivide):
        return bool(node.expression.is_number and node.expression.to_py() == 100)
    factors = node.iter_expressions() if isinstance(node, exp.Mul) else ()
    return any(each.is_number and each.to_py() * 100 == 1 for each in factors)


def _merged(parts: list[Origin]) -> Origin:
    return Origin(
        reduce(or_, (part.steps for part in parts), Step(0)),
        partners=frozenset().union(*(part.partners for part in parts)),
        separator=next((p.separator for p in parts if p.separator is not None), None),
    )


def _may_lack_partner(items: list[exp.Expr], at: int) -> bool:
    """Whether an outer join keeps rows for which this item of the FROM clause has none."""
    sides = [join.side if (join := _join_of(item)) else "" for item in items[at:]]
    return sides[0] in ("LEFT", "FULL") or any(side in ("RIGHT", "FULL") for side in sides[1:])


def _join_of(item: exp.Expr) -> exp.Join | None:
    clause = item.find_ancestor(exp.Join, exp.From)
    return clause if isinstance(clause, exp.Join) else None
