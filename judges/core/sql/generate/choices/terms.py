"""The parts of one query, written out so that a probe can use them."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.generate.lineage import Lineage
from judges.core.sql.generate.syntax import is_star, nearby

# The probe for a place that none can be written for.
ALWAYS = "SELECT 2"
# Aggregates that sqlglot takes for ordinary functions.
_ORDERLESS_NAMES = {"total", "product", "every", "mean", "fsum", "favg"}
_ORDERED_NAMES = {"arbitrary", "json_agg", "jsonb_agg", "json_group_object", "listagg", "xmlagg"}
_ORDERLESS = (
    *(exp.Count, exp.CountIf, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr),
    *(exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr),
    *(exp.Median, exp.Quantile, exp.PercentileCont, exp.PercentileDisc, exp.CovarPop),
    *(exp.CovarSamp, exp.BitwiseAndAgg, exp.BitwiseOrAgg, exp.BitwiseXorAgg, exp.Grouping),
    *(exp.GroupingId, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist),
)


class Fixed(IntEnum):
    """How much of a result stays the same whatever the engine chooses."""

    NOTHING = 0
    COUNT = 1  # the number of rows
    COLUMNS = 2  # each column's values, though not which of them share a row
    EVERYTHING = 3


class Probe(NamedTuple):
    """`sql` gives a row for each tie, whose one value is above 1 if the choice could matter."""

    sql: str
    fixed: Fixed


class Terms:
    def __init__(self, query: exp.Query, lineage: Lineage) -> None:
        self.query = query
        self.lineage = lineage
        self.dialect = lineage.dialect
        self.nodes = [node for part in query.iter_expressions() for node in nearby(part)]
        self.order = [term for clause in self.clauses("order") for term in clause.expressions]
        self.aggregates = [node for node in self.nodes if is_aggregate(node)]

    def has(self, *clauses: str) -> bool:
        return any(self.query.args.get(name) for name in clauses)

    def clauses(self, *names: str) -> list[exp.Expr]:
        return [clause for name in names if (clause := self.query.args.get(name))]

    def sql(self, node: exp.Expr) -> str:
        """An expression's text, with the aliases of projections replaced by what they name."""
        copy = exp.paren(node)
        columns = zip(node.find_all(exp.Column), copy.this.find_all(exp.Column), strict=True)
        for column, twin in list(columns):
            if named := self.aliased(column):
                twin.replace(exp.paren(named))
        return copy.sql(self.dialect, copy=False)

    def aliased(self, column: exp.Column) -> exp.Expr | None:
        """The projection that a name means. Only a whole sort key prefers one to a column."""
        if column.table or column.parent_select is not self.query:
            return None
        binding = self.lineage.bind(column)
        sorts = any(term is column.parent for term in self.order)
        if not sorts and (binding is None or binding.source is not None):
            return None
        name = column.name.lower()
        named = (i for i in self.query.expressions if isinstance(i, exp.Alias))
        return next((item.this for item in named if item.alias.lower() == name), None)

    def key(self, key: exp.Expr) -> exp.Expr:
        """What a sort or group key stands for, if it is a position."""
        items = self.projections() if key.is_int else []
        return items[int(key.name) - 1] if key.is_int and int(key.name) <= len(items) else key

    def projections(self) -> list[exp.Expr]:
        """Without aliases, and with stars spelled out as columns that have no parent."""
        items: list[exp.Expr] = []
        for item in self.query.expressions:
            if not is_star(item):
                items.append(item.unalias())
                continue
            for source in self.lineage.starred(item, self.query):
                items += [exp.column(output.name, source.alias) for output in source.outputs]
        return items

    def is_own(self, node: exp.Expr) -> bool:
        """Whether this is a column of one of the query's own sources."""
        if not isinstance(node, exp.Column) or node.parent is None:
            return isinstance(node, exp.Column)
        binding = self.lineage.bind(node)
        return binding is not None and binding.select is self.query and not self.aliased(node)

    def rewritten(self, added: Iterable[str] = (), without: Iterable[str] = ()) -> str:
        """The query with no order or limits, less some other clauses, plus some projections."""
        body = self.query.copy()
        for name in ("order", "limit", "offset", *without):
            body.set(name, None)
        for sql in added:
            body.append("expressions", exp.Var(this=sql))
        return body.sql(self.dialect, copy=False)

    def in_place(self, sql: str) -> str:
        """Gives a probe the CTEs that it may name and every outer row that it may refer to."""
        node = self.query.parent
        columns = self.query.find_all(exp.Column) if node else ()
        referred = {id(b.select) for b in map(self.lineage.bind, columns) if b}
        while node is not None:
            if id(node) in referred:
                found = f"SELECT 1 FROM ({sql}) AS probe_"
                sql = f"SELECT 2 {from_sql(node, self.dialect)} WHERE EXISTS ({found})"
            if clause := node.args.get("with_"):
                sql = f"{clause.sql(self.dialect)} SELECT * FROM ({sql}) AS probe_"
            node = node.parent
        return sql


def from_sql(select: exp.Expr, dialect: str) -> str:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or [])]
    return " ".join(clause.sql(dialect) for clause in clauses if clause)


def listed(keyword: str, items: list[str]) -> str:
    return f"{keyword} {', '.join(items)}" if items else ""


def is_aggregate(node: exp.Expr) -> bool:
    """An aggregate over a group, not over a window."""
    if isinstance(node, exp.Anonymous):
        if node.name.lower() not in _ORDERLESS_NAMES | _ORDERED_NAMES:
            return False
    elif not isinstance(node, exp.AggFunc):
        return False
    while isinstance(node.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        node = node.parent
    return not (isinstance(node.parent, exp.Window) and node.arg_key == "this")


def is_orderless(function: exp.Expr) -> bool:
    if isinstance(function, exp.Anonymous):
        return function.name.lower() in _ORDERLESS_NAMES
    return isinstance(function, _ORDERLESS)
