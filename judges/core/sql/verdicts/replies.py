"""Does one job inside the sandbox process, and puts the answer in a line of JSON."""

import resource
import sys
import traceback
from dataclasses import asdict
from typing import Any

import orjson

from judges.core.outcome import Fault, Outcome
from judges.core.sql.engines.database import dialect_named
from judges.core.sql.errors import LimitReached, Unavailable
from judges.core.sql.guard import deadline, memory_allowance
from judges.core.sql.jobs import Describe, Description, Execute, Job, Measure, Pair, Prove
from judges.core.sql.limits import DEFAULT_LIMITS, JOB_SECONDS, out_of_memory
from judges.core.sql.rows import printable
from judges.core.sql.verdicts.benchmarks import by_benchmark
from judges.core.sql.verdicts.describing import describe
from judges.core.sql.verdicts.executing import by_execution
from judges.core.sql.verdicts.gold import sentence
from judges.core.sql.verdicts.proving import by_proof
from judges.core.sql.verdicts.workspace import Session, discard_if_open, session

LONGEST_EXPLANATION = 2_000


def reply_to(job: Job) -> bytes:
    """A reply marked `spent` is the process's last: it may be short of memory from here on."""
    try:
        with deadline(JOB_SECONDS):
            reply = _describe(job) if isinstance(job, Describe) else _decide(job)
            return orjson.dumps(reply, default=str, option=orjson.OPT_APPEND_NEWLINE)
    except Unavailable as error:
        discard_if_open(job.target)
        reply = _failure(Fault.NO_DATABASE, sentence(error))
    except LimitReached as error:
        reply = _failure(Fault.LIMIT, f"The SQL reached a limit: {sentence(error)}")
    except RecursionError:
        reply = _failure(Fault.LIMIT, "The SQL is nested too deeply to be judged.")
    except MemoryError:
        reply = _failure(Fault.LIMIT, f"The SQL reached a limit: {sentence(out_of_memory())}")
        reply["spent"] = True
    except Exception as error:
        reply = _failure(Fault.CRASH, f"The SQL could not be judged: {error!r}")
        reply["traceback"] = printable(traceback.format_exc()[-10_000:], 10_000)
    return orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE)


def _describe(job: Describe) -> dict[str, Any]:
    if opened := session(job.target, DEFAULT_LIMITS):
        return asdict(describe(opened.database))
    return asdict(Description(dialect_named(job.target.dialect), "", 0))


def _decide(job: Pair) -> dict[str, Any]:
    opened = session(job.target, job.limits)
    outcome = _outcome(job, opened)
    return {
        "verdict": outcome.verdict,
        "explanation": printable(outcome.explanation, LONGEST_EXPLANATION),
        "basis": outcome.basis,
        "score": outcome.score,
        "flags": outcome.flags,
        "doubted": outcome.doubted,
        "fault": outcome.fault,
        # A live database can change while its address stays the same.
        "reusable": outcome.reusable and not (opened and opened.version),
        "evidence": outcome.evidence,
        "spent": outcome.fault is Fault.LIMIT and _has_run_short(),
    }


def _outcome(job: Pair, opened: Session | None) -> Outcome:
    if isinstance(job, Prove):
        return by_proof(job, opened)
    if isinstance(job, Execute):
        return by_execution(job, opened)
    assert isinstance(job, Measure)
    return by_benchmark(job, opened)


def _failure(fault: Fault, explanation: str) -> dict[str, Any]:
    return {"failure": printable(explanation, LONGEST_EXPLANATION), "fault": fault}


def _has_run_short() -> bool:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10) > memory_allowance() // 2
