"""Runs the output and compares its rows with a gold query's, or with what the case expects."""

from typing import Literal

from pydantic import Field

from judges.core.attempt import Attempt
from judges.core.judge import Services
from judges.core.outcome import Outcome
from judges.core.scorers.sql_base import SqlJudge
from judges.core.sql.compare.settings import (
    TOLERANCE,
    Columns,
    Comparison,
    Duplicates,
    Nulls,
    Order,
)
from judges.core.sql.jobs import Execute


class SqlExecute(SqlJudge):
    kind: Literal["sql-execute"] = "sql-execute"
    order: Order = Field(
        default="auto",
        description="auto: order counts when the gold orders, and tied rows may come in any order. "
        "exact: row by row. ignore: never.",
    )
    duplicates: Duplicates = Field(
        default="count", description="count: compare bags of rows. ignore: compare sets."
    )
    columns: Columns = Field(
        default="content",
        description="Pair columns by their content, their name or their position.",
    )
    nulls: Nulls = Field(default="equal", description="Whether NULL matches NULL.")
    tolerance: float = Field(
        default=TOLERANCE, ge=0, lt=1, description="The relative difference allowed between floats."
    )
    absolute_tolerance: float = Field(
        default=0.0,
        ge=0,
        allow_inf_nan=False,
        description="A difference between floats that is allowed whatever their size.",
    )
    key: list[str] = Field(
        default=[],
        description="Columns that identify a row, so that differences are shown value by value.",
    )
    challenge: bool = Field(
        default=False, description="When rows match, look for a database on which they would not."
    )
    strict: bool = Field(
        default=False, description="Fail any difference, on the real rows or on generated ones."
    )
    doubt_mismatch: bool = Field(
        default=False, description="Let a later step of a cascade overturn a mismatch."
    )

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        comparison = Comparison(
            order=self.order,
            duplicates=self.duplicates,
            columns=self.columns,
            nulls=self.nulls,
            tolerance=self.tolerance,
            absolute_tolerance=self.absolute_tolerance,
            key=tuple(self.key),
        )
        job = Execute(
            *self._pair(attempt), comparison, self.challenge, self.strict, self.doubt_mismatch
        )
        return await services.sandbox.decide(job)
