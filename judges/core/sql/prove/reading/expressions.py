"""Reads scalar expressions, and the subqueries that stand in them."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from judges.core.sql.prove.reading import conversions, functions
from judges.core.sql.prove.reading.catalog import NO_AFFINITY, sqlite_type, type_named
from judges.core.sql.prove.reading.conversions import compare_alike, comparison, truth
from judges.core.sql.prove.reading.scope import Scope, allow_only, unmodelled
from judges.core.sql.prove.relations import Block, Query
from judges.core.sql.prove.terms import (
    BOOLEAN,
    DOUBLE,
    INTEGER,
    NULL,
    TEXT,
    UNKNOWN,
    Term,
    boolean,
    connect,
    contains,
    negation,
    predicate,
    string,
    walk,
)
from judges.core.sql.prove.work import Abstain
from judges.core.sql.syntax.parse import CLOCK_WORDS

_COMPARISONS: dict[type, str] = {
    exp.EQ: "eq", exp.NEQ: "eq", exp.NullSafeEQ: "same", exp.NullSafeNEQ: "same",
    exp.LT: "lt", exp.LTE: "le", exp.GT: "gt", exp.GTE: "ge",
}  # fmt: skip
_ARITHMETIC: dict[type, str] = {exp.Add: "add", exp.Sub: "sub", exp.Mul: "mul", exp.Div: "div"}
_SQLITE_CAST_TYPES = {"real": DOUBLE, INTEGER: conversions.NUMBER}


def read(node: exp.Expr, scope: Scope) -> Term:
    scope.context.work.spend()
    reader = _READERS.get(type(node))
    return reader(node, scope) if reader else functions.read_call(node, scope, read)


def read_condition(node: exp.Expr, scope: Scope) -> Term:
    return truth(read(node, scope), scope.context)


def _operand(node: exp.Expr, scope: Scope) -> Term:
    """Engines and the parser disagree on how comparisons without parentheses nest."""
    if isinstance(node, exp.Predicate | exp.Not | exp.Escape) and not isinstance(node, exp.Exists):
        raise unmodelled("a comparison of a comparison")
    return read(node, scope)


def _literal(node: exp.Literal, scope: Scope) -> Term:
    context = scope.context
    if not node.is_string:
        return conversions.number(node.this, context)
    # Next to a date, PostgreSQL and others read these words as times.
    if not context.traits.dynamic and CLOCK_WORDS.intersection(node.this.lower().split()):
        raise Abstain("may depend on the clock")
    return string(node.this)


def _negative(node: exp.Neg, scope: Scope) -> Term:
    operand = node.this
    if isinstance(operand, exp.Literal) and not operand.is_string and operand.this.strip("0."):
        return conversions.number(f"-{operand.this}", scope.context)
    return _calculation("neg", (read(operand, scope),), scope)


def _arithmetic(node: exp.Binary, scope: Scope) -> Term:
    args = _operand(node.this, scope), _operand(node.expression, scope)
    return _calculation(_ARITHMETIC[type(node)], args, scope)


def _calculation(op: str, args: tuple[Term, ...], scope: Scope) -> Term:
    context = scope.context
    types = [arg.type for arg in args]
    numeric = [conversions.is_numeric(type_) for type_ in types]
    if not context.traits.dynamic:
        if op == "div" or not all(numeric):
            context.risks.add((op, *sorted(types)))
        if op == "add" and not any(numeric):
            # Some engines join strings or lists with +.
            return Term("call", args, "+")
    return Term(op, args, None, conversions.arithmetic_type(op, args, context))


def _connective(node: exp.Expr, scope: Scope) -> Term:
    return connect(node.key, [read_condition(part, scope) for part in node.flatten(unnest=False)])


def _comparison(node: exp.Binary, scope: Scope) -> Term:
    op, right = _COMPARISONS[type(node)], node.expression
    left = _operand(node.this, scope)
    if op == "same" and isinstance(right.unnest(), exp.Boolean) and scope.context.traits.dynamic:
        raise unmodelled("IS DISTINCT FROM TRUE, which SQLite reads as a test of truth")
    unequal = isinstance(node, exp.NEQ | exp.NullSafeNEQ)

    def test(one: Term, other: Term) -> Term:
        term = comparison(op, one, other, scope.context)
        return negation(term) if unequal else term

    if isinstance(right, exp.Any):
        return _read_some([left], right.this, scope, test)
    if isinstance(right, exp.All):
        fails = _read_some([left], right.this, scope, lambda a, b: negation(test(a, b)))
        return negation(fails)
    return test(left, _operand(right, scope))


def _in(node: exp.In, scope: Scope) -> Term:
    allow_only(node, "this", "expressions", "query")
    context = scope.context
    if query := node.args.get("query"):
        parts = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        row = [_operand(part, scope) for part in parts]
        return _read_some(row, query, scope, lambda a, b: comparison("eq", a, b, context))
    if not node.expressions or isinstance(node.expressions[0].unnest(), exp.Query):
        raise unmodelled("this form of IN")
    subject = _operand(node.this, scope)
    items = [read(item, scope) for item in node.expressions]
    if not _splits(subject, items, scope):
        return Term("call", (subject, Term("set", tuple(items))), "in", BOOLEAN)
    context.work.rules.add("in-list")
    return connect("or", [comparison("eq", subject, item, context, listed=True) for item in items])


def _splits(subject: Term, others: list[Term], scope: Scope) -> bool:
    if not compare_alike(subject, others, scope.context):
        scope.context.risks.add(("comparisons", subject.type, *sorted({t.type for t in others})))
        return False
    scope.context.work.weigh(walk([subject] * len(others)))
    return True


def _between(node: exp.Between, scope: Scope) -> Term:
    allow_only(node, "this", "low", "high")
    subject, low, high = (_operand(node.args[key], scope) for key in ("this", "low", "high"))
    if not _splits(subject, [low, high], scope):
        return Term("call", (subject, low, high), "between", BOOLEAN)
    context = scope.context
    context.work.rules.add("between")
    ends = comparison("ge", subject, low, context), comparison("le", subject, high, context)
    return predicate("and", *ends)


def _is(node: exp.Is, scope: Scope) -> Term:
    allow_only(node, "this", "expression", "negate")
    subject, right = _operand(node.this, scope), node.expression
    if isinstance(right, exp.Null) and conversions.may_be_composite(subject, scope.context):
        # Both IS NULL and IS NOT NULL then ask about every field, so that neither may hold.
        return Term("call", (subject,), ("is null", bool(node.args.get("negate"))), BOOLEAN)
    if isinstance(right, exp.Null):
        term = predicate("isnull", subject)
    elif isinstance(right, exp.Boolean):
        condition = truth(subject, scope.context)
        term = predicate("holds", condition if right.this else negation(condition))
    else:
        raise unmodelled("this form of IS")
    return negation(term) if node.args.get("negate") else term


def _like(node: exp.Like | exp.ILike | exp.Escape, scope: Scope) -> Term:
    escape = node.expression if isinstance(node, exp.Escape) else None
    match = node.this if escape else node
    if not isinstance(match, exp.Like | exp.ILike) or (escape and not escape.is_string):
        raise unmodelled("this form of ESCAPE")
    allow_only(match, "this", "expression", "negate")
    if match.meta_get("start") is not None and not scope.context.traits.dynamic:
        raise unmodelled("LIKE as a function, whose arguments engines take in different orders")
    args = tuple(_operand(part, scope) for part in (match.this, match.expression, escape) if part)
    if escape or (not scope.context.traits.dynamic and any(arg.type != TEXT for arg in args)):
        scope.context.risks.add(("like", *(arg.type for arg in args)))
    term = Term("like", args, match.key, BOOLEAN)
    return negation(term) if match.args.get("negate") else term


def _case(node: exp.Case, scope: Scope) -> Term:
    context, branches = scope.context, node.args["ifs"]
    if not node.this:
        tests = [read_condition(branch.this, scope) for branch in branches]
    else:
        subject, values = read(node.this, scope), [read(branch.this, scope) for branch in branches]
        if _splits(subject, values, scope):
            tests = [comparison("eq", subject, value, context) for value in values]
        else:
            among = Term("set", tuple(values))
            tests = [Term("call", (subject, value, among), "when", BOOLEAN) for value in values]
            context.work.weigh(walk(tests))
    outcomes = [branch.args["true"] for branch in branches]
    return _choice(tests, [*outcomes, node.args.get("default")], scope)


def _if(node: exp.If, scope: Scope) -> Term:
    tests = [read_condition(node.this, scope)]
    return _choice(tests, [node.args["true"], node.args.get("false")], scope)


def _choice(tests: list[Term], nodes: list[Any], scope: Scope) -> Term:
    outcomes = [read(node, scope) if node else NULL for node in nodes]
    pairs = (term for pair in zip(tests, outcomes, strict=False) for term in pair)
    return conversions.choice("case", (*pairs, outcomes[-1]), outcomes, scope.context)


def _coalesce(node: exp.Coalesce, scope: Scope) -> Term:
    allow_only(node, "this", "expressions", "is_nvl")
    args = tuple(read(part, scope) for part in (node.this, *node.expressions))
    return conversions.choice("coalesce", args, args, scope.context)


def _cast(node: exp.Cast, scope: Scope) -> Term:
    allow_only(node, "this", "to")
    context, target, arg = scope.context, node.args["to"], read(node.this, scope)
    name = target.sql().lower()
    if context.traits.dynamic:
        if target.this is exp.DType.USERDEFINED:
            raise unmodelled("a cast to an unknown type")
        # The parser's own spelling of BLOB would read as numeric.
        type_, affinity = sqlite_type("blob" if "binary" in name else name)
        if "int" in name:
            return Term("cast", (arg,), (INTEGER, affinity), INTEGER)
        type_ = _SQLITE_CAST_TYPES.get(type_, type_)
        return Term("cast", (arg,), (type_, affinity), type_)
    type_ = type_named(name, context.traits)
    if type_ == "date" and (day := conversions.as_date(arg)):
        return day
    if arg != NULL and not (type_ == arg.type != UNKNOWN and arg.op == "literal"):
        context.risks.add(("cast", arg.type, name))
    return Term("cast", (arg,), (name, target.this.name), type_)


def _read_exists(node: exp.Exists, scope: Scope) -> Term:
    allow_only(node, "this")
    return Term("exists", (), scope.read_query(node.this, scope).query, BOOLEAN)


def _read_scalar(node: exp.Subquery, scope: Scope) -> Term:
    context = scope.context
    query = _subquery(node, scope, width=1)
    block = query if isinstance(query, Block) else context.select_all(query)
    if context.traits.dynamic:
        # SQLite takes the first row, where other engines refuse a second.
        block = block._replace(limit=1 if block.limit is None else min(block.limit, 1))
        context.sequenced |= not block.order and block.group != ()
    elif block.group != () and block.limit != 1:
        context.risks.add("a subquery that may return several rows")
    return Term("scalar", (), block, block.outputs[0].type)


def _read_some(
    row: list[Term], node: exp.Expr, scope: Scope, test: Callable[[Term, Term], Term]
) -> Term:
    """Whether `test` holds between `row` and some row of the subquery."""
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Subquery):
        raise unmodelled("a subquery in two pairs of parentheses")
    context = scope.context
    block = context.select_all(_subquery(node, scope, len(row)))
    outside: tuple[Term, ...] = ()
    if contains(row, "aggregate", "window"):
        if len(row) > 1 or context.affinity(row[0]) != NO_AFFINITY:
            raise unmodelled("a row of aggregates")
        # It belongs to the enclosing block, so it stays outside and a placeholder goes in.
        outside, row = tuple(row), [Term("operand", type=row[0].type)]
    tests = [test(one, other) for one, other in zip(row, block.outputs, strict=True)]
    return Term("some", outside, block._replace(outputs=(connect("and", tests),)), BOOLEAN)


def _subquery(node: exp.Expr, scope: Scope, width: int) -> Query:
    result = scope.read_query(node, scope)
    if result.is_wide or len(result.fields) != width:
        raise Abstain("holds a subquery with the wrong number of columns")
    return result.query


_READERS: dict[type, Callable[[Any, Scope], Term]] = {
    exp.Column: lambda node, scope: scope.resolve(node),
    exp.Literal: _literal,
    exp.Null: lambda node, scope: NULL,
    exp.Boolean: lambda node, scope: boolean(node.this),
    exp.Paren: lambda node, scope: read(node.this, scope),
    exp.Not: lambda node, scope: negation(read_condition(node.this, scope)),
    exp.Neg: _negative,
    exp.And: _connective,
    exp.Or: _connective,
    exp.In: _in,
    exp.Between: _between,
    exp.Is: _is,
    exp.Like: _like,
    exp.ILike: _like,
    exp.Escape: _like,
    exp.Case: _case,
    exp.If: _if,
    exp.Coalesce: _coalesce,
    exp.Cast: _cast,
    exp.Exists: _read_exists,
    exp.Subquery: _read_scalar,
    **dict.fromkeys(_COMPARISONS, _comparison),
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
}
