"""What rows need in order to get through a query's joins and filters."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.syntax.lineage import Cell, Lineage, Output
from judges.core.sql.syntax.nodes import nearby


@dataclass(frozen=True, slots=True, eq=False)
class Filter:
    """A condition on one cell, known there by `names`, that the query wants true or false."""

    cell: Cell
    names: frozenset[str]
    condition: exp.Expr
    wanted: bool


class Equal(NamedTuple):
    left: Cell
    right: Cell


class Either(NamedTuple):
    branches: list[list["Need"]]


Need = Filter | Equal | Either


class Needs:
    """`all` must hold together. `filters` and `equal` list every one, in whatever branch."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self.all: list[Need] = []
        self.filters: list[Filter] = []
        self.equal: list[Equal] = []
        for node in lineage.nodes:
            if isinstance(node, exp.Where | exp.Having | exp.Qualify):
                self._require(node.this, optional=isinstance(node.parent, exp.Filter))
            elif isinstance(node, exp.If):
                self._require(node.this, optional=True)
            elif isinstance(node, exp.Join):
                self._join(node)
            elif isinstance(node, exp.SetOperation):
                equal = self._pair(lineage.outputs(node.this), lineage.outputs(node.expression))
                self.all += equal if type(node) is exp.Intersect else [Either([equal, equal, []])]

    def _join(self, join: exp.Join) -> None:
        if condition := join.args.get("on"):
            self._require(condition)
        names = {name.name.lower() for name in join.args.get("using") or []}
        select = join.parent_select
        if select is None or not (names or join.method == "NATURAL"):
            return
        first: dict[str, Output] = {}
        for source in self._lineage.sources(select):
            for output in source.outputs:
                other = first.setdefault(output.name, output)
                if other is not output and (not names or output.name in names):
                    self.all += self._pair([other], [output])

    def _require(self, condition: exp.Expr, *, optional: bool = False) -> None:
        needs = self._needs(condition, wanted=True)
        self.all += [Either([needs, []])] if optional else needs

    def _needs(self, node: exp.Expr, wanted: bool) -> list[Need]:
        while isinstance(node, exp.Paren | exp.Not):
            node, wanted = node.this, wanted != isinstance(node, exp.Not)
        if isinstance(node, exp.And | exp.Or):
            branches = [self._needs(part, wanted) for part in node.flatten(unnest=False)]
            if isinstance(node, exp.And) == wanted:
                return [need for branch in branches for need in branch]
            return [Either(branches)]
        if filters := self._filters(node, wanted):
            self.filters += filters
            return [*filters]
        other = node.args.get("query") or node.args.get("expression")
        if other is None or not isinstance(node, exp.EQ | exp.NullSafeEQ | exp.In | exp.NEQ):
            return []
        equal = self._pair(self._row(node.this), self._row(other))
        return equal if wanted != isinstance(node, exp.NEQ) else [Either([equal, []])]

    def _filters(self, node: exp.Expr, wanted: bool) -> list[Filter]:
        """If a condition tests just one plain column, a filter for each cell behind it."""
        parts = list(nearby(node))
        if any(isinstance(part, exp.Query | exp.AggFunc | exp.Window) for part in parts):
            return []
        columns = [p for p in parts if isinstance(p, exp.Column) and not self._lineage.is_string(p)]
        tested = {(output.cells, output.plain) for output in map(self._lineage.trace, columns)}
        cells, plain = tested.pop() if len(tested) == 1 else ((), False)
        names = frozenset(column.name.lower() for column in columns)
        return [Filter(cell, names, node, wanted) for cell in cells if plain]

    def _row(self, node: exp.Expr) -> list[Output]:
        node = node.this if isinstance(node, exp.Any) else node
        if isinstance(node, exp.Query):
            return self._lineage.outputs(node)
        parts = node.expressions if isinstance(node, exp.Tuple) else [node]
        return [self._lineage.trace(part) for part in parts]

    def _pair(self, lefts: list[Output], rights: list[Output]) -> list[Need]:
        equal = [
            Equal(a, b)
            for left, right in zip(lefts, rights, strict=False)
            if (left.plain or len(left.cells) == 1) and (right.plain or len(right.cells) == 1)
            for a in left.cells
            for b in right.cells
        ]
        self.equal += equal
        return [*equal]
