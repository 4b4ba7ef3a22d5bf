"""A DuckDB database, which takes one reading statement at a time, within limits.

A read-only transaction guards the rows. `only_reads` guards the session, which later cases share.
"""

import os
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import orjson

from judges.core.errors import BadInput
from judges.core.grid import BadRow
from judges.core.sql.engines.base import NOT_A_QUERY, EmbeddedEngine, Scratch, fetch_within, literal
from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.engines.duckdb.catalog import read_tables
from judges.core.sql.engines.duckdb.csv_tables import copy_csv, file_literal
from judges.core.sql.errors import Broken, Rejected, SqlError, Unavailable
from judges.core.sql.limits import (
    DEFAULT_LIMITS,
    LOAD_LIMITS,
    Limits,
    deadline,
    memory_allowance,
    out_of_memory,
)
from judges.core.sql.rows import Rows
from judges.core.sql.schema import Schema, Table
from judges.core.sql.schema.clauses import LEXEME

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
QUERY_STARTS = {"(", "from", "pivot", "pivot_wider", "select", "with"}
# Some table functions change the session even in a read-only transaction, and `query` can call
# any of them by a computed name.
STATEFUL = re.compile(
    r"(en|dis)able_\w+|\w+_grammar_extension|\w+_external_resource\w*|truncate_duckdb_logs"
    r"|\w*checkpoint|query|json_execute_serialized_sql|\w+_scan\w*|python_map_function"
)
SUSPECT = re.compile(
    r"able_|_grammar_|_external_|truncate_|checkpoint|query|json_execute|_scan|python_|u&"
)
Connection = duckdb.DuckDBPyConnection

MOST_THREADS = 4
TAKEN_NAMES = {"main", "memory", "system", "temp"}


class DuckDb(EmbeddedEngine):
    capabilities = CAPABILITIES
    log_suffix = ".wal"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @classmethod
    def from_file(cls, path: Path) -> "DuckDb":
        engine = cls(attach(path))
        engine.path, engine.holds_source = path, True
        return engine

    @classmethod
    def from_script(cls, statements: Iterable[str]) -> "DuckDb":
        connection = lock(connect())
        with deadline(LOAD_LIMITS.seconds), interrupted(connection, LOAD_LIMITS):
            for statement in statements:
                connection.execute(statement)
            connection.commit()
        return cls(connection)

    @classmethod
    def from_folder(cls, folder: Path) -> "DuckDb":
        """Copies the tables to a file that has no name once open, so size costs no memory."""
        files = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in TABLE_SUFFIXES]
        files = [path for path in files if not path.name.startswith(".")]
        if not files:
            raise Broken("the folder holds no CSV or Parquet file")
        with tempfile.TemporaryDirectory(prefix="evalsite-") as scratch:
            copy = Path(scratch, "tables.duckdb")
            with connect(str(copy)) as connection:
                for path in files:
                    _copy_table(connection, path)
            return cls(attach(copy))

    def check(self, sql: str) -> None:
        with self._reading(sql, DEFAULT_LIMITS):
            self._connection.sql(sql)

    def _run(self, sql: str, limits: Limits) -> Rows:
        with self._reading(sql, limits):
            return query(self._connection, sql, limits)

    @contextmanager
    def _reading(self, sql: str, limits: Limits) -> Iterator[None]:
        with interrupted(self._connection, limits):
            if not only_reads(self._connection, sql):
                raise Rejected(NOT_A_QUERY)
            self._connection.execute("BEGIN TRANSACTION READ ONLY")
            try:
                yield
            finally:
                with suppress(duckdb.Error):
                    self._connection.rollback()

    def scratch(self, schema: Schema, dialect: str) -> Scratch:
        from judges.core.sql.engines.duckdb.scratch import shared_scratch

        return shared_scratch(schema, dialect)

    def tables(self) -> list[Table]:
        return read_tables(self)

    def close(self) -> None:
        self._connection.close()


def _copy_table(connection: Connection, path: Path) -> None:
    try:
        with deadline(LOAD_LIMITS.seconds), interrupted(connection, LOAD_LIMITS):
            if path.suffix.lower() == ".parquet":
                rows = f"read_parquet({file_literal(path)})"
                connection.execute(f"CREATE TABLE {quote(path.stem)} AS FROM {rows}")
            else:
                copy_csv(connection, path)
    except BadRow as error:
        raise Broken(f"{path.name}, line {error.line}: {error}") from error
    except (BadInput, SqlError) as error:
        raise Broken(f"{path.name}: {error}") from error


def only_reads(connection: Connection, sql: str) -> bool:
    kinds = [statement.type.name for statement in connection.extract_statements(sql)]
    # A PIVOT that has to find its own columns counts as several statements in one.
    if kinds != ["SELECT"] and not (kinds == ["MULTI"] and _first_word(sql) in QUERY_STARTS):
        return False
    text = sql.lower()
    if not SUSPECT.search(text):
        return True
    [(described,)] = connection.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    tree = orjson.loads(described)
    if tree["error"]:
        return "u&" not in text and not any(map(STATEFUL.fullmatch, re.findall(r"\w+", text)))
    return not any(map(STATEFUL.fullmatch, _table_functions(tree)))


def _first_word(sql: str) -> str:
    lexemes = (match[0].lower() for match in LEXEME.finditer(sql))
    return next((lexeme for lexeme in lexemes if not lexeme.startswith(("--", "/*"))), "")


def _table_functions(tree: Any) -> Iterator[str]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            if node.get("type") == "TABLE_FUNCTION":
                yield node["function"]["function_name"].lower()
            pending += node.values()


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
    """Shut out every file but those already open, and let no setting change again."""
    shut_out_files(connection).execute("SET lock_configuration = true")
    return connection


def shut_out_files(connection: Connection) -> Connection:
    """DuckDB lets no later statement undo these two settings."""
    connection.execute(
        "SET enable_external_access = false; SET disabled_filesystems = 'LocalFileSystem'"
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
