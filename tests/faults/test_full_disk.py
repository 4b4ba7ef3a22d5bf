import errno
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from django.conf import settings
from django.db import connection

from runs.execution import control
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.suites.databases.catalog import database_at
from runs.suites.store import store_cases
from tests.support.installation import Installation, eventually
from tests.support.launching import start

REFUSE = """
CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE 'could not extend file' USING ERRCODE = 'disk_full'; END $$;
CREATE TRIGGER no_room BEFORE INSERT ON results_judgement EXECUTE FUNCTION no_room()
"""


@contextmanager
def full_database(worker, monkeypatch):
    """SQLite is held to its size. The tests' PostgreSQL is shared, so it only gives the error."""
    if connection.vendor == "postgresql":
        connection.cursor().execute(REFUSE)
        try:
            yield
        finally:
            connection.cursor().execute("DROP FUNCTION no_room CASCADE")
    else:
        connection.cursor().execute("VACUUM")
        options = connection.settings_dict["OPTIONS"]
        with monkeypatch.context() as patched:
            patched.setitem(options, "init_command", "PRAGMA max_page_count=1")
            worker.runtime.database.close()
            yield


def test_a_worker_keeps_what_it_paid_for_until_there_is_room(worker, provider, monkeypatch, caplog):
    run = start(40)
    with full_database(worker, monkeypatch):
        scoring = worker.begin()
        eventually(lambda: "The disk is full" in caplog.text)
    scoring.result()
    run.refresh_from_db()
    assert (run.state, run.counts["pass"], provider.count) == ("done", 40, 40)


def test_no_room_for_a_database_pauses_the_run_and_spoils_no_case(worker, tmp_path, monkeypatch):
    def no_room(*files):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "roomy.sql").write_text("CREATE TABLE roomy (n INTEGER);")
    cases = [{"input": "?", "expected": "SELECT 1", "output": "SELECT 1"}]
    database = database_at(tmp_path / "roomy.sql", copy=True)
    version = store_cases("", cases, database=database, dialect="sqlite")
    (run,) = launch(RunRequest(version, name="run", judges=["exact"]))
    # As on a worker's own host, which has no copy yet.
    shutil.rmtree(settings.HOME / "databases")
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "copyfileobj", no_room)
        assert (worker.work(run).state, run.scored) == ("paused", 0)
    assert "The disk is full" in run.reason
    control.resume(run)
    assert worker.work(run).counts["pass"] == 1


@pytest.fixture
def small_disk(tmp_path):
    (home := tmp_path / "home").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        with Installation(tmp_path) as installation:
            yield installation
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


def test_a_command_names_a_full_disk_and_its_run_resumes(small_disk):
    small_disk.python("from tests.support.launching import start; start(3000, judges=['exact'])")
    filler = small_disk.home / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk.home).free - 200_000))
    said = small_disk.run("resume", 1, status=4)
    assert "The disk is full" in said.stderr
    assert "evalsite resume 1" in said.stdout + said.stderr
    assert "Traceback" not in said.stderr

    filler.unlink()
    assert small_disk.json("resume", 1)["counts"]["fail"] == 3000
