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
    """A reply marked `spent` is the process's last: it may be short of memory from here on.

    One marked `unfair` reached a limit in a process that earlier jobs had already filled.
    """
    used_before = _share_of_memory()
    reply = _reply(job)
    if reply.get("fault") is Fault.LIMIT and _share_of_memory() > 0.4:
        reply |= {"spent": True, "unfair": used_before > 0.2 and "memory" in str(reply)}
    return orjson.dumps(reply, default=str, option=orjson.OPT_APPEND_NEWLINE)


def _reply(job: Job) -> dict[str, Any]:
    try:
        with deadline(JOB_SECONDS):
            return _describe(job) if isinstance(job, Describe) else _decide(job)
    except Unavailable as error:
        discard_if_open(job.target)
        return _failure(Fault.NO_DATABASE, sentence(error))
    except LimitReached as error:
        return _failure(Fault.LIMIT, f"The SQL reached a limit: {sentence(error)}")
    except RecursionError:
        return _failure(Fault.LIMIT, "The SQL is nested too deeply to be judged.")
    except MemoryError:
        return _failure(Fault.LIMIT, f"The SQL reached a limit: {sentence(out_of_memory())}")
    except Exception as error:
        trace = printable(traceback.format_exc()[-10_000:], 10_000)
        return _failure(Fault.CRASH, f"The SQL could not be judged: {error!r}") | {
            "traceback": trace
        }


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


def _share_of_memory() -> float:
    """The most that this process has used of its allowance."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (memory_allowance() << (20 if sys.platform == "darwin" else 10))
