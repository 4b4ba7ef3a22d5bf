"""The judges of SQL. Each hands a job to the sandbox."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from judges.core.attempt import Attempt, SqlTarget
from judges.core.judge import Judge, Services
from judges.core.outcome import Basis, Fault, Outcome, decide
from judges.core.policy import settled
from judges.core.sql.causes import unrepaired, with_causes, with_proven_causes
from judges.core.sql.compare.settings import (
    TOLERANCE,
    Columns,
    Comparison,
    Duplicates,
    Nulls,
    Order,
)
from judges.core.sql.jobs import Benchmark, CheckNumbers, Execute, Measure, Prove
from judges.core.sql.limits import DEFAULT_LIMITS, Limits
from judges.core.sql.numbers import UNCHECKED
from judges.core.sql.numbers.stated import has_numbers, prose_of

NOWHERE = SqlTarget()
NO_NUMBERS = decide(True, Basis.OBSERVED, "The output has no number outside its query.")


class SqlJudge(Judge):
    timeout: float = Field(
        default=DEFAULT_LIMITS.seconds, gt=0, le=600, description="Seconds that one query may run."
    )
    max_rows: int = Field(
        default=DEFAULT_LIMITS.rows,
        ge=1,
        le=100_000_000,
        description="The longest result that is compared. A longer one never passes.",
    )

    def _pair(self, attempt: Attempt) -> tuple[SqlTarget, object, str, Limits]:
        limits = Limits(self.timeout, self.max_rows)
        return attempt.target or NOWHERE, attempt.expected, attempt.query, limits

    async def _explained(
        self, job: Execute | Measure, outcome: Outcome, services: Services
    ) -> Outcome:
        return outcome if self.negate else await with_causes(job, outcome, services.sandbox)


class SqlProve(SqlJudge):
    """Passes an output that is the same query as a gold on every database that fits the schema."""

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
        return await services.sandbox.decide(self._job(attempt))

    async def explain(self, attempt: Attempt, services: Services, failure: Outcome) -> Outcome:
        return await with_proven_causes(self._job(attempt), failure, services.sandbox)

    def _job(self, attempt: Attempt) -> Prove:
        return Prove(
            *self._pair(attempt),
            self.execute,
            self.any_column_order,
            self.ignore_added_order,
            output_rows=attempt.answer.output_rows,
        )


class SqlExecute(SqlJudge):
    """Runs the output and compares its rows with a gold query's, or with what the case expects."""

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

    async def judge(self, attempt: Attempt, services: Services) -> Outcome:
        outcome = await super().judge(attempt, services)
        if self.strict or self.negate:
            return outcome
        return settled(outcome, services.policy, [outcome.step])

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        job = self.job(attempt)
        return await self._explained(job, await services.sandbox.decide(job), services)

    def job(self, attempt: Attempt) -> Execute:
        comparison = Comparison(
            order=self.order,
            duplicates=self.duplicates,
            columns=self.columns,
            nulls=self.nulls,
            tolerance=self.tolerance,
            absolute_tolerance=self.absolute_tolerance,
            key=tuple(self.key),
        )
        return Execute(
            *self._pair(attempt),
            comparison,
            self.challenge,
            self.strict,
            self.doubt_mismatch,
            output_rows=attempt.answer.output_rows,
        )


class SqlNumbers(SqlJudge):
    """The numbers in the output's prose are those that its own query returns."""

    kind: Literal["sql-numbers"] = "sql-numbers"

    @staticmethod
    def applies_to(attempt: Attempt) -> bool:
        return has_numbers(prose_of(attempt.answer))

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        if not self.applies_to(attempt):
            return NO_NUMBERS
        target, _, output, limits = self._pair(attempt)
        said = prose_of(attempt.answer), f"{attempt.input}\n{attempt.context}"
        job = CheckNumbers(
            target, None, output, limits, *said, output_rows=attempt.answer.output_rows
        )
        outcome = await services.sandbox.decide(job)
        return replace(outcome, flags=(UNCHECKED,)) if outcome.fault else outcome


class SqlBenchmark(SqlJudge):
    """A public benchmark's own execution accuracy."""

    kind: Literal["sql-benchmark"] = "sql-benchmark"
    benchmark: Benchmark = Field(description="Whose evaluator to reproduce.")

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        job = Measure(*self._pair(attempt), self.benchmark, output_rows=attempt.answer.output_rows)
        outcome = await services.sandbox.decide(job)
        if outcome.fault not in (Fault.LIMIT, Fault.CRASH):
            return await self._explained(job, outcome, services)
        # The benchmarks fail an output that gives no result. It is to blame if the gold runs alone.
        alone = await services.sandbox.decide(replace(job, output="SELECT 1"))
        if not alone.decided:
            return alone
        causes = () if self.negate else (unrepaired(outcome.explanation),)
        failed = decide(False, Basis.OBSERVED, outcome.explanation, reusable=False)
        return replace(failed, flags=alone.flags, causes=causes)
