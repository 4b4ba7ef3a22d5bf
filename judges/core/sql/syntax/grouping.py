"""PostgreSQL and MySQL let a query that groups by a table's key name the table's other columns.

DuckDB does not, nor does PostgreSQL once a table is replaced by a list of values. Grouping by
those columns too is the same query, and every engine accepts it.
"""

from sqlglot import exp

from judges.core.sql.dialects import TRAITS
from judges.core.sql.schema import Schema, Table

SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def group_by_dependents(tree: exp.Expr, dialect: str, schema: Schema) -> None:
    if not TRAITS[dialect].groups_by_key:
        return
    tables = {table.name.lower(): table for table in schema.tables}
    for cte in tree.find_all(exp.CTE):
        tables.pop(cte.alias.lower(), None)
    for select in list(tree.find_all(exp.Select)):
        group = select.args.get("group")
        if not group or group.find(*SUBTOTALS):
            continue
        grouped = [_meaning(term, select) for term in group.expressions]
        joins = select.args.get("joins") or []
        for clause in filter(None, (select.args.get("from_"), *joins)):
            source = clause.this
            if isinstance(source, exp.Table) and (table := tables.get(source.name.lower())):
                for column in _dependents(select, grouped, source, table):
                    group.append("expressions", column)


def _meaning(term: exp.Expr, select: exp.Select) -> exp.Expr:
    if term.is_int and 0 < int(term.sql()) <= len(select.selects):
        return select.selects[int(term.sql()) - 1].unalias()
    return term


def _dependents(
    select: exp.Select, grouped: list[exp.Expr], source: exp.Table, table: Table
) -> list[exp.Column]:
    def own(node: exp.Expr) -> bool:
        qualifiers = ("", source.alias_or_name.lower())
        return isinstance(node, exp.Column) and node.table.lower() in qualifiers

    names = {term.name.lower() for term in grouped if own(term)}
    sure = {c.name for c in table.columns if c.not_null and c.name.lower() in names}
    if not any(sure.issuperset(key) for key in table.keys):
        return []
    used = {column.name.lower() for column in select.find_all(exp.Column) if own(column)}
    qualifier = source.args["alias"].this if source.alias else source.this
    return [
        exp.Column(this=exp.to_identifier(column.name, quoted=True), table=qualifier.copy())
        for column in table.columns
        if column.name.lower() not in names and (select.is_star or column.name.lower() in used)
    ]
