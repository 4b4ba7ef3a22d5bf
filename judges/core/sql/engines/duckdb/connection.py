"""Running SQL on a connection to DuckDB, within limits and with its errors as `SqlError`."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from judges.core.sql.engines.base import fetch_within, literal
from judges.core.sql.engines.duckdb import quote
from judges.core.sql.errors import Rejected, SqlError, Unavailable
from judges.core.sql.limits import (
    LOAD_LIMITS,
    Limits,
    memory_allowance,
    out_of_memory,
)
from judges.core.sql.rows import Rows

Connection = duckdb.DuckDBPyConnection

MOST_THREADS = 4
TAKEN_NAMES = {"main", "memory", "system", "temp"}


def connect(path: str = ":memory:", threads: int = MOST_THREADS) -> Connection:
    connection = duckdb.connect(
        path,
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
            "memory_limit": f"{memory_allowance() // 2}MiB",
            "temp_directory": "",
            "threads": min(threads, os.cpu_count() or 1),
            # By default each database starts four more for each core, whose stacks use up the
            # sandbox's address space.
            "async_threads": 0,
        },
    )
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


def attach(path: Path) -> Connection:
    """The file in an instance of its own: a second connection to a path would share the first."""
    connection = connect()
    name = quote("db" if path.stem.lower() in TAKEN_NAMES else path.stem)
    with translated(LOAD_LIMITS):
        connection.execute(f"ATTACH {literal(path.resolve())} AS {name} (TYPE duckdb, READ_ONLY)")
        connection.execute(f"USE {name}")
    return lock(connection)


def lock(connection: Connection) -> Connection:
    """Shut out every file but those already open, for good."""
    connection.execute(
        "SET enable_external_access = false;"
        "SET disabled_filesystems = 'LocalFileSystem';"
        "SET lock_configuration = true"
    )
    return connection


def query(connection: Connection, sql: str, limits: Limits) -> Rows:
    described = connection.execute(sql).description
    rows = fetch_within(connection.fetchmany, len(described), limits)
    return Rows(tuple(c[0] for c in described), rows, tuple(str(c[1]) for c in described))


@contextmanager
def interrupted(connection: Connection, limits: Limits) -> Iterator[None]:
    """Stop the engine at the time limit, and raise its errors as `SqlError`."""
    timer = threading.Timer(limits.seconds, connection.interrupt)
    timer.daemon = True
    timer.start()
    try:
        with translated(limits):
            yield
    finally:
        timer.cancel()


@contextmanager
def translated(limits: Limits) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise _translate(error, limits) from error


def _translate(error: duckdb.Error, limits: Limits) -> SqlError:
    message = re.split(r"\n\s*\n|\nLINE \d", str(error))[0].strip()
    if isinstance(error, duckdb.InterruptException) or "INTERRUPT Error" in message:
        return limits.too_slow()
    if isinstance(error, duckdb.OutOfMemoryException) or re.search(
        "Out of Memory|bad_alloc", message
    ):
        return out_of_memory()
    if isinstance(error, duckdb.IOException) and "Conflicting lock" in message:
        return Unavailable(
            "a connection has it open for writing, and DuckDB then lets no other process read "
            "it. Close that connection, or open it with read_only=True"
        )
    if isinstance(error, duckdb.FatalException | duckdb.InternalException | duckdb.IOException):
        return Unavailable(message)
    return Rejected(message)
