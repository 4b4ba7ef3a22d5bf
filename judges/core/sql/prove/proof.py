"""Compares two queries' canonical forms."""

from dataclasses import dataclass

from judges.core.sql.prove.forms import Analysis, Form, analyse
from judges.core.sql.prove.work import Abstain
from judges.core.sql.schema import Schema


@dataclass(frozen=True, slots=True)
class Proof:
    """`rules` names the rules behind a proof; `reason` is a sentence for the explanation."""

    proven: bool
    rules: tuple[str, ...]
    reason: str


def prove(
    gold: str,
    output: str,
    schema: Schema | None,
    dialect: str,
    *,
    any_column_order: bool = True,
    ignore_added_order: bool = True,
) -> Proof:
    """Whether both queries allow the same results on every database that fits the schema.

    The keywords match the defaults of row comparison: columns may come in another order, and the
    output may sort rows that the gold leaves unsorted.
    """
    analyses = []
    for role, sql in ("gold query", gold), ("output", output):
        try:
            analyses.append(analyse(sql, schema, dialect))
        except Abstain as cause:
            return _unproven(f"the {role} {cause}")
    expected, actual = analyses
    try:
        rules = _rules_relating(expected, actual, any_column_order, ignore_added_order)
    except Abstain as cause:
        return _unproven(f"one of the queries {cause}")
    if rules is None:
        return _unproven("no rule relates the two queries")
    if refusal := actual.refusal or expected.refusal:
        return _unproven(
            f"SQLite refuses the {'output' if actual.refusal else 'gold query'}: {refusal}"
        )
    if not actual.reading.risks <= expected.reading.risks:
        return _unproven("the output uses something that the gold does not, and that may not run")
    scope = "every database that fits the schema" if schema else "every database"
    return Proof(True, rules, f"The queries agree on {scope}. Rules used: {', '.join(rules)}.")


def _unproven(cause: str) -> Proof:
    return Proof(False, (), f"No proof: {cause.rstrip('.')}.")


def _rules_relating(
    expected: Analysis, actual: Analysis, any_column_order: bool, ignore_added_order: bool
) -> tuple[str, ...] | None:
    """The forms as written are tried first: that is quicker, and credits no rule needlessly."""
    if expected is actual:
        return ("same-text",)
    gold, output = expected.reading, actual.reading
    if gold.signature != output.signature:
        return None
    ordered = gold.ordered or not ignore_added_order
    for rewritten in (False,) if gold.verbatim or output.verbatim else (False, True):
        one, other = (
            side.form(rewritten=rewritten, ordered=ordered) for side in (expected, actual)
        )
        # A subquery's ORDER BY can reach the top of the form without ordering the result.
        if ordered and one.sorts and gold.ordered != output.ordered:
            continue
        if _agree(one, other, any_column_order):
            rules = {"names", *one.rules, *other.rules}
            rules.update(["operand-order"] if rewritten else [])
            rules.update(["column-order"] if one.shape != other.shape else [])
            return tuple(sorted(rules))
    return None


def _agree(one: Form, other: Form, any_column_order: bool) -> bool:
    if any_column_order:
        return one.shape.rank()[:2] == other.shape.rank()[:2]
    return one.shape == other.shape
