"""Does one job inside the sandbox process, and puts the answer in a line of JSON."""

import pickle
import resource
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import orjson

from judges.core.attempt import SqlTarget
from judges.core.errors import BadInput
from judges.core.outcome import Fault, Outcome, faulted
from judges.core.sql.answer import queries_in
from judges.core.sql.dialects import TRAITS
from judges.core.sql.engines.database import Database
from judges.core.sql.engines.session import Session
from judges.core.sql.engines.warehouse import usage
from judges.core.sql.errors import LimitReached, Unavailable, sentence
from judges.core.sql.jobs import (
    CheckNumbers,
    Describe,
    Description,
    Execute,
    Explain,
    Job,
    Measure,
    Pair,
    Prove,
    Release,
    ShowTables,
    TryQuery,
)
from judges.core.sql.limits import (
    JOB_SECONDS,
    deadline,
    memory_allowance,
    out_of_memory,
)
from judges.core.sql.rows import excerpt
from judges.core.sql.sandbox.open_databases import OpenDatabases
from judges.core.sql.schema import dbt
from judges.core.sql.sized_cache import SizedCache
from judges.core.stored import dump_outcome

LONGEST_EXPLANATION = 2_000
REMEMBERED_BYTES = 20 << 20

databases = OpenDatabases()
_outcomes = SizedCache[Outcome](REMEMBERED_BYTES)


def reply_to(job: Job, client: str = "") -> bytes:
    """The reply has an `outcome`, which may be a fault, or else what the job asked for.

    One marked `last` reached a limit, and leaves the process too short of memory to go on. It is
    also marked `retry` if earlier jobs had taken much of that memory.
    """
    used_before = _share_of_memory()
    usage.current.client = client
    reply = _reply(job)
    if (scanned := usage.current.scanned.take()).queries:
        reply["scanned"] = asdict(scanned)
    reply["holding"] = bool(databases.holding)
    if outcome := reply.get("outcome"):
        if scanned.queries:
            outcome = replace(outcome, evidence=outcome.evidence | {"scanned": asdict(scanned)})
        text = excerpt(_without_paths(outcome.explanation, job.target), LONGEST_EXPLANATION)
        if text != outcome.explanation:
            outcome = replace(outcome, explanation=text)
        reply["outcome"] = dump_outcome(outcome)
        if outcome.fault is Fault.LIMIT and _share_of_memory() > 0.4:
            reply |= {"last": True, "retry": used_before > 0.2}
    return orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE)


def _reply(job: Job) -> dict[str, Any]:
    try:
        with deadline(JOB_SECONDS):
            return _do(job)
    except BadInput as error:
        return _failure(Fault.BROKEN_DATABASE, str(error))
    except Unavailable as error:
        databases.discard(job.target)
        return _failure(error.fault, sentence(error))
    except LimitReached as error:
        return _failure(Fault.LIMIT, f"The SQL reached a limit: {sentence(error)}")
    except RecursionError:
        return _failure(Fault.LIMIT, "The SQL is nested too deeply to be judged.")
    except MemoryError:
        return _failure(Fault.LIMIT, f"The SQL reached a limit: {sentence(out_of_memory())}")
    except Exception as error:
        trace = excerpt(traceback.format_exc()[-10_000:], 10_000)
        crash = _failure(Fault.CRASH, f"The SQL could not be judged: {error!r}")
        return crash | {"traceback": trace}


def _do(job: Job) -> dict[str, Any]:
    """Judging code is imported on first need: a process that only opens databases needs none."""
    if isinstance(job, Explain):
        from judges.core.sql.causes.explaining import by_repair

        return {"outcome": _on(databases.session(job.target, job.limits), job, by_repair)}
    if isinstance(job, CheckNumbers):
        from judges.core.sql.verdicts.numbers import by_numbers

        is_recorded = job.output_rows is not None
        return {"outcome": by_numbers(job, None) if is_recorded else _decide_by(by_numbers, job)}
    if isinstance(job, Pair):
        from judges.core.sql.verdicts.reading import with_query_found

        return {"outcome": with_query_found(job, _decide)}
    if isinstance(job, Release) or not (session := databases.session(job.target)):
        databases.release()
        return {}
    if isinstance(job, Describe):
        return asdict(_describe(session.database, job.texts))
    if isinstance(job, ShowTables):
        from judges.core.sql.samples import tables_shown

        queries = tuple(map(session.database.plain_sql, job.queries))
        return {"shown": tables_shown(replace(job, queries=queries), session.database)}
    session.database.check_readable()
    lasting = not (session.database.holds_source or session.database.capabilities.rows_can_change)
    databases.discard(job.target)
    return {"lasting": lasting}


def _decide(job: Pair) -> Outcome:
    from judges.core.sql.verdicts import benchmarks, executing, proving

    deciders: dict[type, Callable[..., Outcome]] = {
        Prove: proving.by_proof,
        Execute: executing.by_execution,
        TryQuery: executing.by_trying,
        Measure: benchmarks.by_benchmark,
    }
    return _decide_by(deciders[type(job)], job)


def _decide_by(decider: Callable[..., Outcome], job: Pair) -> Outcome:
    session = databases.session(job.target, job.limits)
    if isinstance(job, Prove) and session and session.database.engine.is_warehouse:
        job = replace(job, execute=False)
    outcome = _on(session, job, decider)
    unchanged = session is None or session.unchanged
    return outcome if unchanged else replace(outcome, reusable=False)


def _on(session: Session | None, job: Pair, do: Callable[..., Outcome]) -> Outcome:
    """Questions that share a gold, and runs of similar models, often send the very same job."""
    if session is None:
        return do(job, session)
    key = session.database, session.version, blake2b(pickle.dumps(job)).digest()
    if (outcome := _outcomes.get(key)) is None:
        outcome = _in_plain_sql(session, job, do)
        if session.remember and outcome.reusable and not outcome.fault:
            # As objects, its values take about five times the room of their text.
            _outcomes.put(key, outcome, 1_000 + 5 * len(dump_outcome(outcome)))
    return outcome


def _in_plain_sql(session: Session, job: Pair, do: Callable[..., Outcome]) -> Outcome:
    if TRAITS[session.dialect].declares_before_query:
        from judges.core.sql.verdicts.scripts import without_declarations

        job = without_declarations(job, session.database)
    if not job.target.schema.endswith(dbt.SUFFIX):
        return do(job, session)
    from judges.core.sql.verdicts.dbt import in_project

    return in_project(job, session, do)


def _describe(database: Database, texts: tuple[str, ...] | None) -> Description:
    from judges.core.sql.schema.selection import for_grader

    statements = _statements(database)
    if texts is not None:
        queries = (database.plain_sql(sql) for text in texts for sql in queries_in(text))
        statements = for_grader(database.declared, statements, queries, database.dialect)
    text = "\n\n".join((*statements, *database.notes))
    return Description(database.dialect, text, len(database.declared))


@lru_cache(maxsize=64)
def _statements(database: Database) -> list[str]:
    """Shows every declared key, even one that the rows break: it tells how the tables join."""
    from judges.core.sql.schema.ddl import described

    texts = (described(table, database.dialect) for table in database.declared)
    return [excerpt(text, len(text)) for text in texts]


def _without_paths(text: str, target: SqlTarget) -> str:
    """Engines name a file by its whole path, which not everyone who reads a result may see."""
    for location in (target.database, target.schema):
        if folder := location.rpartition("/")[0]:
            text = text.replace(f"{folder}/", "")
    return text


def _failure(fault: Fault, explanation: str) -> dict[str, Any]:
    return {"outcome": faulted(fault, explanation)}


def _share_of_memory() -> float:
    """The most that this process has used of its allowance."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (memory_allowance() << (20 if sys.platform == "darwin" else 10))
