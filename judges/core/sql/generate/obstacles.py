"""Pairs for which a difference on made-up rows would mean nothing."""

from collections import Counter

from sqlglot import exp

from judges.core.sql.generate.profile import QueryProfile
from judges.core.sql.schema import Schema
from judges.core.sql.syntax.parse import uses_chance, uses_clock

_ROW_ADDRESSES = {"rowid", "_rowid_", "oid", "ctid"}


def obstacle(queries: list[QueryProfile], schema: Schema) -> str:
    """Why no search is made, as a clause. Empty if there is no obstacle."""
    lineages = [profile.lineage for profile in queries]
    if any(uses_chance(tree) for lineage in lineages for tree in lineage.trees):
        return "a query gives random results"
    if any(uses_clock(view) for lineage in lineages for view in lineage.trees[1:]):
        return "a view reads the clock"
    if len({uses_clock(lineage.trees[0]) for lineage in lineages}) > 1:
        return "only one of the queries reads the clock"
    if unknown := [name for lineage in lineages for name in lineage.unknown_tables]:
        return f"the schema has no table named {unknown[0]}"
    if any(_ROW_ADDRESSES & profile.unbound for profile in queries):
        return "a query depends on where rows are stored"
    names = [table.name for table in schema.tables]
    for lineage in lineages:
        for mention in lineage.mentions:
            if names.count(mention.table.name) > 1:
                return f"several tables are named {mention.table.name}"
    caseless = lineages[0].traits.usually_ignores_case
    if caseless and (_differ_in_case(queries) or _one_folds_case(queries)):
        return "the outcome hangs on whether the collation heeds case"
    return ""


def _one_folds_case(queries: list[QueryProfile]) -> bool:
    gold, output = (
        Counter(
            type(node)
            for node in profile.lineage.nodes
            if isinstance(node, exp.Lower | exp.Upper)
            and node.find_ancestor(exp.Predicate, exp.Order, exp.Group)
        )
        for profile in queries
    )
    return gold != output


def _differ_in_case(queries: list[QueryProfile]) -> bool:
    nodes = [node for profile in queries for node in profile.lineage.nodes]
    texts = {n.name.strip("%") for n in nodes if isinstance(n, exp.Literal) and n.is_string}
    return len({text.casefold() for text in texts}) < len(texts)
