"""Opening files and scripts, sound or not."""

from dataclasses import replace

import pytest

from judges.core.attempt import SqlTarget
from judges.core.errors import BadInput
from tests.support.sql import FOUR_ROWS, duckdb_file, said, script_file, sqlite_file


def problem(court, target):
    with pytest.raises(BadInput) as raised:
        court.wait(court.sandbox.describe(target))
    return str(raised.value)


def test_what_cannot_be_opened_is_named_with_its_cause(court, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.db").write_text("These are not tables at all")
    (tmp_path / "cut.db").write_bytes(b"SQLite format 3\0" + bytes(200))
    (tmp_path / "typo.sql").write_text("CREATE TABEL t (n INT)")
    for name, cause in {
        "gone.db": "No such file",
        "empty": "no CSV or Parquet",
        "notes.db": "not a SQLite file",
        "cut.db": "not a database",
        "typo.sql": "TABEL",
    }.items():
        message = problem(court, SqlTarget(database=str(tmp_path / name)))
        assert message.startswith(name)
        assert cause in message
    assert "'klingon'" in problem(court, SqlTarget(dialect="klingon"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_script_reads_however_it_was_saved(court, tmp_path, encoding):
    path = tmp_path / "t.sql"
    path.write_text("CREATE TABLE t AS\r\nSELECT 'Zoë' AS name", encoding=encoding)
    target = SqlTarget(database=str(path), dialect="sqlite")
    assert said(court("sql", {"rows": [["Zoë"]]}, "SELECT name FROM t", target)) == "pass"


def test_a_missing_database_is_a_fault_but_having_none_is_not(court):
    assert said(court("sql", "SELECT 1", "SELECT 1", SqlTarget(missing="No shop."))) == (
        "inconclusive !no-database"
    )
    assert said(court("sql-execute", "SELECT 1", "SELECT 2")) == "inconclusive"
    assert said(court("sql-execute", "SELECT 1", "DROP TABLE t")) == "fail"


@pytest.mark.parametrize(
    ("dialect", "statement"),
    [
        ("duckdb", "CREATE TABLE s AS FROM read_csv('{secret}')"),
        ("duckdb", "COPY t TO '{made}'"),
        ("duckdb", "SET enable_external_access = true; ATTACH '{made}'"),
        ("sqlite", "ATTACH '{made}' AS other; CREATE TABLE other.u (n)"),
        ("sqlite", "VACUUM INTO '{made}'"),
        ("postgres", "COPY t FROM '{secret}'"),
    ],
)
def test_a_script_touches_no_file(court, tmp_path, dialect, statement):
    secret, made = tmp_path / "secret.csv", tmp_path / "made"
    secret.write_text("swordfish,1\n")
    script = FOUR_ROWS + statement.format(secret=secret, made=made)
    assert "swordfish" not in problem(court, script_file(tmp_path / "s.sql", script, dialect))
    assert not made.exists()


def test_a_view_in_a_database_file_reads_no_other_file(court, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("word\nswordfish\n")
    target = duckdb_file(tmp_path / "v.duckdb", f"CREATE VIEW v AS FROM read_csv('{secret}')")
    assert said(court("sql-execute", {"rows": [["swordfish"]]}, "FROM v", target)) == "fail"


def test_duckdb_keeps_its_session_as_it_was(court, tmp_path):
    target = script_file(tmp_path / "t.sql", FOUR_ROWS + "CREATE SEQUENCE s")
    for output in (
        "SELECT * FROM enable_logging(storage = 'stdout')",
        'FROM system.main."Enable_Profiling"()',
        "FROM query('FROM enable_' || 'logging()')",
        "SELECT nextval('s')",
        "CREATE TEMP MACRO lower(x) AS 1",
        "SET default_order = 'DESC'",
        "INSTALL httpfs",
        "PIVOT (FROM t, enable_logging()) ON name USING sum(n)",
        "SET VARIABLE v = (SELECT a FROM (PIVOT t ON name USING sum(n)))",
    ):
        assert "rejects" in court("sql-execute", "SELECT 1", output, target).explanation, output
    innocent = "WITH query(enable_x) AS (SELECT 1) SELECT enable_x FROM query"
    assert said(court("sql-execute", "SELECT 1", innocent, target)) == "pass"


def test_duckdb_pivots(court, tmp_path):
    target = script_file(tmp_path / "t.sql", FOUR_ROWS)
    wanted = {"rows": [[5, 5, 1, None]]}
    assert said(court("sql", wanted, "PIVOT t ON name USING sum(n)", target)) == "pass"
    pivot = "SELECT a FROM (PIVOT t ON name USING sum(n))"
    assert court("sql-judged", pivot, "SELECT 5", target).fault is None


def test_duckdb_lists_and_structs_compare(court, tmp_path):
    target = script_file(tmp_path / "t.sql", FOUR_ROWS)
    gold = "SELECT [n, 0.1::DOUBLE + 0.2], {'k': name}, MAP {n: 1} FROM t WHERE n > 0"
    output = "SELECT {'k': name}, MAP {n: 1}, [n, 0.3] FROM t WHERE n > 0 ORDER BY n"
    assert said(court("sql-execute", gold, output, target)) == "pass"
    assert said(court("sql-execute", gold, output.replace("0.3", "0.4"), target)) == "fail"


def test_sqlite_reads_invalid_text_json_and_a_write_ahead_log(court, tmp_path):
    script = """
        PRAGMA journal_mode = WAL; CREATE TABLE t (s TEXT);
        INSERT INTO t VALUES (CAST(x'61ff' AS TEXT)), (CAST(x'61fe00' AS TEXT));
    """
    target = sqlite_file(tmp_path / "t.db", script)
    assert said(court("sql-execute", "SELECT s FROM t", "SELECT * FROM t", target)) == "pass"
    assert (
        said(court("sql-execute", "SELECT min(s) FROM t", "SELECT max(s) FROM t", target)) == "fail"
    )
    assert (
        said(court("sql-execute", "SELECT 1", "SELECT value FROM json_each('[1]')", target))
        == "pass"
    )
    assert said(court("sql-execute", "SELECT 1", "PRAGMA query_only = OFF", target)) == "fail"
    assert [path.name for path in tmp_path.iterdir()] == ["t.db"]


def test_a_dump_in_another_dialect_loads(court, tmp_path):
    dump = """
        SET statement_timeout = 0;
        CREATE SCHEMA shop;
        CREATE TABLE shop.item (id SERIAL, price NUMERIC, made TIMESTAMP DEFAULT now());
        ALTER TABLE shop.item OWNER TO someone;
        INSERT INTO shop.item (price) VALUES (0.12345), (2);
        ALTER TABLE ONLY shop.item ADD CONSTRAINT item_key PRIMARY KEY (id);
    """
    target = script_file(tmp_path / "dump.sql", dump, "postgres")
    wanted = {"rows": [[1, 0.12345], [2, 2]]}
    assert (
        said(court("sql", wanted, "SELECT id, price FROM shop.item", target)) == "pass transpiled"
    )
    assert "PRIMARY KEY (id)" in court.wait(court.sandbox.describe(target)).schema_text


def test_the_rows_of_a_pg_dump_load_and_divide_as_in_postgres(court, tmp_path):
    lines = [
        "\\restrict key",
        "CREATE TABLE public.t (name text, n integer);",
        "COPY public.t (name, n) FROM stdin;",
        "it's;\\ta\t7",
        "\\N\t\\N",
        "\\.",
    ]
    target = script_file(tmp_path / "dump.sql", "\n".join(lines), "postgres")
    wanted = {"rows": [["it's;\ta", 3, 3.5, 10.5], [None] * 4]}
    output = "SELECT name, n / 2, n / 2.0, n * 3 / 2::float FROM t"
    assert said(court("sql", wanted, output, target)) == "pass transpiled"


def test_grouping_by_a_key_survives_translation(court, tmp_path):
    script = "CREATE TABLE c (id INT PRIMARY KEY, $name TEXT); INSERT INTO c VALUES (1, 'a')"
    target = script_file(tmp_path / "t.sql", script, "mysql")
    output = "SELECT $name, count(*) FROM c AS x GROUP BY x.id"
    assert said(court("sql", {"rows": [["a", 1]]}, output, target)) == "pass transpiled"


def test_what_cannot_be_translated_is_inconclusive(court, tmp_path):
    target = script_file(tmp_path / "t.sql", FOUR_ROWS, "snowflake")
    gold = "SELECT IFF(n > 1, 1, 0) FROM warehouse.public.t"
    for output, verdict in {
        "SELECT CASE WHEN n >= 2 THEN 1 ELSE 0 END FROM t": "pass",
        "SELECT our_own_function(n) FROM t": "inconclusive",
        "SELECT n FROM t WHERE (": "inconclusive",
        "SELECT n FROM elsewhere": "fail",
    }.items():
        assert said(court("sql-execute", gold, output, target)) == f"{verdict} transpiled"
    mysql = replace(sqlite_file(tmp_path / "t.db", FOUR_ROWS), dialect="mysql")
    assert said(court("sql-execute", "SELECT `n` FROM t", "SELECT t.n FROM t", mysql)) == (
        "pass transpiled"
    )
