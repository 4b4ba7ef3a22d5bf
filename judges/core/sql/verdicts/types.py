"""Whether a result's column is of the type that a case names."""

import re

from sqlglot import exp
from sqlglot.errors import SqlglotError

from judges.core.sql.dialects import DEFAULT_DIALECT
from judges.core.sql.rows import Rows
from judges.core.sql.schema import Kind
from judges.core.sql.schema.kinds import kind_of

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
