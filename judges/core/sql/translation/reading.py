"""Finds the type of each value in a query, and which constructs the query uses."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.schema import Column, Schema, Table
from judges.core.sql.syntax.lineage import Cell, FromTable, Lineage, Output, Place
from judges.core.sql.syntax.nodes import cte_named, from_items, is_single_precision, is_star
from judges.core.sql.syntax.parse import parse
from judges.core.sql.translation.calls import (
    BIGINT,
    BIT,
    BOOLEAN,
    DECIMAL,
    FLOAT,
    INTEGER,
    LABEL,
    NULL,
    NUMBERS,
    OTHER,
    QUOTIENT,
    TEXT,
    Calls,
    is_string,
    string_kind,
    type_of,
    unbracketed,
    widest,
)
from judges.core.sql.translation.names import name_uses

EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
INEQUALITIES = (exp.LT, exp.LTE, exp.GT, exp.GTE)
CLAUSES = (
    exp.Query, exp.From, exp.Join, exp.Where, exp.Having, exp.Qualify, exp.Group, exp.Order,
    exp.Ordered, exp.Limit, exp.Offset, exp.Fetch, exp.LimitOptions, exp.With, exp.CTE, exp.Table,
    exp.TableAlias, exp.Alias, exp.Distinct, exp.WindowSpec, exp.Star, exp.Rollup,
)  # fmt: skip
_CONDITIONS = (exp.Where, exp.Having, exp.Qualify)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Sum)
# The last digits of a quotient inside one of these do not reach the value around it.
_HIDE_DIGITS = (exp.Round, exp.Floor, exp.Ceil, exp.Predicate, exp.From, exp.Join, exp.Order)
# The fewest decimal places to which an engine cuts a quotient.
_QUOTIENT_PLACES = 4


class TextUse(NamedTuple):
    """Text that is matched, or with `sorts` put in order: stored columns' and the query's own."""

    sorts: bool
    cells: tuple[Cell, ...]
    strings: tuple[str, ...]
    # The stored column, if it is sorted by itself and unchanged.
    key: Place | None = None
    # Whether some of it is of a type whose trailing spaces do not count.
    padded: bool = False


class Reading:
    """`unlisted` holds the calls that match no example, and `uses` every other construct.

    Each of those has words for it, or a node that shows it. `types` is by the id of a node.
    """

    def __init__(self, tree: exp.Query, schema: Schema, dialect: str, calls: Calls) -> None:
        self.lineage = Lineage(tree, schema, dialect)
        self.traits = self.lineage.traits
        self.unlisted: list[exp.Expr] = []
        self.uses: dict[Hashable, str | exp.Expr] = {}
        self.text_uses: list[TextUse] = []
        self.compared: list[Sequence[exp.Expr]] = []
        self._calls = calls
        self.types: dict[int, str | None] = {}
        self._outputs: dict[int, list[str]] = {}
        for query in self.lineage.trees:
            self._clause(query)

    def typed(self, node: exp.Expr) -> str | None:
        """The type of a value. None for a call that is not listed."""
        if id(node) not in self.types:
            self.types[id(node)] = None
            self.types[id(node)] = self._read(node)
        return self.types[id(node)]

    def stored(self, cell: Cell) -> Column:
        table = self.lineage.mentions[cell.mention].table
        return next(column for column in table.columns if column.name == cell.place[1])

    def column_type(self, column: Column) -> str:
        """Text in a collation of its own is not known to compare as it does here."""
        type_, marks = type_of(column), column.collation.lower().split("_")
        if type_ == BOOLEAN and column.type.lower() == "bit":
            return BIT
        other_accents = "as" if self.traits.usually_ignores_accents else "ai"
        usual = self.traits.usually_ignores_case and "ci" in marks and other_accents not in marks
        is_own = column.collation and not usual and type_ in (TEXT, LABEL)
        return f"text in {column.collation}" if is_own else type_

    def _value(self, node: exp.Expr) -> str:
        if type_ := self.typed(node):
            return type_
        for operand in map(unbracketed, node.iter_expressions()):
            if not self.typed(operand) and not self._calls.is_part(operand, self.typed):
                self._value(operand)
        self.unlisted.append(node)
        return OTHER

    def _read(self, node: exp.Expr) -> str | None:
        match node:
            case exp.Paren():
                return self.typed(node.this)
            case exp.Column():
                return self._column(node)
            case exp.Literal() | exp.National():
                return self._literal(node)
            case exp.Null() | exp.Boolean():
                return NULL if isinstance(node, exp.Null) else BOOLEAN
            case exp.Query():
                self._clause(node)
                return next(iter(self._output_types(node)), OTHER)
            case exp.Any() | exp.All() if isinstance(node.this, exp.Query):
                self._note(node)
                return self._value(node.this)
            case exp.And() | exp.Or():
                return self._conditions(node.flatten(unnest=False))
            case exp.Not():
                return self._conditions([node.this])
            case exp.Exists() | exp.Filter() | exp.Window():
                return self._wrapped(node)
            case exp.Case() | exp.If() | exp.Coalesce() | exp.Nullif():
                return self._choice(node)
        if isinstance(node, (*EQUALITIES, *INEQUALITIES, exp.In, exp.Between)):
            self._note(node)
            sorts = isinstance(node, (*INEQUALITIES, exp.Between))
            operands = [node.this, *(n for n in node.iter_expressions() if n is not node.this)]
            self._compare(operands, sorts)
            self._compare_digits(list(map(unbracketed, operands)), sorts)
            return BOOLEAN
        return self._call(node)

    def _call(self, node: exp.Expr) -> str | None:
        result = self._calls.result(node, self.typed)
        if result and isinstance(node, exp.Min | exp.Max | exp.Greatest | exp.Least):
            self._compare(list(node.iter_expressions()), sorts=True)
        elif result and isinstance(node.this, exp.Distinct):
            self._compare(node.this.expressions, sorts=False)
        floors = result == QUOTIENT and isinstance(node, exp.Floor | exp.Ceil)
        if floors and self._computes_with_quotient(node.this):
            self.uses["floored"] = "FLOOR or CEIL of a value that is computed from a quotient"
        if isinstance(node, exp.AggFunc) and not isinstance(node, exp.Count | exp.CountIf):
            select = node.parent_select
            if select and not select.args.get("group") and not node.find_ancestor(exp.Window):
                self.uses["total"] = "an aggregate that may have no rows to read"
        return result

    def _compare_digits(self, nodes: list[exp.Expr], sorts: bool) -> None:
        """Record a comparison that may turn on digits which engines keep in different ways."""
        if any(map(self._is_single, nodes)) and any(
            self.typed(node) in (DECIMAL, QUOTIENT) and not _fits_single(node) for node in nodes
        ):
            self.uses["single"] = "a comparison of a single-precision float and a decimal"
        if quotients := [n for n in nodes if self.typed(n) == QUOTIENT and self._has_quotient(n)]:
            places = (len(node.sql().partition(".")[2]) for node in nodes if node.is_number)
            cut = self.traits.rounds_quotients or any(map(self._computes_with_quotient, quotients))
            if (cut and not sorts) or max(places, default=0) >= _QUOTIENT_PLACES:
                self.uses["digits"] = "a comparison that turns on the last digits of a quotient"

    def _is_single(self, node: exp.Expr) -> bool:
        if self.traits.dynamic or self.typed(node) != FLOAT:
            return False
        types = (self.stored(cell).type for cell in self.lineage.trace(node).cells)
        return any(is_single_precision(type_, self.lineage.dialect) for type_ in types)

    def _has_quotient(self, node: exp.Expr) -> bool:
        """Whether a division of exact numbers feeds the value, itself or under an alias."""
        for part in _feeding(node):
            if self.types.get(id(part)) != QUOTIENT:
                continue
            if isinstance(part, exp.Div | exp.Avg):
                return True
            name = part.name.lower() if isinstance(part, exp.Column) else None
            aliases = (n for n in self.lineage.nodes if name and n.alias.lower() == name)
            if any(isinstance(n, exp.Div | exp.Avg) for alias in aliases for n in _feeding(alias)):
                return True
        return False

    def _computes_with_quotient(self, node: exp.Expr) -> bool:
        """A third times three is 1 on some engines, and just short of it on others."""
        steps = (part for part in _feeding(node) if isinstance(part, _ARITHMETIC))
        return any(self._has_quotient(each) for step in steps for each in step.iter_expressions())

    def _literal(self, node: exp.Expr) -> str:
        if node.is_int:
            return INTEGER if node.to_py() < 2**31 else BIGINT
        if not is_string(node):
            return FLOAT if "e" in node.name.lower() else DECIMAL
        if self.traits.empty_is_null and not node.name:
            self.uses["empty"] = "an empty string, which is NULL there"
        if self.traits.narrow_strings and node.is_string and max(node.name, default="") > "\xff":
            self.uses["narrow"] = f"the string '{node.name[:40]}' without N before it"
        return TEXT

    def _column(self, node: exp.Column) -> str:
        self.uses |= name_uses(node, self.lineage)
        if node.args.get("join_mark") or is_star(node):
            self._note(node)
            return OTHER
        if self.lineage.is_string(node):
            return TEXT
        binding = self.lineage.bind(node)
        sorted_by = isinstance(node.parent, exp.Ordered) and not node.find_ancestor(exp.Window)
        if not node.table and (sorted_by or not (binding and binding.source)):
            query = node.find_ancestor(exp.Query)
            names = [output.name for output in self.lineage.outputs(query)] if query else []
            if query and node.name.lower() in names:
                items = [i for i in query.selects if i.alias.lower() == node.name.lower()]
                if items and isinstance(query, exp.Select):
                    return self._value(items[0].this)
                return self._output_type(query, names.index(node.name.lower()))
        if not binding or not binding.source:
            return OTHER
        at = binding.source.outputs.index(binding.output)
        type_ = (self._source_types(binding.select, binding.source)[at:] or [OTHER])[0]
        shown = isinstance(node.parent, exp.Select | exp.Alias | exp.Ordered)
        if type_ == QUOTIENT and self.traits.rounds_quotients and not shown:
            self.uses["stored"] = f"`{node.name}`, a quotient that its subquery may have rounded"
        return type_

    def _source_types(self, select: exp.Expr, source: FromTable) -> list[str]:
        sources = zip(from_items(select), self.lineage.sources(select), strict=True)
        item = next(item for item, other in sources if other is source)
        if not isinstance(item, exp.Table):
            return self._output_types(item)
        if cte := cte_named(item):
            return self._output_types(cte.this)
        if view := self._view(item):
            return self._output_types(parse(view.view, self.lineage.dialect))
        if id(item) not in self._outputs and source.outputs and source.outputs[0].cells:
            table = self.lineage.mentions[source.outputs[0].cells[0].mention].table
            self._outputs[id(item)] = list(map(self.column_type, table.columns))
        return self._outputs.get(id(item), [])

    def _view(self, item: exp.Table) -> Table | None:
        return next((v for v in self.lineage.views if v.name.lower() == item.name.lower()), None)

    def _output_type(self, query: exp.Expr, at: int) -> str:
        return (self._output_types(query)[at:] or [OTHER])[0]

    def _output_types(self, query: exp.Expr) -> list[str]:
        if id(query) not in self._outputs:
            self._outputs[id(query)] = []
            self._outputs[id(query)] = self._project(query)
        return self._outputs[id(query)]

    def _project(self, query: exp.Expr) -> list[str]:
        if isinstance(query, exp.Subquery):
            return self._output_types(query.this)
        if isinstance(query, exp.SetOperation):
            arms = map(self._output_types, (query.this, query.expression))
            return [self._mixture(types) for types in zip(*arms, strict=False)]
        types = []
        for item in query.expressions if isinstance(query, exp.Select) else ():
            if not is_star(item):
                types.append(self._value(item.unalias()))
                continue
            for source in self.lineage.starred(item, query):
                types += self._source_types(query, source)
        return types

    def _mixture(self, types: Sequence[str]) -> str:
        if not (shared := widest(types)):
            kinds = sorted(set(types) - {NULL})
            self.uses["mixture", *kinds] = f"a value that is either {' or '.join(kinds)}"
        return shared or OTHER

    def _choice(self, node: exp.Expr) -> str:
        self._note(node)
        outcomes = list(node.iter_expressions())
        if isinstance(node, exp.Nullif):
            self._compare(outcomes, sorts=False)
            return self._value(node.this)
        if not isinstance(node, exp.Coalesce):
            branches = node.args.get("ifs") or [node]
            tests = [branch.this for branch in branches]
            if isinstance(node, exp.Case) and node.this:
                self._compare([node.this, *tests], sorts=False)
            else:
                self._conditions(tests)
            last = node.args.get("default") or node.args.get("false")
            outcomes = [branch.args["true"] for branch in branches] + ([last] if last else [])
        type_ = self._mixture([self._value(outcome) for outcome in outcomes])
        if node.args.get("is_null") and type_ != self._value(node.this):
            self.uses["narrowed"] = "ISNULL, which gives its second value the type of its first"
        return type_

    def _wrapped(self, node: exp.Expr) -> str:
        self._note(node)
        for part in node.iter_expressions():
            if isinstance(part, CLAUSES) and part.arg_key != "partition_by":
                self._clause(part)
            elif part.arg_key == "partition_by":
                self._compare([part], sorts=False)
        return BOOLEAN if isinstance(node, exp.Exists) else self._value(node.this)

    def _conditions(self, nodes: Iterable[exp.Expr]) -> str:
        for node in nodes:
            if (type_ := self._value(node)) != BOOLEAN:
                self.uses["condition", type_] = f"a condition of type {type_}"
        return BOOLEAN

    def _compare(self, nodes: Sequence[exp.Expr], sorts: bool) -> None:
        """The first is compared with each of the others, or if it is alone with its own values."""
        nodes = list(map(unbracketed, nodes))
        types = [self._value(node) for node in nodes]
        for at, node in enumerate(nodes):
            if TEXT not in {t for n, t in zip(nodes, types, strict=True) if not is_string(n)}:
                dated = string_kind(node).endswith("as text") and LABEL not in types
                types[at] = string_kind(node) if dated else types[at]
        self.compared.append(nodes)
        strings = [n.name for node in nodes for n in node.walk() if is_string(n)]
        self._compare_types(types, [self.lineage.trace(node) for node in nodes], sorts, strings)

    def _compare_types(
        self, types: list[str], outputs: list[Output], sorts: bool, strings: Sequence[str] = ()
    ) -> None:
        alike = dict.fromkeys(NUMBERS, "number") | ({} if sorts else {LABEL: TEXT, BIT: "number"})
        first, *others = (alike.get(type_, type_) for type_ in types)
        for other in others or [first]:
            if NULL not in (first, other):
                pair = sorted({first, other})
                verb = "the order of" if sorts else "a comparison of"
                self.uses[sorts, *pair] = f"{verb} {' and '.join(pair)}"
        if TEXT in types or LABEL in types:
            cells = tuple(cell for output in outputs for cell in output.cells)
            alone = sorts and len(outputs) == len(cells) == 1 and outputs[0].plain
            key = cells[0].place if alone else None
            self.text_uses.append(TextUse(sorts, cells, tuple(strings), key, LABEL in types))

    def _compare_outputs(self, query: exp.Expr, sorts: bool, only: int | None = None) -> None:
        columns = zip(self._output_types(query), self.lineage.outputs(query), strict=False)
        for at, (type_, output) in enumerate(columns):
            if only in (None, at):
                self._compare_types([type_], [output], sorts)

    def _key(self, node: exp.Expr, sorts: bool) -> None:
        query = node.find_ancestor(exp.Query, exp.Window)
        if node.is_int and isinstance(query, exp.Query):
            self.uses["position", sorts] = f"a position in {'ORDER' if sorts else 'GROUP'} BY"
            self._compare_outputs(query, sorts, only=int(node.to_py()) - 1)
        elif isinstance(node, exp.Column) and isinstance(query, exp.Query) and not node.table:
            names = [output.name for output in self.lineage.outputs(query)]
            if sorts and node.name.lower() in names:
                self._value(node)
                self._compare_outputs(query, sorts, only=names.index(node.name.lower()))
            else:
                self._compare([node], sorts)
        else:
            self._compare([node], sorts)

    def _note(self, node: exp.Expr) -> None:
        """Record that the node is used, with each of its parts, and with these settings."""
        family = "set operation" if isinstance(node, exp.SetOperation) else node.key
        settings = []
        for key, value in sorted(node.args.items()):
            if key in ("db", "catalog"):
                continue  # The translation itself finds the table that these mean.
            if isinstance(value[0] if isinstance(value, list) and value else value, exp.Expr):
                self.uses[family, key] = f"{key.strip('_').replace('_', ' ').upper()} in a {family}"
            elif value:
                settings.append(f"{key} {value}".lower())
        self.uses[node.key, tuple(settings)] = node

    def _clause(self, node: exp.Expr) -> None:
        self._note(node)
        self.uses |= name_uses(node, self.lineage)
        if isinstance(node, _CONDITIONS):
            self._conditions([node.this])
        elif isinstance(node, exp.Ordered):
            self._key(node.this, sorts=True)
        else:
            for part in node.iter_expressions():
                self._part(part, node)
        if isinstance(node, exp.Select | exp.SetOperation):
            if node.args.get("distinct") or isinstance(node, exp.Intersect | exp.Except):
                self._compare_outputs(node, sorts=False)
            self._output_types(node)

    def _part(self, part: exp.Expr, node: exp.Expr) -> None:
        if isinstance(node, exp.Group | exp.Rollup) and not isinstance(part, exp.Rollup):
            self._key(part, sorts=False)
        elif isinstance(node, exp.Join) and part.arg_key == "on":
            self._conditions([part])
        elif isinstance(node, exp.Join) and part.arg_key == "using":
            self._using(part.name.lower(), node.parent_select or node)
        elif isinstance(part, CLAUSES) or is_star(part):
            self._clause(part)
        elif not isinstance(part, exp.Identifier):
            self._value(part)
            if isinstance(unbracketed(part), exp.Predicate | exp.Connector | exp.Not):
                self.uses["shown"] = "a condition as a column"

    def _using(self, name: str, select: exp.Expr) -> None:
        found = [
            (type_, output)
            for source in self.lineage.sources(select)
            for type_, output in zip(
                self._source_types(select, source), source.outputs, strict=False
            )
            if output.name == name
        ]
        self._compare_types([t for t, _ in found] or [OTHER], [o for _, o in found], sorts=False)


def _feeding(node: exp.Expr) -> Iterator[exp.Expr]:
    return node.walk(prune=lambda part: isinstance(part, _HIDE_DIGITS))


def _fits_single(node: exp.Expr) -> bool:
    """Whether it is a number, such as 4.5, that a single-precision float holds exactly."""
    return node.is_number and array("f", [float(node.to_py())])[0] == node.to_py()
