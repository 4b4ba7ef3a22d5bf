"""Making a `Database` from a place that an admin names, or from files that anyone uploads."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.files.storage import default_storage
from django.db import connection

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.text import storable
from runs.suites import limits
from runs.suites.databases import addresses, dbt, files
from runs.suites.databases.layout import TABLE_SUFFIXES, Layout, is_journal, list_files
from runs.suites.models import Database, unused_name
from runs.suites.readers import InputFile

if TYPE_CHECKING:
    from judges.core.sql.schema.dbt.project import Project

_FORMS = "a SQLite or DuckDB file, a .sql script, or CSV or Parquet tables"


def database_at(location: str | Path, *, schema: bool = False, copy: bool = False) -> Database:
    """The database at a path or URL. Only a local command or an admin may name one.

    Files are read where they are, unless `copy` is set or workers may be on other hosts.
    """
    if addresses.is_url(str(location)):
        if schema:
            raise BadInput("A schema is a file of DDL or a folder of them, not a URL.")
        url, password = addresses.split_password(str(location))
        database = _saved(addresses.database_name(url).strip("{}"), location=url)
        if password and password != database.password:
            database.password = password
            database.save(update_fields=["password"])
        return database
    if schema and dbt.is_project(typed_path(location)):
        return dbt_at(location)
    path = checked_path(location, schema=schema)
    needs_folder = path.is_file() and path.suffix.lower() in (".zip", *TABLE_SUFFIXES)
    if not (copy or needs_folder or connection.vendor != "sqlite"):
        return _saved(path.name, location=str(path))
    if path.is_dir():
        return _stored(path.name, list_files(path), schema)
    return uploaded_database(list_files(path), schema=schema)


def dbt_at(location: str | Path) -> Database:
    """A dbt project as it is now, stored as a schema."""
    return _stored_project(dbt.project_at(location))


def uploaded_dbt(uploads: Mapping[str, Path]) -> Database:
    return _stored_project(dbt.read_project(uploads.values()))


def _stored_project(project: "Project") -> Database:
    with dbt.as_file(project) as path:
        return _saved(f"{project.name} (dbt)", files=_hashes({path.name: path}), main=path.name)


def checked_path(location: str | Path, *, schema: bool = False) -> Path:
    """The absolute path, if there is something at it that could be a database."""
    path, what = typed_path(location).resolve(), "schema" if schema else "database"
    if not path.exists():
        raise BadInput(f"The {what} {location} does not exist.")
    if not (path.is_file() or path.is_dir()):
        raise BadInput(f"The {what} {location} is neither a file nor a folder.")
    if storable(str(path)) != str(path):
        raise BadInput(f"The path of the {what} {storable(str(location))} is not valid UTF-8.")
    addresses.check_not_own(path)
    if path.is_dir():
        _layout(path.name, list_files(path), schema)
    return path


def uploaded_database(uploads: Mapping[str, Path], *, schema: bool = False) -> Database:
    """Stores files, by name: one database, several, tables, or a zip archive of any of these.

    Nothing here opens a database or runs a script: see `opening`.
    """
    names = [name for name in uploads if not is_journal(name)] or list(uploads)
    first = names[0]
    if schema and all(name.lower().endswith(".json") for name in names):
        return uploaded_dbt(uploads)
    if len(names) == 1 and first.lower().endswith(".zip"):
        with tempfile.TemporaryDirectory() as folder:
            unpacked = _unpack(InputFile(uploads[first], first), Path(folder))
            return _stored(first[: -len(".zip")], unpacked, schema)
    if len(names) == 1 and not first.lower().endswith(TABLE_SUFFIXES):
        return _saved(first, files=_hashes(uploads), main=first)
    name = first if len(names) == 1 else f"{first} and {len(names) - 1} more"
    return _stored(name, uploads, schema)


def identity(database: Database) -> str:
    return digest(database.location, database.files, database.main)


def delete(database: Database) -> None:
    """Remove a database that no suite uses, with the stored files that no other one shares."""
    database.delete()
    for name in set(map(files.stored_name, database.files.values())) - stored_names():
        default_storage.delete(name)


def stored_names() -> set[str]:
    """The name in storage of every file that some database uses."""
    listed = Database.objects.values_list("files", flat=True)
    return {files.stored_name(sha256) for hashes in listed for sha256 in hashes.values()}


def _stored(name: str, paths: Mapping[str, Path], schema: bool) -> Database:
    layout = _layout(name, paths, schema)
    used = {
        file: paths[file] for entry in layout.entries.values() for file in layout.files_of(entry)
    }
    return _saved(name, files=_hashes(used))


def _layout(name: str, paths: Mapping[str, Path], schema: bool) -> Layout:
    layout = Layout(paths, schemas=schema)
    if not layout.entries:
        wanted = "schema: a file NAME.sql" if schema else f"database: {_FORMS}"
        raise BadInput(f"{name} holds no {wanted}.")
    return layout


def _hashes(paths: Mapping[str, Path]) -> dict[str, str]:
    for path in paths.values():
        addresses.check_not_own(path)
    return {name: files.store(path) for name, path in paths.items()}


def _saved(name: str, **fields: Any) -> Database:
    database = Database(**fields)
    database.digest = identity(database)
    if known := Database.objects.filter(digest=database.digest).first():
        return known
    database.name = unused_name(Database, name)
    database.save()
    return database


def _unpack(source: InputFile, folder: Path) -> dict[str, Path]:
    found = source.unpack(folder, limits.EXPANDED_BYTES, lambda name: not name.startswith("/"))
    unpacked = {tuple(name.split("/")): path for name, path in found.items()}
    # A zipped folder has that folder's name before every path.
    while len({parts[0] for parts in unpacked}) == 1 and min(map(len, unpacked)) > 1:
        unpacked = {parts[1:]: path for parts, path in unpacked.items()}
    return {"/".join(parts): path for parts, path in unpacked.items()}
