"""Cases that have no gold query: they list the rows that they expect, or conditions on them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from judges.core import expected
from judges.core.outcome import Basis, Fault, Outcome, decide, faulted
from judges.core.sql.compare.alignments import alignments
from judges.core.sql.compare.difference import likely_pairing
from judges.core.sql.compare.lenient import Contrast, explain
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.untyped import with_moments
from judges.core.sql.compare.values import canonical_rows
from judges.core.sql.dialects import DEFAULT_DIALECT
from judges.core.sql.engines.session import Session
from judges.core.sql.jobs import Execute
from judges.core.sql.rows import Origin, Row, Rows
from judges.core.sql.schema import Kind, kind_of
from judges.core.sql.ties.noise import described, with_noise
from judges.core.sql.verdicts.observed import mismatch, observed, unusable_key
from judges.core.text import counted

FROM_TEXT: dict[Kind, Callable[[str], Any]] = {
    Kind.INTEGER: int,
    Kind.DECIMAL: Decimal,
    Kind.FLOAT: float,
    Kind.BOOLEAN: lambda text: {"true": True, "false": False}[text.lower()],
}
Condition = dict[str, Any]
# SQLite has no column types in a result, and keeps several kinds of value in each of its own.
STORED_AS: dict[type, set[Kind]] = {
    int: {Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN},
    float: {Kind.FLOAT, Kind.DECIMAL},
    str: {Kind.TEXT, Kind.DATE, Kind.TIME, Kind.TIMESTAMP},
    bytes: {Kind.OTHER},
}
STORAGE_NAMES = {int: "INTEGER", float: "REAL", str: "TEXT", bytes: "BLOB"}


class Malformed(Exception):
    """The case's expected rows or expectations make no sense. The message says why."""

    def outcome(self, what: str) -> Outcome:
        explanation = f"The {what} cannot be read: {self}."
        return faulted(Fault.BROKEN_GOLD, explanation, flags=("broken-gold",))


def by_expected_rows(job: Execute, actual: Rows, session: Session) -> Outcome:
    try:
        wanted = read_rows(expected.rows(job.expected) or [], expected.columns(job.expected) or [])
    except Malformed as error:
        return error.outcome("expected rows")
    if not wanted.columns:
        wanted = Rows(actual.columns, [])
    if problem := unusable_key(job, wanted):
        return problem
    left, right = with_moments(wanted), with_moments(actual)
    ranks = range(len(left.rows)) if job.comparison.order == "exact" else None
    left = replace(left, origins=(Origin(labelled=True),) * len(left.columns))
    right = described(session, job.query, right)
    found = Contrast(compare(left, right, job.comparison, ranks))
    if found.match is not Match.SAME:
        found = explain(left, with_noise(session, job.query, right, left), job.comparison, ranks)
    outcome = observed(job, found, left, right)
    agree = found.match is Match.SAME or found.match.lenient
    if agree and any(wanted.types) and len(left.columns) == len(right.columns):
        typed = actual.project(_pairing(left, right, job.comparison))
        problems = [type_problem(typed, at, name) for at, name in enumerate(wanted.types) if name]
        if any(problems):
            explanation = f"The values match, but {'; '.join(filter(None, problems))}."
            return mismatch(job, explanation, outcome.evidence)
    return outcome


def _pairing(wanted: Rows, actual: Rows, settings: Comparison) -> Sequence[int]:
    """For each expected column, the one that has its values, in results that agree."""
    best = next(alignments(wanted, actual, settings), None) if wanted.rows else None
    if best and len(best.pairs) == len(wanted.columns):
        return [pair.theirs for pair in best.pairs]
    return likely_pairing(wanted, actual, settings)


def read_rows(rows: list[Any], schema: list[Any]) -> Rows:
    described = [item if isinstance(item, dict) else {"name": item} for item in schema]
    if not all(isinstance(item.get("name"), str) for item in described):
        raise Malformed("each column of the schema needs a name")
    names = [item["name"] for item in described]
    types = tuple(str(item.get("type") or "") for item in described)
    rows = [row if isinstance(row, dict | list) else [row] for row in rows]
    if rows and not names:
        first = rows[0]
        names = (
            [*first] if isinstance(first, dict) else [f"column {n + 1}" for n in range(len(first))]
        )
        if not names:
            raise Malformed("row 1 has no values")
    readers = [FROM_TEXT.get(kind_of(name)) for name in types] or [None] * len(names)
    return Rows(
        tuple(names), [_row(row, n, names, readers) for n, row in enumerate(rows, 1)], types
    )


def _row(
    row: Any, number: int, names: list[str], readers: list[Callable[[str], Any] | None]
) -> Row:
    if len(row) != len(names) or (isinstance(row, dict) and row.keys() != set(names)):
        raise Malformed(f"row {number} does not have just the columns {', '.join(names)}")
    values = [row[name] for name in names] if isinstance(row, dict) else row
    try:
        return tuple(
            read(value) if read and isinstance(value, str) else value
            for value, read in zip(values, readers, strict=True)
        )
    except (ValueError, ArithmeticError, KeyError) as error:
        raise Malformed(f"row {number} has a value that is not of its column's type") from error


class Absent(Exception):
    """The result lacks a column that a condition names."""


def by_expectations(conditions: list[Any], result: Rows) -> Outcome:
    try:
        if not conditions:
            raise Malformed("the list is empty")
        problems = [problem for item in conditions if (problem := _problem(item, result))]
    except Malformed as error:
        return error.outcome("expectations")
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
    rows = [row for row in canonical_rows(chosen) if None not in row]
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


def type_problem(result: Rows, at: int, wanted: str) -> str:
    """Empty if the column's type is of the same family as the one wanted."""
    kind = kind_of(wanted)
    if result.types:
        found = result.types[at]
        fits = kind_of(found) is kind and (kind is not Kind.OTHER or _same_name(found, wanted))
    else:
        stored = {type(row[at]) for row in result.rows if row[at] is not None}
        found = " and ".join(sorted(STORAGE_NAMES[storage] for storage in stored))
        fits = all(kind in STORED_AS[storage] for storage in stored)
    return "" if fits else f"column {result.columns[at]!r} is {found}, not {wanted}"


def _same_name(found: str, wanted: str) -> bool:
    try:
        return exp.DataType.build(found, DEFAULT_DIALECT) == exp.DataType.build(
            wanted, DEFAULT_DIALECT
        )
    except (SqlglotError, ValueError):
        return re.sub(r"\s", "", found).lower() == re.sub(r"\s", "", wanted).lower()
