"""Does one job inside the sandbox process, and puts the answer in a line of JSON."""

import resource
import sys
import traceback
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import orjson

from judges.core.attempt import Target
from judges.core.errors import BadInput
from judges.core.outcome import Fault, Outcome
from judges.core.sql.engines.database import Database
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import LimitReached, Unavailable, sentence
from judges.core.sql.jobs import (
    Describe,
    Description,
    Execute,
    Job,
    Measure,
    Open,
    Pair,
    Prove,
    TryQuery,
)
from judges.core.sql.limits import (
    DEFAULT_LIMITS,
    JOB_SECONDS,
    deadline,
    memory_allowance,
    out_of_memory,
)
from judges.core.sql.rows import printable
from judges.core.sql.verdicts.workspace import discard_if_open, forget, holding, session

LONGEST_EXPLANATION = 2_000
LONGEST_SCHEMA = 100_000


def reply_to(job: Job) -> bytes:
    """A reply marked `spent` is the process's last: it may be short of memory from here on.

    One marked `unfair` reached a limit in a process that earlier jobs had already filled.
    """
    used_before = _share_of_memory()
    reply = _reply(job) | {"holding": bool(holding())}
    if reply.get("fault") is Fault.LIMIT and _share_of_memory() > 0.4:
        reply |= {"spent": True, "unfair": used_before > 0.2 and "memory" in str(reply)}
    return orjson.dumps(reply, default=str, option=orjson.OPT_APPEND_NEWLINE)


def release() -> None:
    for database in holding():
        database.close()


def _reply(job: Job) -> dict[str, Any]:
    try:
        with deadline(JOB_SECONDS):
            return _do(job)
    except BadInput as error:
        return _failure(Fault.BROKEN_DATABASE, str(error))
    except Unavailable as error:
        discard_if_open(job.target)
        return _failure(error.fault, _without_paths(sentence(error), job.target))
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


def _do(job: Job) -> dict[str, Any]:
    if isinstance(job, Pair):
        return _decide(job)
    if isinstance(job, Describe) and (opened := session(job.target, DEFAULT_LIMITS)):
        return asdict(_describe(opened.database))
    if isinstance(job, Open) and (opened := session(job.target, DEFAULT_LIMITS)):
        database = opened.database
        database.check_readable()
        reply = {"lasting": not database.holds_source}
        forget(job.target)
        return reply
    release()
    return {}


@lru_cache(maxsize=64)
def _describe(database: Database) -> Description:
    """Shows every declared key, even one that the rows break: it tells how the tables join."""
    from judges.core.sql.schema.ddl import described

    statements = [described(table, database.dialect) for table in database.declared]
    text = printable("\n\n".join(statements), LONGEST_SCHEMA)
    return Description(database.dialect, text, len(statements))


def _decide(job: Pair) -> dict[str, Any]:
    opened = session(job.target, job.limits)
    outcome = _outcome(job, opened)
    return {
        "verdict": outcome.verdict,
        "explanation": printable(
            _without_paths(outcome.explanation, job.target), LONGEST_EXPLANATION
        ),
        "basis": outcome.basis,
        "score": outcome.score,
        "flags": outcome.flags,
        "doubted": outcome.doubted,
        "fault": outcome.fault,
        "reusable": outcome.reusable and (not opened or opened.steady),
        "evidence": outcome.evidence,
    }


def _outcome(job: Pair, opened: Session | None) -> Outcome:
    from judges.core.sql.verdicts.benchmarks import by_benchmark
    from judges.core.sql.verdicts.executing import by_execution, by_trying
    from judges.core.sql.verdicts.proving import by_proof

    if isinstance(job, Prove):
        return by_proof(job, opened)
    if isinstance(job, Execute):
        return by_execution(job, opened)
    if isinstance(job, TryQuery):
        return by_trying(job, opened)
    assert isinstance(job, Measure)
    return by_benchmark(job, opened)


def _without_paths(text: str, target: Target) -> str:
    """Engines name a file by its whole path, which not everyone who reads a result may see."""
    for location in (target.database, target.schema):
        if folder := location.rpartition("/")[0]:
            text = text.replace(f"{folder}/", "")
    return text


def _failure(fault: Fault, explanation: str) -> dict[str, Any]:
    return {"failure": printable(explanation, LONGEST_EXPLANATION), "fault": fault}


def _share_of_memory() -> float:
    """The most that this process has used of its allowance."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (memory_allowance() << (20 if sys.platform == "darwin" else 10))
