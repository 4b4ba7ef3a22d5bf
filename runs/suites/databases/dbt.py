"""Reading a dbt project, from its folder or from uploads, into the one file that is stored."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.sql.schema.dbt import SUFFIX
from judges.core.text import counted
from runs.suites.databases.addresses import is_url
from runs.suites.models import Database
from runs.suites.readers import InputFile

if TYPE_CHECKING:
    from judges.core.sql.schema.dbt.project import Project

PROJECT_FILE, MANIFEST, CATALOG = "dbt_project.yml", "manifest.json", "catalog.json"


def is_project(path: Path) -> bool:
    """Whether the path is meant as a dbt project, and not as a database or DDL."""
    if path.is_dir():
        return (path / PROJECT_FILE).is_file()
    return path.suffix.lower() == ".json"


def is_project_place(place: Database) -> bool:
    if place.location:
        return not is_url(place.location) and is_project(Path(place.location))
    return place.main.endswith(SUFFIX)


def project_at(location: str | Path) -> "Project":
    """From a project's folder, its target folder or its manifest."""
    path = typed_path(location)
    if not path.exists():
        raise BadInput(
            f"The dbt project {location} does not exist. Give its folder, or the {MANIFEST} that "
            "`dbt docs generate` writes."
        )
    if path.is_dir() and not (is_project(path) or (path / MANIFEST).is_file()):
        raise BadInput(f"{location} is not a dbt project: it has no {PROJECT_FILE} or {MANIFEST}.")
    if path.is_dir():
        path = (_target_folder(path) if (path / PROJECT_FILE).is_file() else path) / MANIFEST
    if not path.is_file():
        raise BadInput(f"There is no file {path}. Run `dbt docs generate` in the project first.")
    beside = [file for file in [path.with_name(CATALOG)] if file.is_file() and file != path]
    return read_project([path, *beside], path.with_name("compiled"))


def read_project(paths: Iterable[Path], compiled: Path | None = None) -> "Project":
    """From a manifest, with or without a catalogue, or from a project as it is stored."""
    # Imported late: their models take a while to build.
    from judges.core.sql.schema.dbt.artifacts import Catalog, Manifest, read_artifact
    from judges.core.sql.schema.dbt.manifest import distil, is_defined_by_sql
    from judges.core.sql.schema.dbt.project import Project

    read = [(path, read_artifact(path)) for path in paths]
    catalogs = [each for _, each in read if isinstance(each, Catalog)]
    others = [(path, each) for path, each in read if not isinstance(each, Catalog)]
    if len(others) != 1 or len(catalogs) > 1:
        raise BadInput(
            f"A dbt project is one {MANIFEST}, with its {CATALOG} if there is one. "
            "`dbt docs generate` writes both in the project's target folder."
        )
    [(path, manifest)] = others
    if isinstance(manifest, Project):
        return manifest
    assert isinstance(manifest, Manifest)
    project = distil(manifest, catalogs[0] if catalogs else Catalog(), compiled)
    if not project.relations:
        raise BadInput(f"{path.name} has no model, seed or source. Add one and run `dbt compile`.")
    uncompiled = sum(
        is_defined_by_sql(node) and not (node.compiled_code or project.relations[key].sql)
        for key, node in manifest.nodes.items()
        if key in project.relations
    )
    if uncompiled:
        InputFile(path, path.name).note(
            f"it has no compiled SQL for {counted(uncompiled, 'model')}, so counterexamples may "
            "not respect how the tables are built. Run `dbt docs generate`."
        )
    return project


def summary(project: "Project") -> str:
    relations = project.relations.values()
    tests = sum(len(relation.tests) for relation in relations)
    found = (
        f"The dbt project {project.name}, for {project.adapter or 'an unknown adapter'}, has "
        f"{counted(len(relations), 'relation')} and {counted(tests, 'test')} to use as constraints."
    )
    if unlisted := sum(not (each.complete or each.ephemeral) for each in relations):
        found += (
            f" No catalogue lists the columns of {counted(unlisted, 'relation')}: give a database "
            "too, or run `dbt docs generate`."
        )
    return found


@contextmanager
def as_file(project: "Project") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, re.sub(r"\W", "_", project.name, flags=re.ASCII)[:100] + SUFFIX)
        path.write_bytes(project.as_bytes())
        yield path


def _target_folder(project: Path) -> Path:
    if chosen := os.environ.get("DBT_TARGET_PATH"):
        return project / chosen
    try:
        with (project / PROJECT_FILE).open("rb") as file:
            settings = yaml.safe_load(file)
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        settings = None
    if not isinstance(settings, dict):
        raise BadInput(f"{PROJECT_FILE} cannot be read. `dbt parse` will say what is wrong.")
    folder = str(settings.get("target-path") or "target")
    if "{" in folder:
        raise BadInput(f"The project's target-path has Jinja. Give the path of its {MANIFEST}.")
    return project / folder
