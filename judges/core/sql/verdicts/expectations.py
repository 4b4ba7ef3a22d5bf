"""A case that states conditions on the result, not the result itself."""

from collections.abc import Callable
from typing import Any

from judges.core.outcome import Basis, Fault, Outcome, decide, faulted
from judges.core.sql.compare.values import vectors
from judges.core.sql.rows import Rows, counted
from judges.core.sql.verdicts.types import Malformed, type_problem

Condition = dict[str, Any]


class Absent(Exception):
    """The result lacks a column that a condition names."""


def by_expectations(conditions: list[Any], result: Rows) -> Outcome:
    try:
        if not conditions:
            raise Malformed("the list is empty")
        problems = [problem for item in conditions if (problem := _problem(item, result))]
    except Malformed as error:
        explanation = f"The expectations cannot be read: {error}."
        return faulted(Fault.BROKEN_GOLD, explanation, flags=("broken-gold",))
    total = counted(len(conditions), "expectation")
    if problems:
        explanation = f"The result misses {len(problems)} of {total}: {'; '.join(problems)}."
        return decide(False, Basis.OBSERVED, explanation)
    return decide(True, Basis.OBSERVED, f"The result meets {len(conditions)} of {total}.")


def _problem(condition: Any, result: Rows) -> str:
    kind = condition.get("kind") if isinstance(condition, dict) else None
    if not isinstance(kind, str) or kind not in CHECKS:
        raise Malformed(f"each needs a kind, one of {', '.join(CHECKS)}")
    try:
        return CHECKS[kind](condition, result)
    except Absent as error:
        return f"there is no column {error}"


def _row_count(condition: Condition, result: Rows) -> str:
    bounds = {k: condition[k] for k in ("exact", "min", "max") if condition.get(k) is not None}
    if not bounds or not all(type(bound) is int for bound in bounds.values()):
        raise Malformed("row_count needs a whole number as exact, min or max")
    count = len(result.rows)
    for name, words, met in (
        ("exact", "not", count == bounds.get("exact", count)),
        ("min", "fewer than", count >= bounds.get("min", count)),
        ("max", "more than", count <= bounds.get("max", count)),
    ):
        if not met:
            return f"it has {counted(count, 'row')}, {words} {bounds[name]:,}"
    return ""


def _column_presence(condition: Condition, result: Rows) -> str:
    _places(condition, result)
    return ""


def _column_type(condition: Condition, result: Rows) -> str:
    wanted = condition.get("expected_type", condition.get("type"))
    if not isinstance(wanted, str) or not wanted:
        raise Malformed("column_type needs a type")
    problems = (type_problem(result, at, wanted) for at in _places(condition, result))
    return "; ".join(filter(None, problems))


def _not_null(condition: Condition, result: Rows) -> str:
    for at in _places(condition, result):
        if nulls := sum(row[at] is None for row in result.rows):
            return f"column {result.columns[at]!r} is NULL in {counted(nulls, 'row')}"
    return ""


def _unique(condition: Condition, result: Rows) -> str:
    """As in a UNIQUE constraint, rows with a NULL repeat nothing."""
    chosen = result.project(_places(condition, result))
    rows = [row for row in zip(*vectors(chosen), strict=True) if None not in row]
    repeats = len(rows) - len(set(rows))
    names = ", ".join(map(repr, chosen.columns))
    return f"{names} repeats in {counted(repeats, 'row')}" if repeats else ""


def _places(condition: Condition, result: Rows) -> list[int]:
    names = condition.get("columns", condition.get("column"))
    names = [names] if isinstance(names, str) else names
    if not names or not isinstance(names, list) or not all(isinstance(n, str) for n in names):
        raise Malformed(f"{condition['kind']} needs a column or a list of columns")
    places = list(map(result.position, names))
    if absent := [name for name, at in zip(names, places, strict=True) if at is None]:
        raise Absent(" or ".join(map(repr, absent)))
    return [at for at in places if at is not None]


CHECKS: dict[str, Callable[[Condition, Rows], str]] = {
    "row_count": _row_count,
    "column_presence": _column_presence,
    "column_type": _column_type,
    "not_null": _not_null,
    "unique": _unique,
}
