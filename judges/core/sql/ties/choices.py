"""Recognises the places where SQL leaves the engine a choice of result."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from sqlglot import exp

from judges.core.sql.engines.database import Database
from judges.core.sql.errors import Unparsable
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.nodes import is_star, nearby, outermost, row_window
from judges.core.sql.syntax.parse import parse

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
# Unlike RANK or a RANGE frame, these treat tied rows one by one.
_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue)
_RELATIONAL = (exp.From, exp.Lateral, exp.CTE, exp.SetOperation, exp.Exists, exp.Any, exp.All)


class QueryParts:
    """The clauses of one SELECT or set operation, as needed to write queries about it."""

    def __init__(self, query: exp.Query, lineage: Lineage) -> None:
        self.query = query
        self.lineage = lineage
        self.dialect, self.traits = lineage.dialect, lineage.traits
        self.order = [term for clause in self.clauses("order") for term in clause.expressions]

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
        whole: exp.Expr = column
        while isinstance(whole.parent, exp.Paren | exp.Collate):
            whole = whole.parent
        sorts = any(term is whole.parent for term in self.order)
        if not sorts and (binding is None or binding.source is not None):
            return None
        name = column.name.lower()
        named = (i for i in self.query.expressions if isinstance(i, exp.Alias))
        return next((item.this for item in named if item.alias.lower() == name), None)

    def key(self, key: exp.Expr) -> exp.Expr:
        """What a sort or group key stands for, if it is a position."""
        items = self.projections() if key.is_int else []
        return items[int(key.name) - 1] if key.is_int and int(key.name) <= len(items) else key

    def position(self, key: exp.Expr) -> int | None:
        """Which output a sort key names, by its number, its name or its expression."""
        if key.is_int:
            return int(key.to_py()) - 1
        names = [output.name for output in self.lineage.outputs(self.query)]
        if isinstance(key, exp.Column) and names.count(key.name.lower()) == 1:
            return names.index(key.name.lower())
        items = [] if self.query.is_star else [item.unalias() for item in self.query.selects]
        return items.index(key) if key in items else None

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

    def unlimited(self, added: Iterable[str] = (), without: Iterable[str] = ()) -> exp.Query:
        """A copy with no LIMIT or OFFSET, less some other clauses, plus some projections."""
        body = self.query.copy()
        for name in ("limit", "offset", *without):
            body.set(name, None)
        for sql in added:
            body.append("expressions", exp.Var(this=sql))
        return body

    def unsorted(self, added: Iterable[str] = (), without: Iterable[str] = ()) -> str:
        """As `unlimited`, with no ORDER BY either, as text."""
        return self.unlimited(added, ["order", *without]).sql(self.dialect, copy=False)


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
        if self.traits.scalar_takes_first and _is_scalar(query) and not self._gives_one_row:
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
        return list(filter(_is_aggregate, self._nodes))

    @property
    def _gives_one_row(self) -> bool:
        return bool(self._aggregates) and not self.has("group")

    def _row_parts(self, node: exp.Expr) -> Iterator[exp.Expr]:
        if _is_aggregate(node.this if isinstance(node, exp.Filter) else node):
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
            or _is_aggregate(part)
            or (isinstance(part, exp.Column) and self.aliased(part) is not None)
            for part in nearby(node)
        )

    def _identity(self, node: exp.Expr) -> object:
        if isinstance(node, exp.Column) and (binding := self.lineage.bind(node)) and binding.source:
            return id(binding.source), binding.output.name
        return node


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


def function_of(window: exp.Window) -> exp.Expr:
    function: exp.Expr = window.this
    return function.this if isinstance(function, exp.Filter) else function


def _is_aggregate(node: exp.Expr) -> bool:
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
