"""A folder's CSV tables give the same rows however they were saved, or name what is unclear."""

import datetime

import duckdb
import pandas as pd
import pytest

from judges.core.attempt import SqlTarget
from judges.core.errors import BadInput
from judges.core.sql.engines.duckdb import csv_tables
from tests.support.sql import said

CLEAN = "name,price,n,day\nZoë,1234.5,1200,2024-01-31\nNA,2.25,9,2024-02-01\nAl,3.0,,\n"
ROWS = [
    ("Zoë", 1234.5, 1200, datetime.date(2024, 1, 31)),
    ("NA", 2.25, 9, datetime.date(2024, 2, 1)),
    ("Al", 3.0, None, None),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with duckdb.connect(config={"threads": 1}) as connection:
            csv_tables.copy_csv(connection, path)
            table = connection.table("t")
            return table.columns, table.fetchall()

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",,\n", ",NA,NA\n"),
        CLEAN.replace(",,\n", ",#DIV/0!,n/a\n"),
        CLEAN.replace("1234.5,1200", '"1,234.5","1,200"'),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        f"Prices,,,\n\n{CLEAN},,,\n  \n",
        GERMAN,
        GERMAN.replace("1234,5;1200", "1.234,5;1.200").replace(";;", ";NA;"),
        GERMAN.replace("1234,5;1200", "1\u00a0234,5;1\u00a0200"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(load, content):
    columns, rows = load(content)
    assert (columns, rows) == (["name", "price", "n", "day"], ROWS)
    assert type(rows[0][2]) is int


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a\n1,5\n2,25\n", [(1.5,), (2.25,)]),
        ("a\n1\n\n3\n\n", [(1,), (None,), (3,)]),
        ("a;b\n1,234;x\n", [(1.234, "x")]),
        ("a,b\n1.234,007\n1e3,010\n", [(1.234, "007"), (1000.0, "010")]),
        ('a,b,c\n"1,2",0.5,10.100.200.250\n', [("1,2", 0.5, "10.100.200.250")]),
        ("a,b\n1,x|y|z\n2,p|q|r\n", [(1, "x|y|z"), (2, "p|q|r")]),
        ("a,b\nNA,\nNone,\n", [("NA", None), ("None", None)]),
        ("a,b\n31/01/2024,1\n", [(datetime.date(2024, 1, 31), 1)]),
        ("a,b\n#1,x\n2,y\n3,z\n", [("#1", "x"), ("2", "y"), ("3", "z")]),
        ("a,b\n0x1A,0b11\n7,1\n", [("0x1A", "0b11"), ("7", "1")]),
        ("a,b\n+4915112345678,+12000000\n,-3\n", [("+4915112345678", 12000000), (None, -3)]),
        ("a,b,c,d\nF,T,false,NO\nF,F,false,NO\n", [("F", x, False, "NO") for x in (True, False)]),
        (pd.DataFrame({"a": ["x", "y"]}).to_csv(), [(0, "x"), (1, "y")]),
    ],
)
def test_only_numbers_become_numbers(load, content, rows):
    assert load(content)[1] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1.200;x\n", "1.200 in the column a could have decimals or thousands"),
        ("a\tb\n1,200\tx\n", "1,200 in the column a could have decimals or thousands"),
        ("a,b\n01/02/2024,1\n", "01/02/2024, either the day or the month"),
        ("a,b\n13/01/24,1\n", "13/01/24, either the day or the year"),
        ("id,n\n1,5\nTotal,5\n", "this row is a total"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "has 3 cells but the header has 2"),
        ("\n", "the file is empty"),
    ],
)
def test_an_unclear_table_is_refused(load, content, message):
    with pytest.raises(BadInput, match=message):
        load(content)


def test_a_large_table_has_the_same_numbers(load, monkeypatch):
    monkeypatch.setattr(csv_tables, "LARGEST_TIDIED", 0)
    assert load(GERMAN.replace(";;", ";NA;"))[1] == ROWS


def test_a_query_sees_a_gap_and_a_refusal_names_its_line(court, tmp_path):
    for name, content in {"good": "n;x\n9;1,5\n10;é\nNA;\n", "bad": "a,b\n1,2\n1,2\n3\n"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "t.csv").write_text(content, encoding="cp1252")
    good, bad = (SqlTarget(database=str(tmp_path / name)) for name in ("good", "bad"))
    assert said(court("sql", {"rows": [[10]]}, "SELECT max(n) FROM t", good)) == "pass"
    with pytest.raises(BadInput, match=r"t\.csv, line 4: this row has 1 cell"):
        court.wait(court.sandbox.describe(bad))


@pytest.mark.parametrize(("digits", "kind"), [(19, int), (20, int), (38, int), (39, str)])
def test_long_identifiers_keep_every_digit(load, digits, kind):
    ids = ["9" * (digits - 1) + last for last in "01"]
    _, rows = load("id,plan\n" + "".join(f"{each},a\n" for each in ids))
    assert [each for each, _ in rows] == list(map(kind, ids))
