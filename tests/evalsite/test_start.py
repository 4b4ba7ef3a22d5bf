import json

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from evalsite import start
from judges.core.errors import BadInput

BOTH_WAYS = """
import json
from django.core.management import call_command
from evalsite.backups.restoring import drop_tables
from tests.support.schema import schema

call_command("makemigrations", check=True, dry_run=True, verbosity=0)
call_command("migrate", check=True, verbosity=0)
quick = schema()
drop_tables()
call_command("migrate", verbosity=0)
print(json.dumps([quick, schema()]))
"""


def test_commands_that_start_together_on_a_new_home_all_succeed(installation):
    processes = [installation.start("link") for _ in range(3)]
    assert all("/sign-in/" in process.communicate(timeout=120)[0] for process in processes)


def test_a_new_home_has_the_tables_that_the_migrations_build(installation):
    quick, migrated = json.loads(installation.python(BOTH_WAYS))
    assert "judged_once" in str(quick["results_judgement"])
    assert quick.keys() == migrated.keys()
    # Django's migration gives this table of its own a wider id than its model has. It stays empty.
    for table in quick.keys() - {"auth_group_permissions"}:
        assert quick[table] == migrated[table], table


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
