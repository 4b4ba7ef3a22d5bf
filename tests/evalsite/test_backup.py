import json
import shutil
import stat
import zipfile
from pathlib import Path

import pytest
from django.db import connection

from evalsite.backups import rows, saving
from evalsite.backups.restoring import restore
from judges.core.errors import BadInput
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.results import migrations
from runs.solvers import prompts
from runs.suites.databases.catalog import database_at
from runs.suites.store import store_cases
from tests.support.launching import start

KEPT = Path(__file__).parents[1] / "fixtures" / "0.1.0" / "backup.zip"

# One process tries them all, as each would cost a second to start.
RESTORE = """
import json
from pathlib import Path
from evalsite.backups.restoring import restore
from judges.core.errors import BadInput
from runs.execution import presence

def attempt(name, replace=True):
    try:
        restore(Path(name), replace)
    except BadInput as error:
        return str(error)

said = {name: attempt(name) for name in %r}
said["occupied"] = attempt("good.zip", replace=False)
worker = presence.register(private=False)
said["busy"] = attempt("good.zip")
presence.deregister(worker)
print(json.dumps(said))
"""
LATER_MIGRATION = """
from django.db import migrations, models
from django.db.migrations.recorder import MigrationRecorder

applied = MigrationRecorder.Migration.objects.filter(app="results")

class Migration(migrations.Migration):
    dependencies = list(applied.values_list("app", "name"))
    operations = [
        migrations.AddField("run", "origin", models.TextField(db_default="newer")),
        migrations.RunSQL("UPDATE results_run SET origin = 'older'"),
    ]
"""
RESTORE_LATER = """
import sys
from pathlib import Path
from django.conf import settings
from evalsite.backups.restoring import restore

sys.path.append(".")
settings.MIGRATION_MODULES = {"results": "later"}
restore(Path("good.zip"), replace=True)
"""


def altered(path, member, change):
    with zipfile.ZipFile(KEPT) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(name, change(data) if name.startswith(member) else data)


def with_manifest(**fields):
    return lambda data: json.dumps(json.loads(data) | fields)


def test_a_backup_holds_one_moment_of_a_run_and_keeps_no_writer_waiting(
    worker, tmp_path, monkeypatch
):
    (tmp_path / "t.sql").write_text("CREATE TABLE t (n INTEGER);")
    database_at(tmp_path / "t.sql", copy=True)
    worker.work(start(2, judges=["exact"]))
    version = store_cases("late", [{"input": "?", "expected": "a", "output": "a"}] * 5)
    (run,) = launch(RunRequest(version, name="late", judges=["exact"]))
    dump = rows.dump

    def dump_while_the_run_ends(model):
        if model._meta.label == "results.Result":
            worker.begin().result()
        return dump(model)

    monkeypatch.setattr(rows, "dump", dump_while_the_run_ends)
    manifest = saving.back_up(tmp_path / "all.zip")
    run.refresh_from_db()
    assert (run.state, manifest.tables["results_judgement"].rows) == ("done", 2)
    assert manifest.counts == {"suites": 2, "runs": 2, "results": 7, "decisions": 0, "files": 1}
    assert not {"django_session", "accounts_signingkey"} & manifest.tables.keys()
    assert stat.S_IMODE((tmp_path / "all.zip").stat().st_mode) == 0o600


def test_a_backup_that_fails_leaves_the_earlier_one(transactional_db, tmp_path, monkeypatch):
    path = tmp_path / "all.zip"
    saving.back_up(path)
    earlier = path.read_bytes()
    monkeypatch.setattr(rows, "dump", lambda model: connection.cursor().execute("nonsense"))
    with pytest.raises(Exception, match="nonsense"):
        saving.back_up(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (earlier, [path])

    (tmp_path / "notes.txt").write_text("Mine.")
    for name, cause in (("notes.txt", "not a backup"), ("no/all.zip", "cannot be written")):
        with pytest.raises(BadInput, match=cause):
            saving.back_up(tmp_path / name)


def test_a_prompt_alone_is_not_restored_over(transactional_db, tmp_path):
    saving.back_up(tmp_path / "empty.zip")
    prompts.save("terse", prompts.checked({"template": "Briefly: {question}"}))
    with pytest.raises(BadInput, match="already holds prompts"):
        restore(tmp_path / "empty.zip")


def test_a_restore_is_all_or_nothing_and_says_why_it_refuses(installation):
    folder = installation.folder
    installation.run("restore", KEPT, "--replace")
    assert installation.json("backup", "good.zip")["runs"] == 4
    before = installation.query("SELECT id, verdict FROM results_result ORDER BY id")

    (folder / "cut.zip").write_bytes(KEPT.read_bytes()[:-200])
    altered(folder / "file.zip", "files/", lambda data: data + b"--")
    altered(folder / "short.zip", "tables/results_trail", lambda data: data.partition(b"\n")[2])
    altered(folder / "later.zip", "manifest", with_manifest(release="99.0"))
    altered(folder / "migrated.zip", "manifest", with_manifest(migrations=[["results", "9999_x"]]))
    causes = {
        "absent.zip": "cannot be read",
        "cut.zip": "its end is missing",
        "file.zip": "does not match its hash",
        "short.zip": "results_trail has",
        "later.zip": "later release of Evalsite (99.0",
        "migrated.zip": "later release",
    }
    said = json.loads(installation.python(RESTORE % list(causes)))
    for name, cause in (causes | {"occupied": "--replace", "busy": "Stop Evalsite's"}).items():
        assert cause in said[name]
    assert installation.query("SELECT id, verdict FROM results_result ORDER BY id") == before

    (installation.home / "cache").mkdir(exist_ok=True)
    (stale := installation.home / "cache" / "stale.djcache").touch()
    shutil.copytree(migrations.__path__[0], folder / "later")
    installation.write("later/0999_later.py", LATER_MIGRATION)
    installation.python(RESTORE_LATER)
    assert installation.query("SELECT DISTINCT origin FROM results_run") == [("older",)]
    assert installation.query("SELECT id, verdict FROM results_result ORDER BY id") == before
    assert not stale.exists()
