"""Whether a database can be opened, so that one which cannot is refused before it is stored.

Files are opened by a sandbox process, never by the one that asks.
"""

import asyncio
import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import astuple, replace
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

from django.core.cache import cache
from django.core.files.storage import default_storage
from django.db import connection, transaction

from judges import __version__
from judges.core.attempt import SqlTarget
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.outcome import Outcome, Verdict
from judges.core.sql.engines import postgres
from judges.core.sql.engines.sources import lacking_for, server_at
from judges.core.sql.jobs import TryQuery
from judges.core.sql.limits import Limits
from judges.core.sql.sandbox.pool import one_use_sandbox
from runs.suites import bulk
from runs.suites.databases import addresses, files
from runs.suites.databases.layout import Layout, list_files
from runs.suites.models import Database, SuiteVersion
from runs.suites.readers.input_file import notes_given_once
from runs.suites.targets import SqlTargets

# A database that is still loading by then is left to its run, as somebody is waiting.
OPENING_SECONDS = 15.0
PROBE_SECONDS = 2
SCRIPT_DIALECTS = (
    "", "sqlite", "postgres", "mysql", "snowflake", "bigquery", "databricks", "tsql", "oracle",
)  # fmt: skip


P = ParamSpec("P")
T = TypeVar("T")

# What `atomic_after_opening` has opened, by where it is, and why each was refused, if it was.
_tried: ContextVar[dict[str, BadInput | None] | None] = ContextVar("tried", default=None)


class _NotTried(BaseException):
    """Undoes a transaction that needs databases opened. No handler of errors may catch it."""


def atomic_after_opening(work: Callable[P, T]) -> Callable[P, T]:
    """Like `transaction.atomic`, for work that calls `check_databases` and can be repeated.

    A transaction holds SQLite's only write lock, and opening can take many seconds. Which databases
    are needed is known only once the cases are stored, so at that point the work is undone, they
    are opened with no lock held, and the work is done again.
    """
    atomic = transaction.atomic(work)

    @wraps(work)
    def repeating(*args: P.args, **kwargs: P.kwargs) -> T:
        if connection.vendor != "sqlite" or connection.in_atomic_block:
            return atomic(*args, **kwargs)
        tried: dict[str, BadInput | None] = {}
        with notes_given_once():
            while True:
                token = _tried.set(tried)
                try:
                    return atomic(*args, **kwargs)
                except _NotTried as wanted:
                    places, targets = wanted.args
                finally:
                    _tried.reset(token)
                try:
                    _open(targets)
                    tried[places] = None
                except BadInput as refusal:
                    tried[places] = refusal

    return repeating


def check_databases(version: SuiteVersion, cases: Sequence[int] | None = None) -> list[str]:
    """Raises `BadInput` unless the database and schema of these cases, or of all, can be opened.

    With no cases, as in an open run, only what would serve every case is tried. Returns the
    database names that the cases give.
    """
    if not (version.database_id or version.schema_id):
        return []
    chosen = version.cases.all()
    if cases is not None and len(cases) != version.size:
        chosen = chosen.filter(pk__in=bulk.among(cases))
    names = sorted(chosen.order_by().values_list("database", flat=True).distinct())
    targets = SqlTargets(version, files.file_stamp)
    found = [target for name in names or [""] if (target := targets.of(name))]
    missing = [target.missing for target in found if target.missing]
    if missing and names:
        others = f" {len(missing) - 1:,} more cannot be found either." if missing[1:] else ""
        raise BadInput(missing[0] + others)
    _open(target for target in found if not target.missing)
    return names


def check_location(database: Database) -> None:
    """Raises `BadInput` unless all that is at its path or URL opens, though no suite uses it."""
    names, path = [""], Path(database.location)
    if addresses.PLACEHOLDER in database.location and addresses.is_url(database.location):
        if trouble := server_trouble(database):
            raise BadInput(trouble)
        return
    if not addresses.is_url(database.location) and path.is_dir():
        names = list(Layout(list_files(path)).entries)
    targets = SqlTargets(SuiteVersion(database=database, is_sql=True), files.file_stamp)
    found = [target for name in names if (target := targets.of(name))]
    scripts = [target for target in found if target.database.lower().endswith(".sql")]
    _open(target for target in found if target not in scripts)
    _open_in_some_dialect(scripts)


def problem_with_query(target: SqlTarget, sql: str) -> str:
    """Why the query cannot run, in a sentence. Empty if it runs, or if that cannot be told."""
    return problems_with_queries([(target, sql)])[0]


def problems_with_queries(queries: Sequence[tuple[SqlTarget, str]]) -> list[str]:
    problems = [""] * len(queries)
    with one_use_sandbox() as (sandbox, wait):
        for place, (target, sql) in enumerate(queries):
            job = TryQuery(target, None, sql, Limits(seconds=PROBE_SECONDS))
            with suppress(TimeoutError):
                outcome: Outcome = wait(asyncio.wait_for(sandbox.decide(job), OPENING_SECONDS))
                problems[place] = outcome.explanation if outcome.verdict is Verdict.FAIL else ""
    return problems


def count_tables(url: str) -> int:
    """How many tables and views a server shows. Raises `BadInput` if it cannot be opened."""
    with one_use_sandbox() as (sandbox, wait), suppress(TimeoutError):
        return int(wait(asyncio.wait_for(sandbox.describe(SqlTarget(url)), OPENING_SECONDS)).tables)
    raise BadInput(f"It has not opened in {OPENING_SECONDS:g} s. A run would wait longer.")


def server_trouble(database: Database) -> str:
    """A URL that names no database can be asked only whether its server answers."""
    url = addresses.full_url(database)
    if server_at(url) is postgres.SERVER:
        return _postgres_trouble(url)
    try:
        if addresses.PLACEHOLDER not in url:
            _open([SqlTarget(url)])
        elif (place := urlsplit(database.location)).port:
            socket.create_connection((place.hostname, place.port), PROBE_SECONDS).close()
    except BadInput as error:
        return str(error)
    except (OSError, ValueError):
        return "Its server does not answer."
    return ""


def _postgres_trouble(url: str) -> str:
    import psycopg

    try:
        settings = psycopg.conninfo.make_conninfo(url, connect_timeout=PROBE_SECONDS)
        if addresses.PLACEHOLDER not in url:
            psycopg.connect(settings).close()
        elif psycopg.pq.PGconn.ping(settings.encode()) != psycopg.pq.Ping.OK:
            return "Its server does not answer."
    except (psycopg.ProgrammingError, UnicodeError):
        return "Its URL is not valid."
    except psycopg.Error as error:
        return f"Its server cannot be used from here: {str(error).strip().splitlines()[0]}"
    return ""


def files_trouble(database: Database) -> str:
    """Only whether its files are there."""
    if database.location:
        return "" if Path(database.location).exists() else "It is not at its path on this host."
    for name, sha256 in database.files.items():
        if not default_storage.exists(files.stored_name(sha256)):
            return f"{name} is no longer in storage. Upload it again."
    return ""


def _open_in_some_dialect(scripts: list[SqlTarget]) -> None:
    """A script's dialect is its suite's to say, so any in which all of them load will do."""
    refusals = []
    for dialect in SCRIPT_DIALECTS:
        try:
            return _open(
                replace(s, database="", schema=s.database, dialect=dialect) for s in scripts
            )
        except BadInput as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _open(targets: Iterable[SqlTarget]) -> None:
    """Files that have opened are not tried again until they are touched.

    A warehouse that this process has no driver or credentials for is left to the workers.
    """
    distinct = [each for each in dict.fromkeys(targets) if not lacking_for(each.database)]
    key = f"opens-{digest(__version__, list(map(astuple, distinct)))}"
    if not distinct or key in cache:
        return
    if (tried := _tried.get()) is not None:
        # Not by `key`, which changes whenever one of the files is written to.
        places = digest([(each.database, each.schema, each.dialect) for each in distinct])
        if places not in tried:
            raise _NotTried(places, distinct)
        if refusal := tried[places]:
            raise refusal
        return
    lasting = True
    with one_use_sandbox() as (sandbox, wait), suppress(TimeoutError):
        for target in distinct:
            lasting &= wait(asyncio.wait_for(sandbox.open(target), OPENING_SECONDS))
    if lasting:
        cache.set(key, True, None)
