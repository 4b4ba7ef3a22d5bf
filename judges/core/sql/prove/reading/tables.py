"""Reads one item of a FROM clause: a table, a view, a CTE or a derived table."""

from functools import lru_cache

from sqlglot import exp

from judges.core.sql.prove.reading.catalog import DEFAULT_NAMESPACES, Stored
from judges.core.sql.prove.reading.context import Context, Field, Result, allow_only, unmodelled
from judges.core.sql.prove.reading.scope import Scope
from judges.core.sql.prove.relations import FromItem, Scan, output_types
from judges.core.sql.prove.terms import UNKNOWN, Term, column
from judges.core.sql.prove.work import Abstain


def read_table(node: exp.Expr, scope: Scope) -> tuple[FromItem, str, list[Field]]:
    """The source, the name that it goes by, and its columns."""
    context, alias = scope.context, node.args.get("alias")
    if isinstance(node, exp.Table):
        allow_only(node, "this", "db", "catalog", "alias")
        name = context.name(node.this)
        source, fields = _named(node, name, scope)
    elif isinstance(node, exp.Subquery | exp.Values):
        if not alias and not context.traits.dynamic:
            context.risks.add("a derived table without a name")
        name = ""
        source, fields = _derived(scope.read_query(node, scope.seal()), context)
    else:
        raise unmodelled(f"{node.key} in FROM")
    context.work.spend(20 + len(fields))
    if alias:
        name = context.name(alias.this)
        fields = renamed(fields, alias, context)
    return source, name, fields


def renamed(fields: list[Field], alias: exp.Expr, context: Context) -> list[Field]:
    """The fields under the names that an alias such as `t(a, b)` gives them."""
    allow_only(alias, "this", "columns")
    names = [context.name(name) for name in alias.args.get("columns") or ()]
    if not names:
        return fields
    if len(names) != len(fields) or any(item.wide for item in fields):
        raise unmodelled("a list of names for some of a table's columns")
    return [Field(name, f.term, f.collated) for name, f in zip(names, fields, strict=True)]


def _derived(result: Result, context: Context) -> tuple[FromItem, list[Field]]:
    source = context.derived_source(result.query)
    columns = (column(source.id, *entry) for entry in enumerate(output_types(result.query)))
    fields = [item.at(term) for item, term in zip(result.fields, columns, strict=True)]
    if result.is_wide and context.mentioned and not any(item.guessed for item in fields):
        raise unmodelled("* under DISTINCT, a grouping or a set operation, without a schema")
    names = [item.name for item in fields if item.name and not item.guessed]
    if len(set(names)) < len(names):
        context.risks.add("two columns of one name in a derived table")
    return source, fields


def _named(node: exp.Table, name: str, scope: Scope) -> tuple[FromItem, list[Field]]:
    context = scope.context
    path = [context.name(node.args[key]) for key in ("catalog", "db") if node.args.get(key)]
    if not path and name in scope.ctes:
        return _derived(scope.ctes[name](scope), context)
    spelled = ".".join(part.name for part in node.parts)
    exact = context.traits.exact_table_names
    if not context.catalog:
        return _guessed(repr(spelled if exact else [*path, name]), context)
    stored = context.catalog.find(".".join(path), name)
    if exact:
        context.risks.add(("table", spelled))
    elif not path and stored.table.namespace.lower() not in DEFAULT_NAMESPACES:
        context.risks.add(("table without its namespace", name))
    return _view(stored, context) if stored.table.view else _stored(stored, context)


def _guessed(table: str, context: Context) -> tuple[FromItem, list[Field]]:
    source = FromItem(context.work.new_id(), Scan(table))
    context.risks.add(("table", table))
    context.work.spend(len(context.mentioned))
    fields = [Field(n, column(source.id, n, UNKNOWN), guessed=table) for n in context.mentioned]
    return source, [Field("", column(source.id, "", UNKNOWN), wide=table), *fields]


def _stored(stored: Stored, context: Context) -> tuple[FromItem, list[Field]]:
    source = FromItem(context.work.new_id(), stored.scan)
    context.affinities[source.id] = stored.affinities
    columns = zip(stored.names, _columns(stored.scan, source.id), stored.table.columns, strict=True)
    return source, [Field(name, term, bool(item.collation)) for name, term, item in columns]


@lru_cache(maxsize=1_024)
def _columns(scan: Scan, source_id: int) -> tuple[Term, ...]:
    """Cached: every query numbers its sources from zero, so many ask for the same terms."""
    return tuple(column(source_id, *entry) for entry in scan.types.items())


def _view(stored: Stored, context: Context) -> tuple[FromItem, list[Field]]:
    if stored.table.view in context.texts:
        raise unmodelled("a view that refers to itself")
    source, fields = _derived(context.read_text(stored.table.view, context), context)
    if len(fields) != len(stored.names):
        raise Abstain(f"uses a view, {stored.table.name[:60]}, that the prover cannot read")
    return source, [Field(name, f.term) for name, f in zip(stored.names, fields, strict=True)]
