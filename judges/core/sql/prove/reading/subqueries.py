"""Reads subqueries that stand in expressions."""

from collections.abc import Callable

from sqlglot import exp

from judges.core.sql.prove.reading.catalog import NO_AFFINITY
from judges.core.sql.prove.reading.context import allow_only, unmodelled
from judges.core.sql.prove.reading.scope import Scope
from judges.core.sql.prove.relations import Block, Query
from judges.core.sql.prove.terms import BOOLEAN, Term, connect, contains
from judges.core.sql.prove.work import Abstain


def read_exists(node: exp.Exists, scope: Scope) -> Term:
    allow_only(node, "this")
    return Term("exists", (), scope.read_query(node.this, scope).query, BOOLEAN)


def read_scalar(node: exp.Subquery, scope: Scope) -> Term:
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


def read_some(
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
