"""A SQLite database, guarded by an authorizer that allows only reading."""

import sqlite3
from pathlib import Path

from judges.core.sql.engines.base import Engine, Scratch, file_version
from judges.core.sql.engines.sqlite import CAPABILITIES
from judges.core.sql.engines.sqlite.catalog import read_tables
from judges.core.sql.engines.sqlite.connection import connect, query, stop_after, translated
from judges.core.sql.limits import LOAD_LIMITS, Limits, deadline
from judges.core.sql.rows import Rows
from judges.core.sql.schema import Schema, Table

READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
READING_PRAGMAS = {
    "data_version", "foreign_key_list", "index_info", "index_list", "index_xinfo", "table_info",
    "table_xinfo",
}  # fmt: skip


class Sqlite(Engine):
    capabilities = CAPABILITIES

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
            stop_after(connection, LOAD_LIMITS.seconds)
            connection.executescript(script)
            connection.commit()
        return cls(connection)

    def _run(self, sql: str, limits: Limits) -> Rows:
        return query(self._connection, sql, limits)

    def version(self) -> str:
        return file_version(str(self.path), f"{self.path}-wal") if self.path else ""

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
