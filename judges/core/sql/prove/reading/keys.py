"""Reads GROUP BY, ORDER BY and LIMIT, where a number or a name can stand for an output."""

from sqlglot import exp

from judges.core.sql.prove.reading.context import Context, Field, allow_only, unmodelled
from judges.core.sql.prove.reading.expressions import read
from judges.core.sql.prove.reading.functions import collate, sort_key
from judges.core.sql.prove.reading.scope import Scope
from judges.core.sql.prove.relations import Block
from judges.core.sql.prove.terms import Term, contains, walk
from judges.core.sql.prove.work import Abstain


def read_group(node: exp.Expr, outputs: list[Field], scope: Scope) -> tuple[Term, ...] | None:
    group = node.args.get("group")
    if not group:
        return None
    allow_only(group, "expressions", "all")
    if not group.args.get("all"):
        keys = [_key(key, outputs, scope, "group") for key in group.expressions]
    elif group.expressions or scope.context.traits.dynamic:
        keys = []
    else:
        if not scope.context.traits.groups_by_all:
            scope.context.risks.add("GROUP BY ALL")
        terms = (item.term for item in outputs if not contains([item.term], "aggregate"))
        keys = [term for term in terms if contains([term], "column")]
    if not keys:
        raise unmodelled("this form of GROUP BY")
    return tuple(keys)


def read_order(node: exp.Expr, outputs: list[Field], scope: Scope) -> tuple[Term, ...]:
    order = node.args.get("order")
    if not order:
        return ()
    allow_only(order, "expressions")
    return tuple(sort_key(_key(k.this, outputs, scope, "order"), k) for k in order.expressions)


def with_limit(block: Block, node: exp.Expr, context: Context) -> Block:
    limit, offset = node.args.get("limit"), node.args.get("offset")
    if not limit and not offset:
        return block
    context.sequenced |= not block.order
    return block._replace(
        limit=_count(limit) if limit else None, offset=(offset and _count(offset)) or 0
    )


def _count(clause: exp.Expr) -> int | None:
    allow_only(clause, "expression", "count", "direction", "limit_options")
    if options := clause.args.get("limit_options"):
        allow_only(options, "rows")
    count = clause.args.get("expression") or clause.args.get("count")
    if isinstance(count, exp.Var) and count.name == "ALL":
        return None
    if not isinstance(count, exp.Literal) or not _is_small_number(count):
        raise unmodelled("a LIMIT or OFFSET that is not a whole number")
    return int(count.this)


def _is_small_number(node: exp.Literal) -> bool:
    return (
        not node.is_string and node.this.isascii() and node.this.isdigit() and len(node.this) < 19
    )


def _key(node: exp.Expr, outputs: list[Field], scope: Scope, clause: str) -> Term:
    context, core = scope.context, node
    if isinstance(node, exp.Collate) and context.traits.dynamic:
        return collate(_key(node.this, outputs, scope, clause), node, context)
    while isinstance(core, exp.Paren | exp.Neg | exp.Pos):
        core = core.this
    if isinstance(core, exp.Literal):
        wide = any(item.wide for item in outputs)
        if core is not node or wide or not _is_small_number(core):
            raise unmodelled("a constant as a key")
        if not 1 <= int(core.this) <= len(outputs):
            raise Abstain(f"refers to output {core.this}, which it does not have")
        context.work.rules.add("ordinal")
        term = outputs[int(core.this) - 1].term
        context.work.weigh(walk([term]))
        return term
    if isinstance(core, exp.Var):
        raise unmodelled(f"{clause} by {core.name}")
    if isinstance(core, exp.Null | exp.Boolean) and not context.traits.numeric_booleans:
        context.risks.add("a constant as a key")
    node = node.unnest() if isinstance(node, exp.Paren) and isinstance(core, exp.Column) else node
    named = isinstance(node, exp.Column) and not node.args.get("table")
    if named and clause == "order" and (output := _output_named(node, outputs, scope)):
        context.work.weigh(walk([output]))
        return output
    scope.clause = f"{clause} key" if named else clause
    return read(node, scope)


def _output_named(node: exp.Expr, outputs: list[Field], scope: Scope) -> Term | None:
    """In ORDER BY, an output's name comes before a table's column."""
    context = scope.context
    name = context.name(node.this)
    terms = {item.term for item in outputs if item.name == name}
    aliased = name in scope.aliases
    if len(terms) > 1 or (aliased and context.traits.dynamic and any(f.wide for f in outputs)):
        raise Abstain(f"orders by {name[:60]}, which is ambiguous")
    if context.traits.dynamic:
        return terms.pop() if aliased else None
    select = node.find_ancestor(exp.Query)
    if select and any(_may_be_named(item, name, context) for item in select.expressions):
        raise Abstain(f"orders by {name[:60]}, which the engine may take for an output's name")
    return terms.pop() if terms else None


def _may_be_named(output: exp.Expr, name: str, context: Context) -> bool:
    """PostgreSQL names `a::text` a, and `max(a)` max."""
    if isinstance(output, exp.Alias | exp.Column | exp.Star):
        return False
    if name.lower() in context.calls or name.lower() in ("case", "exists", "interval"):
        return True
    if not isinstance(output, exp.Cast | exp.Case | exp.Paren | exp.Collate | exp.Subquery):
        return False
    types = (item.sql(context.traits.name).lower() for item in output.find_all(exp.DataType))
    return name in {*map(context.name, output.find_all(exp.Identifier)), *types}
