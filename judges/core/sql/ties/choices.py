"""Recognises the places where SQL leaves the engine a choice of result."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.engines.database import Database
from judges.core.sql.errors import Unparsable
from judges.core.sql.schema.names import find_table
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.nodes import cte_named, from_items, nearby, outermost, row_window
from judges.core.sql.syntax.parse import parse
from judges.core.sql.ties.parts import QueryParts

# Aggregates that sqlglot takes for ordinary functions.
_ORDERLESS_NAMES = {"total", "product", "every", "mean", "fsum", "favg"}
_LIST_NAMES = {
    "json_agg", "jsonb_agg", "json_arrayagg", "json_group_array", "json_group_object", "listagg",
    "xmlagg",
}  # fmt: skip
# Whether each takes its value from a row with the greatest key, or with the least.
_PICKS_GREATEST = {"arg_max_null": True, "arg_min_null": False}
_ORDERED_NAMES = {"arbitrary", *_LIST_NAMES, *_PICKS_GREATEST}
_LISTS = (
    *(exp.ArrayAgg, exp.ArrayUniqueAgg, exp.ArrayConcatAgg, exp.GroupConcat, exp.JSONArrayAgg),
    *(exp.JSONObjectAgg, exp.JSONBObjectAgg),
)
_ORDERLESS = (
    *(exp.Count, exp.CountIf, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr),
    *(exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr),
    *(exp.Median, exp.Quantile, exp.PercentileCont, exp.PercentileDisc, exp.CovarPop),
    *(exp.CovarSamp, exp.BitwiseAndAgg, exp.BitwiseOrAgg, exp.BitwiseXorAgg, exp.Grouping),
    *(exp.GroupingId, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist),
)
# Unlike RANK or a RANGE frame, these treat tied rows one by one.
_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue)
_RELATIONAL = (exp.From, exp.Lateral, exp.CTE, exp.SetOperation, exp.Exists, exp.Any, exp.All)


class Pick(NamedTuple):
    """An expression that takes `value` from any one of the rows of a group that come first.

    Those are the rows with the `greatest` (or else the least) `key`, or if `by_frequency`, with
    the commonest value. With neither, every row comes first.
    """

    node: exp.Expr
    value: exp.Expr
    key: exp.Expr | None = None
    greatest: bool = True
    by_frequency: bool = False


class Choices(QueryParts):
    """What one SELECT or set operation leaves open, not counting its subqueries."""

    @cached_property
    def kept(self) -> tuple[int, int | None] | None:
        """How many of its sorted rows are skipped, and where the kept ones end if they do.

        None if that is unknown, or if every row's place shows, as in an array.
        """
        query = self.query
        if isinstance(query.parent, exp.Exists):
            return 0, None
        if (window := row_window(query)) is None or isinstance(query.parent, exp.Array):
            return None
        skipped, last = window
        if self.traits.scalar_takes_first and _is_scalar(query) and not self.gives_one_row:
            return skipped, skipped + 1
        options = query.args["limit"].args.get("limit_options") if self.has("limit") else None
        return skipped, None if options and options.args.get("with_ties") else last

    @property
    def cuts_rows(self) -> bool:
        """Whether it keeps only some of its rows, and so may keep only some of a tie."""
        return self.kept is None or any(self.kept)

    @property
    def distinct_on(self) -> list[exp.Expr]:
        """The keys of a DISTINCT ON, which keeps any one of the rows that tie for first."""
        distinct = self.query.args.get("distinct")
        on = distinct.args.get("on") if isinstance(distinct, exp.Distinct) else None
        return on.expressions if on else []

    @property
    def may_hide_keys(self) -> bool:
        """Whether it may sort distinct rows by something that it takes from any one duplicate."""
        distinct = isinstance(self.query, exp.Select) and self.has("distinct")
        return distinct and self.has("order") and self.traits.distinct_hides_keys

    @cached_property
    def windows(self) -> list[exp.Window]:
        """The window functions whose value depends on the order of tied rows."""
        found = (n for n in self._nodes if isinstance(n, exp.Window) and n.arg_key != "windows")
        return [w for w in found if not _is_orderless(function_of(w)) or self.goes_by_position(w)]

    @cached_property
    def ordered_aggregates(self) -> list[exp.Expr]:
        """The aggregates whose value depends on the order of their rows."""
        return [node for node in self._aggregates if not _is_orderless(node)]

    @cached_property
    def bare_columns(self) -> list[exp.Expr]:
        """The expressions that it takes from any one row of a group."""
        if not (self._aggregates or self.has("group")):
            return []
        return self.bare_in([*self.projections(), *self.clauses("having", "order", "windows")])

    @property
    def extreme(self) -> exp.Expr | None:
        """The lone MIN or MAX, if bare columns come from a row that holds it."""
        extremes = {node for node in self._aggregates if isinstance(node, exp.Min | exp.Max)}
        return extremes.pop() if self.traits.bare_at_extreme and len(extremes) == 1 else None

    @cached_property
    def picks(self) -> list[Pick]:
        """Bare columns beside a lone MIN or MAX, and aggregates such as ARG_MAX and MODE."""
        found = list(filter(None, map(_pick, self.ordered_aggregates)))
        if (extreme := self.extreme) and not isinstance(extreme.parent, exp.Filter):
            greatest = isinstance(extreme, exp.Max)
            found += [Pick(node, node, extreme.this, greatest) for node in self.bare_columns]
        return found

    @cached_property
    def unordered_lists(self) -> list[exp.Expr]:
        """The calls that gather a list in no stated order."""
        calls = [(call, [call.parent or call]) for call in self.ordered_aggregates]
        calls += [(function_of(window), self.specs(window)) for window in self.windows]
        found = [
            call
            for call, around in calls
            if (isinstance(call, _LISTS) or _name(call) in _LIST_NAMES)
            and not any(isinstance(node, exp.Order) for node in nearby(call))
            and not any(map(_orders_call, around))
        ]
        return [] if found and self._reads_sorted_rows else found

    @cached_property
    def aggregate_orders(self) -> list[exp.Order]:
        """The ORDER BY of each aggregate that has one, which may leave rows tied."""
        calls = [c.parent if _orders_call(c.parent) else c for c in self.ordered_aggregates]
        return [node for call in calls if call for node in nearby(call) if type(node) is exp.Order]

    @cached_property
    def group_keys(self) -> list[exp.Expr]:
        return [self.key(key) for group in self.clauses("group") for key in group.expressions]

    def bare_in(self, clauses: list[exp.Expr]) -> list[exp.Expr]:
        """The largest expressions outside any aggregate that read a row, less the group keys."""
        if not self.traits.bare_columns:
            return []
        grouped = set(map(self._identity, self.group_keys))
        parts = [part for clause in clauses for part in self._row_parts(clause)]
        return [part for part in parts if self._identity(part) not in grouped]

    def specs(self, window: exp.Expr) -> list[exp.Expr]:
        """The window and the named windows that it builds on."""
        named = {each.name.lower(): each for each in self.query.args.get("windows") or []}
        specs = [window]
        while base := named.pop(specs[-1].text("alias").lower(), None):
            specs.append(base)
        return specs

    def goes_by_position(self, window: exp.Window) -> bool:
        """Whether a further sort key would only settle the window's ties, not change its frames."""
        frames = filter(None, (spec.args.get("spec") for spec in self.specs(window)))
        counts_rows = any(frame.text("kind").lower() == "rows" for frame in frames)
        return counts_rows or isinstance(window.this, _BY_POSITION)

    @cached_property
    def _nodes(self) -> list[exp.Expr]:
        parts = self.query.iter_expressions() if isinstance(self.query, exp.Select) else ()
        return [node for part in parts for node in nearby(part)]

    @cached_property
    def _aggregates(self) -> list[exp.Expr]:
        return list(filter(is_aggregate, self._nodes))

    @property
    def _reads_sorted_rows(self) -> bool:
        """Whether it may: SQLite's way to order a list is a sorted subquery."""
        feeds = [*from_items(self.query), *self.query.root().find_all(exp.CTE)]
        queries = (query for feed in feeds for query in feed.find_all(exp.Query))
        return any(query is not self.query and query.args.get("order") for query in queries)

    @property
    def gives_one_row(self) -> bool:
        return bool(self._aggregates) and not self.has("group")

    def _row_parts(self, node: exp.Expr) -> Iterator[exp.Expr]:
        if is_aggregate(node.this if isinstance(node, exp.Filter) else node):
            return
        if not isinstance(node, exp.Condition | exp.Subquery) or self._needs_group(node):
            for part in node.iter_expressions():
                yield from self._row_parts(part)
        elif any(map(self.is_own, node.walk())):
            yield node

    def _needs_group(self, node: exp.Expr) -> bool:
        """Whether an expression cannot be worked out from one row, or is only part of one."""
        return (isinstance(node, exp.If) and node.arg_key == "ifs") or any(
            isinstance(part, exp.AggFunc | exp.Window)
            or is_aggregate(part)
            or (isinstance(part, exp.Column) and self.aliased(part) is not None)
            for part in nearby(node)
        )

    def _identity(self, node: exp.Expr) -> object:
        if isinstance(node, exp.Column) and (binding := self.lineage.bind(node)) and binding.source:
            return id(binding.source), binding.output.name
        return node


@lru_cache(maxsize=256)
def choices_in(lineage: Lineage) -> list[Choices]:
    """One for each query in the lineage, views included, with the outermost first."""
    root = outermost(lineage.trees[0])
    inner = [node for node in lineage.nodes if isinstance(node, exp.Query) and node is not root]
    return [Choices(query, lineage) for query in (root, *inner)]


@lru_cache(maxsize=1_024)
def choices_of(sql: str, database: Database) -> list[Choices]:
    """As `choices_in`, without looking inside views. Empty if the query cannot be read."""
    try:
        tree = parse(sql, database.dialect)
    except Unparsable:
        return []
    return choices_in(Lineage(tree, database.names, database.dialect))


@lru_cache(maxsize=256)
def with_limited_views(sql: str, database: Database) -> str:
    """The query with each view that has a LIMIT written out as a subquery."""
    views = {table.path: table for table in database.declared if table.view}

    def written_out(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Table) or cte_named(node):
            return node
        table = find_table(node, database.names, database.dialect)
        if not (view := table and views.get(table.path)):
            return node
        body = parse(view.view, database.tables_dialect).transform(written_out)
        if not body.find(exp.Limit, exp.Offset, exp.Fetch):
            return node
        # A view may rename its columns, which SQLite lets only a CTE do.
        columns = [exp.to_identifier(column.name, quoted=True) for column in view.columns]
        name = exp.TableAlias(this=exp.to_identifier("view_"), columns=columns)
        rows = exp.select("*").from_("view_").with_(name, body)
        return exp.Subquery(
            this=rows, alias=node.args.get("alias") or exp.TableAlias(this=node.this)
        )

    try:
        tree = parse(sql, database.dialect)
        whole = tree.transform(written_out) if views else tree
    except (Unparsable, RecursionError):
        return sql
    return sql if whole == tree else whole.sql(database.dialect)


def function_of(window: exp.Window) -> exp.Expr:
    function: exp.Expr = window.this
    return function.this if isinstance(function, exp.Filter) else function


def separator_of(call: exp.Expr) -> str | None:
    """What stands between the items of the list that a call gathers. None for an array or JSON."""
    if not isinstance(call, exp.GroupConcat):
        return "<" if _name(call) == "xmlagg" else None
    mark = call.args.get("separator")
    return mark.name if mark else ","


def _pick(call: exp.Expr) -> Pick | None:
    greatest = _PICKS_GREATEST.get(_name(call))
    if isinstance(call, exp.ArgMax | exp.ArgMin):
        greatest = isinstance(call, exp.ArgMax)
    whole, arguments = call, list(call.iter_expressions())
    if isinstance(call.parent, exp.WithinGroup):
        whole, arguments = call.parent, [term.this for term in call.parent.expression.expressions]
    if greatest is not None and len(arguments) == 2:
        return Pick(whole, arguments[0], arguments[1], greatest)
    if isinstance(call, exp.Mode) and arguments:
        return Pick(whole, arguments[0], by_frequency=True)
    takes_any = isinstance(call, exp.AnyValue | exp.First | exp.Last) or _name(call) == "arbitrary"
    if takes_any and arguments and not call.find(exp.Order, exp.HavingMax):
        return Pick(whole, arguments[0])
    return None


def _orders_call(around: exp.Expr | None) -> bool:
    if isinstance(around, exp.Window):
        return bool(around.args.get("order"))
    return isinstance(around, exp.WithinGroup)


def _name(call: exp.Expr) -> str:
    """The name of a function that sqlglot has no class for."""
    return call.name.lower() if isinstance(call, exp.Anonymous) else ""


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


def _is_orderless(function: exp.Expr) -> bool:
    if isinstance(function, exp.Anonymous):
        return function.name.lower() in _ORDERLESS_NAMES
    return isinstance(function, _ORDERLESS)


def _is_scalar(query: exp.Query) -> bool:
    holder = query.parent
    if isinstance(query, exp.Subquery) or not isinstance(holder, exp.Subquery):
        return False
    if holder.arg_key == "query":
        return False
    while isinstance(holder.parent, exp.Subquery):
        holder = holder.parent
    joined = isinstance(holder.parent, exp.Join) and holder.arg_key == "this"
    return not (holder.parent is None or isinstance(holder.parent, _RELATIONAL) or joined)
