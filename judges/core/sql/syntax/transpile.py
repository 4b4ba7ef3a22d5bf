"""Queries in a dialect that the engine at hand does not speak."""

import re
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from judges.core.sql.dialects import DEFAULT_DIALECT, TRAITS
from judges.core.sql.errors import NotAQuery, Rejected, Unparsable, Untranslatable
from judges.core.sql.schema import Schema, Table
from judges.core.sql.schema.names import find_table
from judges.core.sql.syntax.localise import localised
from judges.core.sql.syntax.nodes import cte_named
from judges.core.sql.syntax.parse import parse
from judges.core.sql.translation.mends import mend

# Refusals that no translation can have caused.
UNKNOWN_NAME = re.compile(
    r"(?:Table with name|Referenced column|does not have a column named|no such (?:table|column):)"
    r' "?(?:\w+\.)*(\w+)'
)
# Tables and columns that some engine supplies itself.
BUILT_IN_NAME = re.compile(
    r"_.*|.*\$.*|dual|row(id|num)|ctid|sys(date|timestamp)|(col|column|f)\d+_?", re.IGNORECASE
)
PLAIN_NAME = re.compile(r"(?!\d)\w+")
_NO_TABLES = Schema(())
SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def refusal_of_translation(
    refusal: Rejected, sql: str, dialect: str, engine: str
) -> Rejected | Untranslatable:
    """The engine's refusal of a translated query, unless the translation may have caused it."""
    unknown = UNKNOWN_NAME.search(str(refusal))
    if unknown and _names(sql, dialect, unknown[1]):
        return refusal
    return Untranslatable(f"{engine} cannot run its translation: {refusal}")


@lru_cache(maxsize=2_048)
def transpile(sql: str, dialect: str, to: str, schema: Schema | None = None) -> str:
    """With its tables under the names that the schema's have on that engine."""
    try:
        tree = parse(sql, dialect).copy()
    except NotAQuery as error:
        raise Rejected(str(error)) from error
    except Unparsable as error:
        raise Untranslatable(f"it cannot be read as {dialect}: {error}") from error
    if schema:
        group_by_dependents(tree, dialect, schema)
        if to == DEFAULT_DIALECT != dialect:
            mend(tree, dialect, schema)
    flat = not TRAITS[to].has_namespaces
    return render(localised(tree, schema or _NO_TABLES, dialect, to, flat=flat), to)


def render(tree: exp.Expr, dialect: str) -> str:
    """The tree, which is changed in the process, as text."""
    if dialect == DEFAULT_DIALECT:
        _keep_meaning_in_duckdb(tree)
    try:
        return tree.sql(dialect, copy=False, unsupported_level=ErrorLevel.RAISE)
    except (SqlglotError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise Untranslatable(f"it has no translation to {dialect}: {error}") from error


def _keep_meaning_in_duckdb(tree: exp.Expr) -> None:
    if any(options.args.get("with_ties") for options in tree.find_all(exp.LimitOptions)):
        raise Untranslatable("DuckDB has no WITH TIES")
    for name in tree.find_all(exp.Identifier):
        if not PLAIN_NAME.fullmatch(name.name):
            name.set("quoted", True)
    for node in list(tree.find_all(exp.Div, exp.Interval)):
        if isinstance(node, exp.Div) and node.args.get("typed") and not node.args.get("safe"):
            # DuckDB's `//` truncates whole numbers alone, as `/` does where the query came from.
            node.replace(exp.IntDiv(this=node.this, expression=node.expression))
        elif isinstance(node.args.get("unit"), exp.Var) and node.this and node.this.is_string:
            # DuckDB knows more spellings of an interval's unit inside the string than after it.
            node.set("this", exp.Literal.string(f"{node.name} {node.text('unit')}"))
            node.set("unit", None)


def _names(sql: str, dialect: str, name: str) -> bool:
    """Whether the query uses the name as a plain table or column, in no dialect's own feature."""
    tree = parse(sql, dialect)
    if tree.find(exp.Lateral, exp.Unnest, exp.Pivot, exp.Connect):
        return False
    uses = [n for n in tree.find_all(exp.Table, exp.Column) if n.name.lower() == name.lower()]
    # Engines make up different names for an output that has none, and scope aliases differently.
    calls = (n.name if isinstance(n, exp.Anonymous) else n.key for n in tree.find_all(exp.Func))
    aliases = (node.alias for node in tree.find_all(exp.Alias, exp.Table, exp.Subquery, exp.CTE))
    tables = (node.name for node in tree.find_all(exp.Table))
    is_column = any(isinstance(node, exp.Column) for node in uses)
    if is_column and name.lower() in map(str.lower, (*calls, *aliases, *tables)):
        return False
    return (
        not BUILT_IN_NAME.fullmatch(name)
        and bool(uses)
        and not (TRAITS[dialect].quoted_strings and f'"{name}"' in sql)
        and not any(isinstance(node.parent, exp.Anonymous) for node in uses)
    )


def group_by_dependents(tree: exp.Expr, dialect: str, schema: Schema) -> None:
    """Where a query groups by a table's key, group by the table's other columns too.

    PostgreSQL and MySQL let such a query name those columns. DuckDB does not, nor does PostgreSQL
    once a table is replaced by a list of values. The longer GROUP BY means the same everywhere.
    """
    if not TRAITS[dialect].groups_by_key:
        return
    for select in list(tree.find_all(exp.Select)):
        group = select.args.get("group")
        if not group or group.find(*SUBTOTALS):
            continue
        grouped = [_meaning(term, select) for term in group.expressions]
        joins = select.args.get("joins") or []
        for clause in filter(None, (select.args.get("from_"), *joins)):
            source = clause.this
            is_stored = isinstance(source, exp.Table) and not cte_named(source)
            if is_stored and (table := find_table(source, schema, dialect)):
                for column in _dependents(select, grouped, source, table, dialect):
                    group.append("expressions", column)


def _meaning(term: exp.Expr, select: exp.Select) -> exp.Expr:
    if term.is_int and 0 < int(term.sql()) <= len(select.selects):
        return select.selects[int(term.sql()) - 1].unalias()
    return term


def _dependents(
    select: exp.Select, grouped: list[exp.Expr], source: exp.Table, table: Table, dialect: str
) -> list[exp.Column]:
    def own(node: exp.Expr) -> bool:
        qualifiers = ("", source.alias_or_name.lower())
        return isinstance(node, exp.Column) and node.table.lower() in qualifiers

    names = {term.name.lower() for term in grouped if own(term)}
    sure = {c.name for c in table.columns if c.not_null and c.name.lower() in names}
    primary = () if table.lacks_primary_key else table.keys[:1]
    if not any(map(sure.issuperset, table.keys if TRAITS[dialect].bare_columns else primary)):
        return []
    used = {column.name.lower() for column in select.find_all(exp.Column) if own(column)}
    qualifier = source.args["alias"].this if source.alias else source.this
    return [
        exp.Column(this=exp.to_identifier(column.name, quoted=True), table=qualifier.copy())
        for column in table.columns
        if column.name.lower() not in names and (select.is_star or column.name.lower() in used)
    ]
