"""A PostgreSQL server, reached as a role that can read tables and nothing of the server's own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader

from judges.core.sql.engines.base import NOT_A_QUERY, Engine, Scratch, fetch_within
from judges.core.sql.engines.postgres import CAPABILITIES
from judges.core.sql.engines.postgres.catalog import read_tables
from judges.core.sql.engines.postgres.scratch import PostgresScratch
from judges.core.sql.errors import LimitReached, Rejected, SqlError, Unavailable
from judges.core.sql.limits import DEFAULT_LIMITS, Limits, deadline
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Schema, Table
from judges.core.sql.syntax.parse import starts_a_write

CONNECT_SECONDS = 5
# A query can switch to any role that its own belongs to, so all of those count.
POWERS = """
    SELECT CASE WHEN r.rolsuper THEN 'is or can become a superuser'
        WHEN r.rolname ~ '^pg_(read|write|execute)_server_' THEN 'belongs to ' || r.rolname
        ELSE 'may call ' || p.proname END
    FROM pg_roles r
    LEFT JOIN pg_proc p ON p.proname IN (
        'pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file', 'lo_import',
        'lo_export', 'pg_file_write', 'dblink', 'dblink_exec', 'dblink_connect_u'
    ) AND has_function_privilege(r.oid, p.oid, 'EXECUTE')
    WHERE pg_has_role(session_user, r.oid, 'MEMBER')
        AND (r.rolsuper OR r.rolname ~ '^pg_(read|write|execute)_server_' OR p.oid IS NOT NULL)
    ORDER BY r.rolsuper DESC LIMIT 1
"""
SETTINGS = (
    "SET default_transaction_read_only = on; SET cursor_tuple_fraction = 1;"
    "SET standard_conforming_strings = on; SET IntervalStyle = postgres; SET DateStyle = ISO"
)
MOMENTS = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")


class Postgres(Engine):
    capabilities = CAPABILITIES
    holds_source = True

    def __init__(self, url: str) -> None:
        self._url = url
        self._connection = _connect(url)

    def check(self, sql: str) -> None:
        with deadline(DEFAULT_LIMITS.seconds), self._cursor(sql, DEFAULT_LIMITS):
            pass

    def version(self) -> str:
        question = "SELECT txid_current_snapshot()::text"
        with suppress(psycopg.Error):
            return str(self._connection.execute(question).fetchall()[0][0])
        # The server may have closed an idle connection.
        self._connection = _connect(self._url)
        return str(self.run(question).rows[0][0])

    def _run(self, sql: str, limits: Limits) -> Rows:
        with self._cursor(sql, limits) as cursor:
            described = cursor.description or []
            rows = fetch_within(cursor.fetchmany, len(described), limits)
            return Rows(
                tuple(column.name for column in described),
                rows,
                tuple(column.type_display for column in described),
            )

    @contextmanager
    def _cursor(self, sql: str, limits: Limits) -> Iterator[psycopg.ServerCursor[Row]]:
        """Only one query that writes nothing can be declared as a cursor."""
        milliseconds = max(1, round(limits.seconds * 1_000))
        cursor = self._connection.cursor("result", scrollable=False)
        try:
            self._connection.execute(
                f"BEGIN READ ONLY; SET LOCAL statement_timeout = {milliseconds}"
            )
            yield cursor.execute(sql.encode())
        except psycopg.Error as error:
            raise self._translate(error, sql, limits) from error
        finally:
            # A rollback undoes whatever the query set, but releases no advisory lock.
            with suppress(psycopg.Error):
                self._connection.execute("ROLLBACK; SELECT pg_advisory_unlock_all()")
                cursor.close()

    def _translate(self, error: psycopg.Error, sql: str, limits: Limits) -> SqlError:
        state = error.sqlstate or ""
        message = error.diag.message_primary or str(error).strip()
        if state == "57014":
            return limits.too_slow()
        if state.startswith(("53", "54")) or (not state and "memory" in message):
            return LimitReached(message)
        if self._connection.closed or state.startswith(("08", "40", "55P", "57", "58", "XX")):
            return Unavailable(f"The PostgreSQL database failed: {message}")
        return Rejected(NOT_A_QUERY if starts_a_write(sql) else message)

    def scratch(self, schema: Schema, dialect: str) -> Scratch:
        return PostgresScratch(schema, dialect, self)

    def tables(self) -> list[Table]:
        return read_tables(self)

    def close(self) -> None:
        self._connection.close()


def _connect(url: str) -> psycopg.Connection[Row]:
    try:
        options: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS} | conninfo_to_dict(url)
    except psycopg.Error:
        # The library's own message quotes the URL, password and all.
        raise Unavailable("its URL is malformed") from None
    options |= {"client_encoding": "UTF8", "fallback_application_name": "evalsite"}
    try:
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        connection.execute(SETTINGS)
        powers = connection.execute(POWERS).fetchall()
    except psycopg.Error as error:
        raise Unavailable(" ".join(str(error).split())) from None
    if powers:
        role = connection.info.user
        connection.close()
        raise Unavailable(
            f"the role {role} {powers[0][0]}, so an answer could reach the server's files. "
            "Connect as a role that has only SELECT on the tables"
        )
    for name in MOMENTS:
        _load_any(connection, name)
    return connection


def _load_any(connection: psycopg.Connection[Row], type_name: str) -> None:
    """Keep as text the values that Python has no date for, such as infinity and years BC."""
    oid = connection.adapters.types[type_name].oid
    strict = connection.adapters.get_loader(oid, psycopg.pq.Format.TEXT) or TextLoader
    loader = strict(oid, connection)

    class Lenient(Loader):
        def load(self, data: Buffer) -> Any:
            try:
                return loader.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    connection.adapters.register_loader(oid, Lenient)
