"""A public benchmark's own execution accuracy."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from judges.core.attempt import Attempt
from judges.core.judge import Services
from judges.core.outcome import Basis, Fault, Outcome, decide
from judges.core.scorers.sql_base import SqlJudge
from judges.core.sql.jobs import Benchmark, Measure


class SqlBenchmark(SqlJudge):
    kind: Literal["sql-benchmark"] = "sql-benchmark"
    benchmark: Benchmark = Field(description="Whose evaluator to reproduce.")

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        job = Measure(*self._pair(attempt), self.benchmark)
        outcome = await services.sandbox.decide(job)
        if outcome.fault not in (Fault.LIMIT, Fault.CRASH):
            return outcome
        # The benchmarks fail an output that gives no result. It is to blame if the gold runs alone.
        alone = await services.sandbox.decide(replace(job, output=""))
        if not alone.decided:
            return alone
        return decide(False, Basis.OBSERVED, outcome.explanation, flags=alone.flags, reusable=False)
