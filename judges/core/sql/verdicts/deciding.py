"""Which function decides which kind of job."""

from judges.core.outcome import Outcome
from judges.core.sql.engines.session import Session
from judges.core.sql.jobs import Execute, Measure, Pair, Prove, TryQuery
from judges.core.sql.verdicts.benchmarks import by_benchmark
from judges.core.sql.verdicts.executing import by_execution, by_trying
from judges.core.sql.verdicts.proving import by_proof


def outcome_of(job: Pair, session: Session | None) -> Outcome:
    if isinstance(job, Prove):
        return by_proof(job, session)
    if isinstance(job, Execute):
        return by_execution(job, session)
    if isinstance(job, TryQuery):
        return by_trying(job, session)
    assert isinstance(job, Measure)
    return by_benchmark(job, session)
