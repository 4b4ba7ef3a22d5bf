"""Real engines with no sandbox between, for checks of what SQL means on each."""

import os
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime
from decimal import Decimal
from importlib.util import find_spec

from tests.support.mysql import mysql_database
from tests.support.sql import postgres_database


def rows_of(cursor):
    return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


@contextmanager
def postgres():
    import psycopg

    with (
        postgres_database("SELECT 1") as database,
        psycopg.connect(database.owner_url, autocommit=True) as connection,
    ):
        connection.execute("SET TimeZone = 'UTC'; SET jit = off")
        yield lambda sql: rows_of(connection.execute(sql.encode()))


@contextmanager
def mysql():
    with mysql_database("SELECT 1") as database:
        yield database.execute


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield lambda sql: rows_of(connection.execute(sql))


@contextmanager
def duckdb():
    from judges.core.sql.engines.duckdb.engine import connect

    with connect(threads=1) as connection:
        yield lambda sql: rows_of(connection.execute(sql))


@contextmanager
def clickhouse():
    import orjson
    from chdb.session import Session

    def typed(value, name):
        if value is None or not any(word in name for word in ("Date", "Int", "Decimal", "Float")):
            return value
        return datetime.fromisoformat(value) if "Date" in name else Decimal(str(value))

    def run(sql):
        text = session.query(sql, "JSONCompact").bytes()
        result = orjson.loads(text) if text else {"data": [], "meta": []}
        types = [column["type"] for column in result["meta"]]
        return [tuple(map(typed, row, types)) for row in result["data"]]

    with tempfile.TemporaryDirectory() as folder, closing(Session(folder)) as session:
        session.query("SET session_timezone = 'UTC'")
        yield run


@contextmanager
def spark():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.master": "local[1]",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": folder,
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            session.sparkContext.setLogLevel("OFF")
            yield lambda sql: [tuple(row) for row in session.sql(sql).collect()]


ENGINES = {
    engine.__name__: engine for engine in (duckdb, sqlite, postgres, mysql, clickhouse, spark)
}
PACKAGES = {"clickhouse": "chdb", "spark": "pyspark"}
SERVER_DATABASES = {"postgres": postgres_database, "mysql": mysql_database}
SERVERS = {"postgres": "EVALSITE_TEST_POSTGRES", "mysql": "EVALSITE_TEST_MYSQL"}


@contextmanager
def opened(dialects, *, required=False):
    """For each dialect whose engine is there, a function from a statement to its rows."""
    with ExitStack() as stack:
        engines = {}
        for name in dialects:
            absent = (name in PACKAGES and not find_spec(PACKAGES[name])) or (
                name in SERVERS and not os.environ.get(SERVERS[name])
            )
            if absent and not required:
                print(f"No engine for {name}.", file=sys.stderr)
            else:
                engines[name] = stack.enter_context(ENGINES[name]())
        yield engines


def plain(rows):
    """The rows without what differs between engines: the types of values, and floats' noise."""
    return [tuple(map(_plain, row)) for row in rows]


def _plain(value):
    if isinstance(value, int | float | Decimal):
        return float(f"{float(value):.12g}") + 0
    return str(value)[:19].removesuffix(" 00:00:00") if isinstance(value, date) else value
