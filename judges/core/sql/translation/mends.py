"""Changes to a query's tree after which DuckDB gives it the meaning that it has in its dialect."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from judges.core.sql.dialects import DEFAULT_DIALECT, Traits
from judges.core.sql.errors import Untranslatable
from judges.core.sql.schema import Schema
from judges.core.sql.schema.names import find_table
from judges.core.sql.syntax.nodes import cte_named
from judges.core.sql.translation.calls import (
    BIGINT,
    DATE,
    DECIMAL,
    FLOAT,
    INTEGER,
    LABEL,
    QUOTIENT,
    TEXT,
    TIMESTAMP,
    is_string,
    unbracketed,
)
from judges.core.sql.translation.known import known
from judges.core.sql.translation.reading import Reading

WHOLE = (INTEGER, BIGINT)
# Enough places for any quotient that is rounded or compared, and too few for a float's error.
EXACT = "DECIMAL(38, 10)"
DATE_FORMATS = {"YYYY": "%Y", "YYYY-MM": "%Y-%m", "YYYY-MM-DD": "%Y-%m-%d", "MM": "%m"}


def mend(tree: exp.Query, dialect: str, schema: Schema) -> None:
    try:
        reading = known(dialect, DEFAULT_DIALECT).read(tree, schema)
    except RecursionError:
        raise Untranslatable("it is nested too deeply to translate") from None
    own = list(tree.walk(bfs=False))
    # The reading also has the views' trees, which are not ours to change.
    types = {id(node): reading.types.get(id(node)) for node in own}
    collation = collation_for(reading.traits)
    mender = _Mender(reading.traits, types, collation)
    for nodes in reading.compared:
        if len(nodes) > 1 and all(id(node) in types for node in nodes):
            mender.compared(nodes)
    for node in reversed(own):
        mender.mend(node)
        if collation and isinstance(node, exp.Table) and not cte_named(node):
            _collate(node, collation, schema, reading)


def collation_for(traits: Traits) -> str:
    """DuckDB's collation for the dialect's usual one. Empty if that is its default."""
    if not traits.usually_ignores_case:
        return ""
    return "nocase.noaccent" if traits.usually_ignores_accents else "nocase"


class _Mender:
    def __init__(self, traits: Traits, types: dict[int, str | None], collation: str) -> None:
        self._traits = traits
        self._types = types
        self._collation = collation

    def compared(self, nodes: Sequence[exp.Expr]) -> None:
        types = {self._type(node) for node in nodes}
        for node in nodes:
            listed = isinstance(node, exp.Any | exp.All) or node.arg_key == "query"
            if self._type(node) == QUOTIENT and FLOAT not in types and not listed:
                _wrap(node, _exact)
            elif self._collation and is_string(node) and types == {TEXT}:
                _wrap(node, lambda text: _collated(text, self._collation))

    def mend(self, node: exp.Expr) -> None:
        type_ = self._type(node)
        match node:
            case exp.Div():
                self._division(node)
            case exp.Round() | exp.Floor() | exp.Ceil() if self._type(node.this) == QUOTIENT:
                _wrap(node.this, _exact)
            case exp.Avg() if type_ in WHOLE:
                whole = node.parent if isinstance(node.parent, exp.Window) else node
                _wrap(whole, lambda mean: exp.cast(_call("trunc", mean), "BIGINT"))
            case exp.CountIf():
                # Over no rows, DuckDB's own gives NULL.
                counted = exp.Case(ifs=[exp.If(this=node.this, true=exp.Literal.number(1))])
                node.replace(exp.Count(this=counted))
            case exp.Cast():
                self._cast(node)
            case exp.DayOfWeek():
                self._weekday(node)
            case exp.Extract() if node.name.lower() == "dayofweek":
                self._weekday(node)
            case exp.Anonymous() if node.name.lower() == "weekday" and len(node.expressions) == 1:
                node.replace(exp.paren(_call("isodow", *node.expressions) - 1))
            case exp.ToChar() if self._type(node.this) in (DATE, TIMESTAMP):
                if format_ := DATE_FORMATS.get(node.text("format").upper()):
                    node.replace(exp.TimeToStr(this=node.this, format=exp.Literal.string(format_)))
            case exp.Like() if self._traits.like_ignores_case and self._traits.exact_text:
                node.replace(exp.ILike(**node.args))
            case exp.Like():
                self.compared([node.this, node.expression])
            case exp.DateAdd() | exp.DateSub() if type_ == DATE:
                # DuckDB's own gives a timestamp.
                _wrap(node, lambda day: exp.cast(day, "DATE"))
            case exp.Add() if type_ == TEXT:
                node.replace(exp.DPipe(this=node.this, expression=node.expression))

    def _type(self, node: exp.Expr) -> str | None:
        return self._types.get(id(node))

    def _division(self, node: exp.Div) -> None:
        divisor = unbracketed(node.expression)
        sure = isinstance(divisor, exp.Nullif) or (divisor.is_number and divisor.to_py())
        if self._type(node) in (QUOTIENT, FLOAT):
            node.set("typed", False)
        elif self._type(node) in WHOLE and node.args.pop("safe", False):
            _wrap(node.expression, lambda d: exp.Nullif(this=d, expression=exp.Literal.number(0)))
        if not sure and not self._traits.divides_by_zero and not divisor.find(exp.Div):
            # DuckDB would give infinity.
            failure = _call("error", exp.Literal.string("division by zero"))
            _wrap(node.expression, lambda d: exp.case().when(exp.paren(d).eq(0), failure).else_(d))

    def _cast(self, node: exp.Cast) -> None:
        target, type_ = node.to, self._type(node)
        if type_ == FLOAT:
            node.set("to", exp.DataType.build("DOUBLE"))
        elif target.is_type("decimal") and not target.expressions:
            # DuckDB's own default keeps three places.
            free = self._traits.free_decimals
            if free and self._type(node.this) in (DECIMAL, QUOTIENT, FLOAT):
                self._types[id(node.replace(exp.paren(node.this, copy=False)))] = type_
            else:
                whole = not free or self._type(node.this) in WHOLE
                node.set("to", exp.DataType.build("DECIMAL(38, 0)" if whole else EXACT))
        elif self._type(node.this) == QUOTIENT and type_ in (*WHOLE, DECIMAL):
            _wrap(node.this, _exact)

    def _weekday(self, node: exp.Expr) -> None:
        if self._traits.sunday:
            _wrap(node, lambda day: exp.paren(day + self._traits.sunday))


def _wrap(node: exp.Expr, around: Callable[[exp.Expr], exp.Expr]) -> None:
    place = node.replace(exp.Null())
    place.replace(around(node))


def _call(name: str, *operands: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(operands))


def _exact(node: exp.Expr) -> exp.Expr:
    return exp.Cast(this=node, to=exp.DataType.build(EXACT))


def _collated(node: exp.Expr, collation: str) -> exp.Expr:
    return exp.Paren(this=exp.Collate(this=node, expression=exp.var(collation)))


def _collate(node: exp.Table, collation: str, schema: Schema, reading: Reading) -> None:
    """Read the table through a subquery that collates its text, which all that follows inherits."""
    table = find_table(node, schema, reading.traits.name)
    columns = table.columns if table and not node.args.get("joins") else ()
    names = [
        exp.to_identifier(column.name, quoted=True)
        for column in columns
        if reading.column_type(column) in (TEXT, LABEL)
    ]
    if not names:
        return
    texts = (exp.cast(exp.column(name), "TEXT") for name in names)
    replaced = [_collated(t, collation).as_(name) for t, name in zip(texts, names, strict=True)]
    alias = node.args.pop("alias", None) or exp.TableAlias(this=node.this.copy())
    select = exp.Select(expressions=[exp.Star(replace=replaced)])
    _wrap(node, lambda table: exp.Subquery(this=select.from_(table, copy=False), alias=alias))
