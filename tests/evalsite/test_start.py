import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from evalsite import start
from judges.core.errors import BadInput


def test_commands_that_start_together_on_a_new_home_all_succeed(installation):
    processes = [installation.start("link") for _ in range(3)]
    assert all("/sign-in/" in process.communicate(timeout=120)[0] for process in processes)
    # Tables built from the models must be what the migrations would have built.
    installation.run("makemigrations", "--check", "--dry-run")
    installation.run("migrate", "--check")


def test_the_migrations_build_a_database_that_works(installation):
    installation.run("migrate")
    suite = installation.write("cases.jsonl", [{"input": "?", "expected": "a", "output": "a"}])
    assert installation.json("run", suite)["runs"][0]["pass_rate"] == 1


@pytest.mark.django_db(transaction=True)
def test_a_database_from_a_later_release_is_refused():
    recorder = MigrationRecorder(connection)
    recorder.record_applied("results", "9999_from_the_future")
    try:
        with pytest.raises(BadInput, match="later release"):
            start.prepare()
    finally:
        recorder.flush()


def test_django_finds_no_problem(db):
    call_command("check", fail_level="WARNING")
