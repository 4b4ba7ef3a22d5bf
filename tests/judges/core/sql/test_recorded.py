"""Recorded results against one another and against an engine's, read as the product reads them."""

import duckdb
import pandas as pd
import pytest

from judges.core.attempt import SqlTarget
from judges.core.errors import BadInput
from judges.core.output import Output
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import DEFAULT_LIMITS
from judges.core.sql.sandbox.replies import databases
from judges.core.sql.verdicts.executing import by_execution
from runs.suites.readers import InputFile
from runs.suites.readers.result_file import read_result


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "result.csv"
        path.write_bytes(text.encode())
        return read_result(InputFile(path, path.name))

    return read


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "shop.sql"
    path.write_text(
        "CREATE TABLE t (name TEXT, n INT); INSERT INTO t VALUES ('a', 1), ('b', 2), ('c', 2);"
    )
    yield SqlTarget(str(path))
    databases.discard(SqlTarget(str(path)))


def verdict(expected, output="", rows=None, target=None):
    job = Execute(
        target or SqlTarget(), expected, output, DEFAULT_LIMITS, Comparison(), output_rows=rows
    )
    outcome = by_execution(job, target and databases.session(target, DEFAULT_LIMITS))
    return outcome.verdict.value if outcome.decided else " ".join(outcome.flags) or "open"


def recorded(*results, **rest):
    return {"kind": "recorded", "results": list(results), **rest}


@pytest.mark.parametrize(
    ("sql", "text", "wanted"),
    [
        ("SELECT '007', 7", "a,b\n007,7\n", "pass"),
        ("SELECT 7", "a\n007\n", "format"),
        ("SELECT '007'", "a\n7\n", "format"),
        ("SELECT '123', 123, '1e3', 1000", "a,b,c,d\n123,123,1e3,1e3\n", "pass"),
        ("SELECT '', NULL, 'NA'", "a,b,c\n,,NA\n", "pass"),
        ("SELECT NULL::INT UNION ALL SELECT 1", "a\n\n1.0\n", "pass"),
        ("SELECT NULL::INT, 1", "a,b\nNaN,1\n", "pass"),
        ("SELECT NULL, 'x'", "a,b\n\\N,x\n", "pass"),
        ("SELECT NULL UNION ALL SELECT 'x'", "a\nNone\nx\n", "format"),
        ("SELECT 2.5, 0.1::DOUBLE + 0.2, 'inf'::DOUBLE", "a,b,c\n2.50,0.3,inf\n", "pass"),
        ("SELECT 2.51", "a\n2.53\n", "fail"),
        ("SELECT 12345678901234567890.12", "a\n12345678901234567890.12\n", "pass"),
        ("SELECT 9007199254740993", "a\n9007199254740992\n", "fail"),
        ("SELECT true, false, true", "a,b,c\nTrue,f,1\n", "pass"),
        ("SELECT true", "a\nFALSE\n", "fail"),
        ("SELECT DATE '2024-03-01'", "a\n2024-03-01 00:00:00\n", "pass"),
        ("SELECT '2024-03-01'", "a\n2024-03-01 00:00:00\n", "pass"),
        ("SELECT DATE '2024-03-01'", "a\n2024-03-02\n", "fail"),
        ("SELECT TIMESTAMP '2024-03-01 10:00:00'", "a\n2024-03-01 10:00:00.000000 UTC\n", "pass"),
        ("SELECT TIMESTAMPTZ '2024-03-01 18:00:00Z'", "a\n2024-03-01 10:00:00.000 -0800\n", "pass"),
        (
            "SELECT TIMESTAMP '2024-03-01 10:00:00.1234'",
            "a\n2024-03-01T10:00:00.123Z\n",
            "rounding",
        ),
        ("SELECT TIMESTAMP '2024-03-01 10:00:00.1234'", "a\n2024-03-01 10:00:00.123\n", "rounding"),
        ("SELECT TIMESTAMP '2024-03-21 10:05:00'", "a\n3/21/2024 10:05\n", "format"),
        ("SELECT TIMESTAMP '2024-03-21 10:05:42'", "a\n3/21/2024 10:05\n", "rounding format"),
        ("SELECT TIMESTAMP '2024-03-21 10:06:42'", "a\n3/21/2024 10:05\n", "fail"),
        ("SELECT DATE '2024-01-05'", "a\n5-Jan-24\n", "format"),
        ("SELECT '1/5/24'", "a\n2/7/24\n", "fail"),
        ("SELECT DATE '2024-01-05'", "a\n45296\n", "format"),
        ("SELECT DATE '2024-01-05'", "a\n45297\n", "fail"),
        ("SELECT TIMESTAMP '2024-01-05 10:30:15'", "a\n45296.43767\n", "format"),
        ("SELECT -1234.5", 'a\n"(1,234.50)"\n', "format"),
        ("SELECT 1234.5", 'a\n"(1,234.50)"\n', "fail"),
        ("SELECT true, false", "a;b\nWAHR;FALSCH\n", "format"),
        ("SELECT 'Jos\xe9'", "a\nJose\u0301\n", "format"),
        ("SELECT 'Jos\xe9'", "a\nJose\n", "fail"),
        ("SELECT 'x\ny'", 'a\r\n"x\r\ny"\r\n', "format"),
        ("SELECT 10 / 3", "a\n3.33\n", "rounding"),
        ("SELECT 1234.5678 UNION ALL SELECT 0.12345678", "a\n1234.57\n0.123457\n", "rounding"),
        ("SELECT 123456789012", "a\n1.23457E+11\n", "rounding"),
        ("SELECT 1000001", "a\n1000000\n", "fail"),
        ("SELECT 1000001", "a\n1000000.0\n", "fail"),
        ("SELECT [1, 2], {'k': 'v'}", "a,b\n[1 2],{'k': 'v'}\n", "pass"),
        ("SELECT [1, 2]", 'a\n"[1, 3]"\n', "fail"),
        ("SELECT INTERVAL 1 DAY, 1", "a,b\n1 days,1\n", "format"),
        ("SELECT INTERVAL 1 DAY, 1", "a,b\n1 days,2\n", "fail"),
        ("SELECT name FROM t", ",name\n2,c\n0,a\n1,b\n", "pass"),
        ("SELECT n, name FROM t", ",name\n1,a\n2,b\n2,c\n", "pass"),
        ("SELECT name, n FROM t", "a,1\nb,2\nc,2\n", "pass"),
        ("SELECT name, n FROM t", "name,n\nb,2\nc,2\n", "fail"),
        ("SELECT name, n / 2 FROM t", "\ufeffname;h\r\na;0,5\r\nb;1\r\nc;1\r\n\r\n", "pass"),
        ("SELECT 1234.5, 1", "a;b;\n1 234,5;1;\n", "pass"),
        ("SELECT name FROM t", "name\na\nb\nc\n\n", "format"),
        ("SELECT name, n FROM t", "Report\n\nname,n\na,1\nb,2\nc,2\n", "pass"),
        ("SELECT name || '|' || n FROM t", "x\na|1\nb|2\nc|2\n", "pass"),
        ("SELECT 'name' UNION ALL SELECT 'x'", "name\nname\nx\n", "pass"),
        ("SELECT name, n FROM t WHERE n > 5", "name,n\n", "pass"),
        ("SELECT name FROM t", "name,n\na,1\nb,2\nc,2\n", "missing-columns"),
    ],
)
def test_a_file_against_an_engine_either_way_round(read, target, sql, text, wanted):
    swapped = {"missing-columns": "extra-columns"}.get(wanted, wanted)
    assert verdict(recorded(read(text)), sql, target=target) == wanted
    assert verdict(sql, rows=read(text), target=target) == swapped


@pytest.mark.parametrize(
    ("gold", "text", "wanted"),
    [
        (None, "name,n\nc,2\nb,2\na,1\n", "pass"),
        (None, ",N,NAME\n0,1.0,a\n1,2.0,b\n2,2.0,c\n", "pass"),
        (None, "name,n\n", "fail"),
        ("SELECT name, n FROM t ORDER BY n", "name,n\na,1\nc,2\nb,2\n", "pass"),
        ("SELECT name, n FROM t ORDER BY n", "name,n\nc,2\nb,2\na,1\n", "fail"),
        ("SELECT name, n FROM t ORDER BY hidden", "name,n\nc,2\nb,2\na,1\n", "open"),
        ("SELECT name, n FROM t ORDER BY n LIMIT 3", "name,n\na,1\nb,2\nd,2\n", "open"),
        ("SELECT name, n FROM t ORDER BY n LIMIT 3", "name,n\na,1\nb,2\nd,3\n", "fail"),
        ("SELECT name, n FROM t WHERE d < CURRENT_DATE", "name,n\na,1\n", "clock"),
    ],
)
def test_two_files_with_no_database(read, gold, text, wanted):
    assert verdict(recorded(read("name,n\na,1\nb,2\nc,2\n"), sql=gold), rows=read(text)) == wanted


def test_only_required_columns_count(read):
    expected = recorded(read("name,n\na,1\n") | {"required": [1]})
    texts = ("n\n1\n", "name,n\nz,1\n", "a,b,c\nx,y,1\n", "name,n\na,2\n")
    found = [verdict(expected, rows=read(text)) for text in texts]
    assert found == ["pass", "pass", "extra-columns", "fail"]


def test_recorded_rows_against_listed_rows_and_conditions(read):
    rows = read("code,n\n007,2.50\n")
    assert verdict({"rows": [{"code": "007", "n": 2.5}]}, rows=rows) == "pass"
    assert verdict({"expectations": [{"kind": "row_count", "exact": 2}]}, rows=rows) == "fail"
    typed = {"kind": "column_type", "column": "n", "type": "DECIMAL"}
    assert verdict({"expectations": [typed]}, rows=rows) == "open"
    assert verdict("SELECT 1", rows=rows) == "open"


def test_parquet_keeps_its_types(tmp_path, target):
    sql = "SELECT '007' a, 2.50 b, 0.1::FLOAT c, DATE '2024-03-01' d, [1, 2] e, '' f, NULL::INT g"
    path = tmp_path / "result.parquet"
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({sql}) TO '{path}'")
    expected = recorded(read_result(InputFile.at(path)))
    assert verdict(expected, sql, target=target) == "pass"
    assert verdict(expected, sql.replace("2.50", "2.61"), target=target) == "fail"


def test_a_series_is_a_result(read):
    counts = Output(pd.Series(["a", "a", "b"], name="name").value_counts())
    assert verdict(recorded(read("name,n\na,2\nb,1\n")), rows=counts.output_rows) == "pass"


def test_a_row_that_is_short_is_refused(read):
    with pytest.raises(BadInput, match="line 3: this row has 1 cell"):
        read("a,b\n1,2\n3\n4,5\n")


def test_a_further_gold_is_run(read, target):
    expected = recorded(read("n\n1\n"), sql=["SELECT 1", "SELECT 2"])
    found = [verdict(expected, rows=read(f"n\n{n}\n"), target=target) for n in (1, 2, 3)]
    assert found == ["pass", "pass", "fail"]
