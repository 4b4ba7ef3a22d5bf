"""A DuckDB database, which takes one reading statement at a time.

A read-only transaction guards the rows. `only_reads` guards the session, which later cases share.
"""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import orjson

from judges.core.errors import BadInput
from judges.core.grid import BadRow
from judges.core.sql.engines.base import (
    NOT_A_QUERY,
    Engine,
    Scratch,
    file_version,
    literal,
)
from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.engines.duckdb.catalog import read_tables
from judges.core.sql.engines.duckdb.connection import (
    Connection,
    attach,
    connect,
    interrupted,
    lock,
    query,
)
from judges.core.sql.engines.duckdb.csv_tables import copy_csv, file_literal
from judges.core.sql.errors import Broken, Rejected, SqlError
from judges.core.sql.limits import (
    DEFAULT_LIMITS,
    LOAD_LIMITS,
    Limits,
    deadline,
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


class Duck(Engine):
    capabilities = CAPABILITIES

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @classmethod
    def from_file(cls, path: Path) -> "Duck":
        engine = cls(attach(path))
        engine.path, engine.holds_source = path, True
        return engine

    @classmethod
    def from_script(cls, statements: Iterable[str]) -> "Duck":
        connection = lock(connect())
        with deadline(LOAD_LIMITS.seconds), interrupted(connection, LOAD_LIMITS):
            for statement in statements:
                connection.execute(statement)
            connection.commit()
        return cls(connection)

    @classmethod
    def from_folder(cls, folder: Path) -> "Duck":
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

    def version(self) -> str:
        return file_version(str(self.path), f"{self.path}.wal") if self.path else ""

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


def only_reads(connection: duckdb.DuckDBPyConnection, sql: str) -> bool:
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
