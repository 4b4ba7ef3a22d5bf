"""Writing a backup."""

import hashlib
import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection, models, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from evalsite.backups import rows
from evalsite.backups.manifest import FORMAT, NAME, Manifest, Table, file_member, table_member
from judges import __version__
from judges.core.errors import BadInput
from runs.results.models import Decision, Result, Run
from runs.suites.databases.addresses import is_url
from runs.suites.databases.files import stored_name
from runs.suites.models import Database, Suite

# Whoever had the first two could sign in. Stored files go as files, and restoring sets the last.
SKIPPED = {"sessions.Session", "accounts.SigningKey", "suites.Chunk", "evalsite.Release"}
BUFFER_BYTES = 2**20


def back_up(path: Path) -> Manifest:
    """Write the installation as it was at one moment, keeping nobody waiting.

    Only this user may read the file. `path` is untouched unless the whole backup reached the disk.
    """
    if path.exists() and not _is_replaceable(path):
        raise BadInput(f"{path} is there already and is not a backup. Choose another name.")
    try:
        with (
            _drafted(path) as draft,
            _snapshot(),
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            manifest = _fill(archive)
            archive.writestr(NAME, manifest.model_dump_json())
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
    return manifest


def _is_replaceable(path: Path) -> bool:
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return NAME in archive.namelist()
    return path.is_file() and not path.stat().st_size


@contextmanager
def _drafted(path: Path) -> Iterator[io.BufferedWriter]:
    descriptor, name = tempfile.mkstemp(".part", f".{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as draft:
            yield draft
            draft.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def _snapshot() -> Iterator[None]:
    connection.ensure_connection()
    # SQLite's other transactions take the write lock as they begin. Reconnecting resets this.
    connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    finally:
        connection.close()


def _fill(archive: zipfile.ZipFile) -> Manifest:
    made, migrations = timezone.now(), sorted(MigrationRecorder(connection).applied_migrations())
    files, left_out = _add_files(archive)
    tables = {
        model._meta.db_table: _add_table(archive, model)
        for model in apps.get_models(include_auto_created=True)
        if model._meta.can_migrate(connection) and model._meta.label not in SKIPPED
    }
    counted = {"suites": Suite, "runs": Run, "results": Result, "decisions": Decision}
    counts = {name: tables[model._meta.db_table].rows for name, model in counted.items()}
    return Manifest(
        format=FORMAT,
        release=__version__,
        made=made,
        migrations=migrations,
        tables=tables,
        files=files,
        counts=counts | {"files": len(files)},
        left_out=left_out,
    )


def _add_table(archive: zipfile.ZipFile, model: type[models.Model]) -> Table:
    member = archive.open(table_member(model._meta.db_table), "w", force_zip64=True)
    count = 0
    with io.BufferedWriter(member, BUFFER_BYTES) as out:
        for line in rows.dump(model):
            out.write(line)
            count += 1
    return Table(columns=list(rows.columns_of(model)), rows=count)


def _add_files(archive: zipfile.ZipFile) -> tuple[list[str], list[str]]:
    added: dict[str, bool] = {}
    left_out = []
    for database in Database.objects.all():
        if database.location and not is_url(database.location):
            left_out.append(f"the database {database.name}, read in place at {database.location}")
        for name, sha256 in database.files.items():
            if sha256 not in added:
                added[sha256] = _add_file(archive, sha256)
            if not added[sha256]:
                left_out.append(f"{name} of {database.name}, whose stored copy is lost or damaged")
    return [stored_name(sha256) for sha256 in added if added[sha256]], left_out


def _add_file(archive: zipfile.ZipFile, sha256: str) -> bool:
    name = stored_name(sha256)
    try:
        held = default_storage.open(name)
    except FileNotFoundError:
        return False
    with held:
        if hashlib.file_digest(held, "sha256").hexdigest() != sha256:
            return False
        held.seek(0)
        with archive.open(file_member(name), "w", force_zip64=True) as member:
            shutil.copyfileobj(held, member, BUFFER_BYTES)
    return True
