"""Running SQL on a connection to SQLite, within limits and with its errors as `SqlError`."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from judges.core.sql.engines.base import NOT_A_QUERY, fetch_within
from judges.core.sql.errors import Broken, Rejected, SqlError, Unavailable
from judges.core.sql.limits import Limits, out_of_memory
from judges.core.sql.rows import Rows

STEPS_BETWEEN_CHECKS = 20_000
LONGEST_VALUE = 100_000_000
TOO_LARGE = {sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_FULL}
OUT_OF_REACH = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR}
DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


def connect(uri: str = ":memory:") -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, isolation_level=None)
    # Real files hold invalid UTF-8, and different bytes must stay different.
    connection.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def query(connection: sqlite3.Connection, sql: str, limits: Limits) -> Rows:
    stop_after(connection, limits.seconds)
    cursor = connection.cursor()
    try:
        cursor.execute(sql)
        if cursor.description is None:
            raise Rejected(NOT_A_QUERY)
        columns = tuple([column[0] for column in cursor.description])
        return Rows(columns, fetch_within(cursor.fetchmany, len(columns), limits))
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise _translate(error, limits) from error
    finally:
        cursor.close()
        connection.set_progress_handler(None, 0)


@contextmanager
def translated(limits: Limits) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError, OverflowError) as error:
        raise _translate(error, limits) from error


def _translate(error: Exception, limits: Limits) -> SqlError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_INTERRUPT:
        return limits.too_slow()
    if code in TOO_LARGE:
        return out_of_memory()
    if code in DAMAGED:
        return Broken(str(error))
    if code in OUT_OF_REACH:
        return Unavailable(str(error))
    return Rejected(NOT_A_QUERY if code == sqlite3.SQLITE_AUTH else str(error))


def stop_after(connection: sqlite3.Connection, seconds: float) -> None:
    end = time.monotonic() + seconds
    connection.set_progress_handler(lambda: time.monotonic() > end, STEPS_BETWEEN_CHECKS)
