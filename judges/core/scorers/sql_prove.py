"""Passes an output that is the same query as a gold on every database that fits the schema."""

from typing import Literal

from pydantic import Field

from judges.core.attempt import Attempt
from judges.core.judge import Services
from judges.core.outcome import Outcome
from judges.core.scorers.sql_base import SqlJudge
from judges.core.sql.jobs import Prove


class SqlProve(SqlJudge):
    kind: Literal["sql-prove"] = "sql-prove"
    execute: bool = Field(
        default=True,
        description="Run the queries, to see that they work. Otherwise they are only compiled.",
    )
    any_column_order: bool = Field(default=True, description="Columns may come in any order.")
    ignore_added_order: bool = Field(
        default=True, description="The output may order rows that the gold leaves unordered."
    )

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        job = Prove(
            *self._pair(attempt), self.execute, self.any_column_order, self.ignore_added_order
        )
        return await services.sandbox.decide(job)
