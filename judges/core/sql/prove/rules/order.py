"""Every rule, in the order in which it is tried."""

from judges.core.sql.prove.rules import (
    compounds,
    duplicates,
    filters,
    grouping,
    joins,
    logic,
    merging,
    ordering,
    ranges,
    regrouping,
    scalars,
    subqueries,
)
from judges.core.sql.prove.rules.rule import BlockRule, CompoundRule, TermRule
from judges.core.sql.prove.terms import STRICT

_OPERATORS: dict[TermRule, set[str] | frozenset[str]] = {
    scalars.constants: STRICT,
    logic.de_morgan: {"not"},
    logic.connectives: {"and", "or"},
    logic.excluded_middle: {"and", "or"},
    logic.absorption: {"and", "or"},
    logic.common_factor: {"or"},
    logic.truth_test: {"null", "holds", "eq"},
    ranges.ranges: {"eq", "lt", "not", "range", "and", "or"},
    ranges.whole_numbers: {"eq", "range"},
    scalars.not_null_column: {"isnull", "same", "sort"},
    scalars.self_comparison: {"eq", "same"},
    scalars.case_branches: {"case"},
    scalars.case_as_condition: {"case", "eq", "range", "isnull", "truth"},
    scalars.coalesce: {"coalesce"},
    scalars.idle_cast: {"cast"},
    scalars.real_arithmetic: {"add", "sub", "mul", "div"},
    scalars.pattern_case: {"like"},
    scalars.count_rows: {"aggregate"},
    subqueries.in_as_exists: {"some", "not"},
    subqueries.exists_only_counts: {"exists"},
    subqueries.constant_subquery: {"scalar"},
}
TERM_RULES = {
    op: [rule for rule, ops in _OPERATORS.items() if op in ops]
    for op in set().union(*_OPERATORS.values())
}

BLOCK_RULES: tuple[BlockRule, ...] = (
    filters.no_rows,
    merging.derived_table,
    joins.filtered_outer_join,
    subqueries.exists_as_join,
    merging.outer_select,
    duplicates.needless_distinct,
    duplicates.semi_join_as_join,
    grouping.having_as_where,
    grouping.shared_filter,
    filters.equal_columns,
    filters.implied_not_null,
    joins.anti_join,
    joins.idle_left_join,
    grouping.determined_column,
    grouping.determined_key,
    joins.self_join,
    joins.foreign_key,
    joins.redundant_join,
    grouping.unique_groups,
    grouping.distinct_values,
    merging.unused_column,
    merging.filter_after_grouping,
    regrouping.aggregate_of_distinct,
    regrouping.partial_aggregate,
    subqueries.distinct_join,
    subqueries.single_match,
    regrouping.join_before_grouping,
    ordering.idle_sort_key,
    ordering.idle_limit,
    compounds.whole_set_operation,
    compounds.distribute_over_union,
    subqueries.scalar_as_join,
)

COMPOUND_RULES: tuple[CompoundRule, ...] = (
    compounds.set_operation_order,
    compounds.empty_arm,
    compounds.union_as_or,
    compounds.set_operation_as_exists,
)
