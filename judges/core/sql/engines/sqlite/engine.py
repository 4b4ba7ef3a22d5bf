"""A SQLite database, guarded by an authorizer that allows only reading.

Queries run within limits, and SQLite's errors are raised as `SqlError`.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from judges.core.sql.engines.base import NOT_A_QUERY, EmbeddedEngine, Scratch, fetch_within
from judges.core.sql.engines.sqlite import CAPABILITIES
from judges.core.sql.engines.sqlite.catalog import read_tables
from judges.core.sql.errors import Broken, Rejected, SqlError, Unavailable
from judges.core.sql.limits import LOAD_LIMITS, Limits, deadline, out_of_memory
from judges.core.sql.rows import Rows
from judges.core.sql.schema import Schema, Table

READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
READING_PRAGMAS = {
    "data_version", "foreign_key_list", "index_info", "index_list", "index_xinfo", "table_info",
    "table_xinfo",
}  # fmt: skip
STEPS_BETWEEN_CHECKS = 20_000
LONGEST_VALUE = 100_000_000
ERRORS = (sqlite3.Error, ValueError, OverflowError)
TOO_LARGE = {sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_FULL}
OUT_OF_REACH = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR}
DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class Sqlite(EmbeddedEngine):
    capabilities = CAPABILITIES
    log_suffix = "-wal"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.set_authorizer(None)
        connection.execute("PRAGMA query_only = ON")
        connection.set_authorizer(_authorize_query)

    @classmethod
    def from_file(cls, path: Path) -> "Sqlite":
        with path.open("rb") as file:
            logged = file.read(19)[18:] == b"\x02"
        # Even a reader creates files beside a database in WAL mode, unless told it cannot change.
        settled = logged and not Path(f"{path}-wal").exists()
        with translated(LOAD_LIMITS):
            engine = cls(connect(f"{path.resolve().as_uri()}?mode=ro&immutable={int(settled)}"))
        # While a reader has the log open, its writer cannot fold it back into the file.
        engine.path, engine.holds_source = path, logged and not settled
        return engine

    @classmethod
    def from_script(cls, script: str) -> "Sqlite":
        connection = connect()
        connection.set_authorizer(_authorize_script)
        with deadline(LOAD_LIMITS.seconds), translated(LOAD_LIMITS):
            _stop_after(connection, LOAD_LIMITS.seconds)
            connection.executescript(script)
            connection.commit()
        return cls(connection)

    def _run(self, sql: str, limits: Limits) -> Rows:
        return query(self._connection, sql, limits)

    def scratch(self, schema: Schema, dialect: str) -> Scratch:
        from judges.core.sql.engines.sqlite.scratch import shared_scratch

        return shared_scratch(schema, dialect)

    def tables(self) -> list[Table]:
        return read_tables(self)

    def close(self) -> None:
        self._connection.close()


def _authorize_query(action: int, first: str | None, second: str | None, *_: object) -> int:
    allowed = (
        action in READS
        or (action == sqlite3.SQLITE_FUNCTION and second not in UNSAFE_FUNCTIONS)
        or (action == sqlite3.SQLITE_PRAGMA and first in READING_PRAGMAS)
        # The first use of json_each and its like asks for this, and writes nothing.
        or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _authorize_script(action: int, first: str | None, second: str | None, *_: object) -> int:
    # A plain VACUUM attaches a database with an empty name, which stays in memory.
    if action == sqlite3.SQLITE_ATTACH and first != "":
        return sqlite3.SQLITE_DENY
    if action == sqlite3.SQLITE_FUNCTION and second in UNSAFE_FUNCTIONS:
        return sqlite3.SQLITE_DENY
    if action == sqlite3.SQLITE_PRAGMA and first not in (*READING_PRAGMAS, "foreign_keys"):
        return sqlite3.SQLITE_IGNORE
    return sqlite3.SQLITE_OK


def connect(uri: str = ":memory:") -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, isolation_level=None)
    # Real files hold invalid UTF-8, and different bytes must stay different.
    connection.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def query(connection: sqlite3.Connection, sql: str, limits: Limits) -> Rows:
    _stop_after(connection, limits.seconds)
    cursor = connection.cursor()
    try:
        cursor.execute(sql)
        if cursor.description is None:
            raise Rejected(NOT_A_QUERY)
        columns = tuple([column[0] for column in cursor.description])
        return Rows(columns, fetch_within(cursor.fetchmany, len(columns), limits))
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise translation(error, limits) from error
    finally:
        cursor.close()
        connection.set_progress_handler(None, 0)


@contextmanager
def translated(limits: Limits) -> Iterator[None]:
    try:
        yield
    except ERRORS as error:
        raise translation(error, limits) from error


def translation(error: Exception, limits: Limits) -> SqlError:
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


def _stop_after(connection: sqlite3.Connection, seconds: float) -> None:
    end = time.monotonic() + seconds
    connection.set_progress_handler(lambda: time.monotonic() > end, STEPS_BETWEEN_CHECKS)
