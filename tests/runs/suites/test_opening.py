import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, connections

from evalsite.waiting import Waiter
from judges.core.attempt import SqlTarget
from judges.core.errors import BadInput
from judges.core.sql.sandbox.pool import Sandbox
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.results.imports import import_log, read_log
from runs.results.models import Run
from runs.suites.databases.opening import check_databases, problem_with_query
from runs.suites.models import Database, Suite
from runs.suites.store import store_cases
from tests.support.sql import FOUR_ROWS, sqlite_file

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("own_home")]


@pytest.fixture
def _one_process_opens_databases():
    """Here each check starts its own, as in the product."""


def check(**binding):
    check_databases(store_cases("suite", [{"input": "q"}], **binding))


@pytest.mark.one_setup
def test_what_cannot_be_opened_is_refused_with_its_cause(write, tmp_path, closed_port):
    sqlite_file(tmp_path / "torn.sqlite", FOUR_ROWS)
    whole = (tmp_path / "torn.sqlite").read_bytes()
    check(database=tmp_path / "torn.sqlite")
    write("torn.sqlite", whole[:4_096] + b"\xff" * 4_096)
    write("tables/t.parquet", "not Parquet")
    (tmp_path / "loop").symlink_to("loop")
    refusals = [
        ({"database": tmp_path / "torn.sqlite"}, "torn.sqlite cannot be opened: .*malformed"),
        ({"database": write("t.sql", "CREATE TABL t;"), "dialect": "sqlite"}, "syntax error"),
        ({"schema": write("s.sql", "-- none"), "dialect": "sqlite"}, "defines no table"),
        ({"database": tmp_path / "tables"}, "t.parquet"),
        (
            {"database": f"postgresql://ann:s3cret@127.0.0.1:{closed_port}/shop"},
            "Connection refused",
        ),
        ({"database": "postgresql://ann:s3cret/shop"}, "port"),
        ({"database": "~nosuchuser/x.db"}, "does not exist"),
        ({"database": "x\0.db"}, "no path can"),
        ({"database": tmp_path / "loop"}, "symbolic links"),
        ({"database": "/dev/null"}, "neither a file nor a folder"),
    ]
    for binding, cause in refusals:
        with pytest.raises(BadInput, match=cause) as refusal:
            check(**binding)
        assert "s3cret" not in str(refusal.value)


def test_the_page_refuses_an_upload_that_cannot_be_opened(client_of, editor):
    files = {
        "file": SimpleUploadedFile("q.csv", b"input,expected\nq,SELECT 1\n"),
        "database_files": SimpleUploadedFile("t.sqlite", b"not a database"),
    }
    assert "t.sqlite cannot be opened" in client_of(editor).post("/runs/new/", files).text
    assert not (Database.objects.exists() or Suite.objects.exists())


@pytest.mark.django_db(transaction=True)
def test_a_database_is_opened_with_no_write_lock_held(
    worker, write, monkeypatch, client_of, editor
):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite has one lock for all writers")
    own, locked, open_target = connections["default"], [], Sandbox.open

    def watched(sandbox, target):
        locked.append(own.in_atomic_block)
        return open_target(sandbox, target)

    monkeypatch.setattr(Sandbox, "open", watched)
    cases = write("q.csv", "input,expected,output\nq,SELECT 1,SELECT 1\n")
    with pytest.raises(BadInput, match="cannot be opened"):
        launch(RunRequest(cases, database=write("bad.sqlite", "not a database")))
    assert not (Database.objects.exists() or Suite.objects.exists())

    request = RunRequest(cases, database=write("t.csv", "n\n1\n"))
    assert Waiter().start(lambda: launch(request)) == [Run.objects.get(total=1)]

    files = {
        "file": SimpleUploadedFile("more.csv", b"input,expected\nr,SELECT 2\n"),
        "database_files": SimpleUploadedFile("u.csv", b"m\n2\n"),
    }
    assert client_of(editor).post("/runs/new/", files).status_code == 302
    assert locked == [False] * 3


def test_a_log_is_not_imported_onto_a_database_that_cannot_be_opened(shared_data, write):
    path = shared_data / "formats/inspect/popularity.json"
    with pytest.raises(BadInput, match="cannot be opened"):
        import_log(read_log(path), path, database=write("t.db", "text"))
    assert not (Database.objects.exists() or Suite.objects.exists())


def test_a_query_has_a_problem_only_if_it_surely_cannot_run(four_rows):
    assert problem_with_query(four_rows, "SELECT nme FROM t") == "no such column: nme."
    assert problem_with_query(four_rows, "SELECT name FROM t") == ""
    assert "near" in problem_with_query(SqlTarget(dialect="snowflake"), "SELECT 1 FROM (")
    assert problem_with_query(SqlTarget(missing="It is away."), "SELECT nme") == ""
