"""What holds on every engine, tested through the sandbox."""

from pathlib import Path

import duckdb
import pytest

from judges.core.attempt import SqlTarget
from tests.support.mysql import mysql_database
from tests.support.sql import (
    FOUR_ROWS,
    duckdb_file,
    postgres_database,
    said,
    script_file,
    sqlite_file,
)

FILES = ["sqlite", "sqlite-script", "duckdb", "duckdb-script", "csv", "parquet", "snowflake"]


@pytest.fixture(scope="module", params=[*FILES, "postgres", "mysql"])
def target(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    match request.param:
        case "sqlite":
            yield sqlite_file(folder / "it's.db", FOUR_ROWS)
        case "duckdb":
            yield duckdb_file(folder / "t.duckdb", FOUR_ROWS)
        case "sqlite-script" | "duckdb-script" | "snowflake":
            yield script_file(folder / "t.sql", FOUR_ROWS, request.param.removesuffix("-script"))
        case "csv" | "parquet":
            duckdb.connect().execute(f"{FOUR_ROWS}; COPY t TO '{folder}/t.{request.param}'")
            yield SqlTarget(database=str(folder))
        case "postgres":
            with postgres_database(FOUR_ROWS) as database:
                database.execute(f"GRANT ALL ON t TO {database.role}")
                yield database.target
        case "mysql":
            with mysql_database(FOUR_ROWS) as database:
                yield database.target


def verdict(court, target, gold, output, **settings):
    return said(court("sql-execute", gold, output, target, **settings)).replace(" transpiled", "")


def test_it_conforms(court, target):
    assert court.nonconformities(target, "t") == []


def test_columns_may_share_a_name_and_a_write_cannot_hide_in_a_cte(court, target):
    assert verdict(court, target, "SELECT name, n FROM t", "SELECT n x, name x FROM t") == "pass"
    output = "WITH d AS (DELETE FROM t RETURNING *) SELECT name FROM d"
    expected = "inconclusive" if target.dialect == "snowflake" else "fail"
    assert verdict(court, target, "SELECT name FROM t", output) == expected
    assert verdict(court, target, {"rows": [[4]]}, "SELECT count(name) FROM t") == "pass"


def test_an_answer_touches_no_file(court, target, tmp_path):
    secret, made = tmp_path / "secret.csv", tmp_path / "made"
    secret.write_text("word\nswordfish\n")
    for output in (
        f"SELECT * FROM read_csv('{secret}')",
        f"SELECT * FROM '{secret}'",
        f"SELECT pg_read_file('{secret}')",
        f"COPY t TO '{made}'",
        f"ATTACH '{made}' AS other",
        f"VACUUM INTO '{made}'",
    ):
        outcome = court("sql-execute", {"rows": [["swordfish"]]}, output, target)
        assert outcome.verdict != "pass", output
        assert "swordfish" not in outcome.explanation
        assert not outcome.evidence, output
    assert list(tmp_path.iterdir()) == [secret]


def test_a_counterexample_is_confirmed_on_the_engine(court, target):
    gold, output = (f"SELECT name FROM t WHERE n {test} 2" for test in (">", ">="))
    outcome = court("sql-execute", gold, output, target, challenge=True)
    assert said(outcome).startswith("pass? fragile")
    assert outcome.evidence["counterexample"]["actual"]["count"] == 1


def test_the_schema_is_described(court, target):
    description = court.wait(court.sandbox.describe(target))
    assert description.tables == 1
    assert description.schema_text.lower().startswith("create table t (\n  name ")
    assert description.dialect in ("sqlite", "duckdb", "postgres", "mysql", "snowflake")


@pytest.mark.parametrize("target", FILES, indirect=True)
def test_reading_leaves_no_file_behind(court, target):
    place = Path(target.database)
    assert verdict(court, target, "SELECT 1", "SELECT 1") == "pass"
    assert len(list((place if place.is_dir() else place.parent).iterdir())) == 1
