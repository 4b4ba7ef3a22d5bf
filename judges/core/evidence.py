"""The shapes of `Outcome.evidence` that pages, exports and graders read.

Besides these, a proof lists the names of its rules under `rules`.
"""

from typing import Any, NotRequired, TypedDict


class Grid(TypedDict):
    """The first rows of a result as JSON values; `count` is the number of rows in all."""

    columns: list[str]
    rows: list[list[Any]]
    count: int


class RowEvidence(TypedDict):
    """Under `rows`. `changed` has the columns key, column, expected and actual."""

    expected: NotRequired[Grid]
    actual: Grid
    missing: NotRequired[Grid]
    extra: NotRequired[Grid]
    changed: NotRequired[Grid]


class CounterexampleEvidence(TypedDict):
    """Under `counterexample`. `sql` builds the database."""

    tables: dict[str, Grid]
    expected: Grid
    actual: Grid
    sql: str
