import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from evalsite import start
from judges.core.errors import BadInput

WITH_A_DATA_MIGRATION = """
from django.conf import settings
from evalsite import start

start.set_up_django()
settings.MIGRATION_MODULES = {"web": "added"}
start.prepare()
"""
DATA_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]
    operations = [migrations.RunSQL("INSERT INTO accounts_signingkey (value) VALUES ('ran')")]
"""


@pytest.mark.new_home
def test_commands_that_start_together_on_a_new_home_all_succeed(installation):
    processes = [installation.start("link") for _ in range(3)]
    assert all("/sign-in/" in process.communicate(timeout=120)[0] for process in processes)


@pytest.mark.new_home
def test_a_new_database_runs_data_migrations(installation):
    (installation.folder / "added").mkdir()
    installation.write("added/__init__.py", "")
    installation.write("added/0001_data.py", DATA_MIGRATION)
    installation.script(installation.write("script.py", WITH_A_DATA_MIGRATION))
    assert installation.query("SELECT value FROM accounts_signingkey") == [("ran",)]


@pytest.mark.one_setup
def test_every_change_of_a_model_has_its_migration(installation):
    assert "No changes detected" in installation.run("makemigrations", "--check").stdout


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
