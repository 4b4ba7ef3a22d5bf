"""A case that lists the rows it expects."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from judges.core import expected
from judges.core.outcome import Fault, Outcome, faulted
from judges.core.sql.compare.difference import aligned
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.jobs import Execute
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Kind
from judges.core.sql.schema.kinds import kind_of
from judges.core.sql.verdicts.observed import mismatch, observed, unusable_key
from judges.core.sql.verdicts.types import Malformed, type_problem

FROM_TEXT: dict[Kind, Callable[[str], Any]] = {
    Kind.INTEGER: int,
    Kind.DECIMAL: Decimal,
    Kind.FLOAT: float,
    Kind.BOOLEAN: lambda text: {"true": True, "false": False}[text.lower()],
}
MOMENTS = {
    re.compile(r"\d{4}-\d\d-\d\d"): date.fromisoformat,
    re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"): datetime.fromisoformat,
    re.compile(r"\d\d:\d\d:\d\d.*"): time.fromisoformat,
}


def by_expected_rows(job: Execute, actual: Rows) -> Outcome:
    try:
        wanted = _read(expected.rows(job.expected) or [], expected.columns(job.expected) or [])
    except Malformed as error:
        return faulted(
            Fault.BROKEN_GOLD, f"The expected rows cannot be read: {error}.", flags=("broken-gold",)
        )
    if not wanted.columns:
        wanted = Rows(actual.columns, [])
    if problem := unusable_key(job, wanted):
        return problem
    left, right = _with_moments(wanted), _with_moments(actual)
    ranks = range(len(left.rows)) if job.comparison.order == "exact" else None
    match = compare(left, right, job.comparison, ranks)
    outcome = observed(job, match, left, right)
    if match is Match.SAME and any(wanted.types):
        typed = aligned(wanted, actual, job.comparison)
        problems = [type_problem(typed, at, name) for at, name in enumerate(wanted.types) if name]
        if any(problems):
            explanation = f"The values match, but {'; '.join(filter(None, problems))}."
            return mismatch(job, explanation, outcome.evidence)
    return outcome


def _read(rows: list[Any], schema: list[Any]) -> Rows:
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


def _with_moments(result: Rows) -> Rows:
    """A file can spell a date only as text, so ISO text on either side is read as what it says."""
    return result.holding([tuple(map(_moment, row)) for row in result.rows])


def _moment(value: Any) -> Any:
    if isinstance(value, str) and value[:2].isdigit():
        for pattern, read in MOMENTS.items():
            if pattern.fullmatch(value):
                with suppress(ValueError):
                    return read(value)
    return value
