"""Loading a backup: its tables are built as they were then, filled, and migrated."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.cache import cache
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState

from evalsite import start
from evalsite.backups import rows
from evalsite.backups.manifest import FORMAT, NAME, Manifest, Stamp, file_member, table_member
from judges import __version__
from judges.core.errors import BadInput
from judges.library.models import Endpoint, Judge, JudgeVersion
from runs.accounts.models import Token, User
from runs.execution import presence
from runs.execution.models import Worker
from runs.execution.outages import first_line
from runs.results.models import Decision, Run
from runs.results.removal import shrink_file
from runs.solvers.models import Prompt, SolverVersion
from runs.suites.databases import catalog, files
from runs.suites.models import Database, Suite

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, NotImplementedError, ValueError)


def restore(path: Path, replace: bool = False) -> Manifest:
    """Make this installation the one in the backup. If anything fails, nothing has changed."""
    with _opened(path) as archive, start.installation_lock():
        manifest = _manifest(archive, path)
        if live := presence.live_workers():
            hosts = ", ".join(sorted({worker.host.partition(" ")[0] for worker in live}))
            raise BadInput(f"Stop Evalsite's servers and workers first. One is running on {hosts}.")
        if not replace and (held := _holdings()):
            raise BadInput(
                f"This installation already holds {held}. Restore into a new one, or add "
                "--replace to discard all that it holds."
            )
        before = catalog.stored_names()
        try:
            _replace_everything(archive, manifest)
        except BaseException:
            _drop_files(set(manifest.files) - before)
            raise
        _drop_files(before - set(manifest.files))
    cache.clear()
    shrink_file()
    return manifest


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    with file:
        if not zipfile.is_zipfile(file):
            raise BadInput(f"{path} is not an Evalsite backup, or its end is missing.")
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except BadInput:
            raise
        except _DAMAGE as error:
            raise BadInput(f"{path} is damaged: {first_line(error)}. Nothing changed.") from None
        except (DataError, IntegrityError) as error:
            cause = " ".join(str(error).split())[:500]
            raise BadInput(f"The database refused {path}: {cause} Nothing changed.") from None


def _manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    if NAME not in archive.namelist():
        raise BadInput(f"{path} is not an Evalsite backup: it has no {NAME}.")
    text = archive.read(NAME)
    stamp = Stamp.model_validate_json(text)
    if stamp.format <= FORMAT and _numbers(stamp.release) <= _numbers(__version__):
        manifest = Manifest.model_validate_json(text)
        if set(manifest.migrations) <= MigrationLoader(None).disk_migrations.keys():
            return manifest
    raise BadInput(
        f"{path} was written by a later release of Evalsite ({stamp.release}; this is "
        f"{__version__}). Upgrade Evalsite to restore it."
    )


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def _holdings() -> str:
    """What somebody would miss. Starting the server makes only an admin with no password."""
    made: dict[str, Any] = {
        "runs": Run.objects,
        "suites": Suite.objects,
        "decisions": Decision.objects,
        "databases": Database.objects,
        "endpoints": Endpoint.objects,
        "solvers": SolverVersion.objects,
        "prompts": Prompt.objects,
        "judges of its own": Judge.objects.filter(shipped__isnull=True),
        "edited judges": JudgeVersion.objects.filter(author__isnull=False),
        "people": User.objects.exclude(username="admin", password__startswith="!"),
        "API tokens": Token.objects,
    }
    return ", ".join(name for name, rows_of in made.items() if rows_of.exists())


def _drop_files(names: set[str]) -> None:
    for name in names:
        default_storage.delete(name)


def _replace_everything(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    # SQLite changes tables inside a transaction only if its keys were switched off before it.
    with connection.constraint_checks_disabled(), transaction.atomic():
        drop_tables()
        _load_tables(archive, manifest, _migrate(set(manifest.migrations)))
        _migrate(None)
        for name in manifest.files:
            _load_file(archive, name)
        for worker in Worker.objects.values_list("pk", flat=True):
            presence.deregister(worker)
        presence.release_dead()
        start.finish_install()


def drop_tables() -> None:
    """Only Evalsite's: a PostgreSQL database may hold others."""
    with connection.schema_editor() as editor:
        for table in (*connection.introspection.django_table_names(), "django_migrations"):
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def _migrate(wanted: set[tuple[str, str]] | None) -> ProjectState:
    state = start.migrate(wanted)
    # This also defers PostgreSQL's keys again, which adding them made immediate.
    connection.check_constraints()
    return state


def _load_tables(archive: zipfile.ZipFile, manifest: Manifest, state: ProjectState) -> None:
    models = {m._meta.db_table: m for m in state.apps.get_models(include_auto_created=True)}
    for name, table in manifest.tables.items():
        with archive.open(table_member(name)) as lines:
            count = rows.load(models[name], table.columns, lines)
        if count != table.rows:
            raise ValueError(f"{name} has {count:,} of its {table.rows:,} rows")
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _load_file(archive: zipfile.ZipFile, name: str) -> None:
    with archive.open(file_member(name)) as member, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(member, copy)
        copy.flush()
        if files.stored_name(files.store(Path(copy.name))) != name:
            raise ValueError(f"{name} does not match its hash")
