"""From what a request says of a suite to a stored version, under the rules of the browser."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

from django.core.exceptions import PermissionDenied
from ninja import UploadedFile
from ninja.params.functions import File
from pydantic import Field

from judges.core.errors import BadInput
from runs.accounts.models import User
from runs.api.wire import Body, Name, Text
from runs.suites import limits
from runs.suites.binding import Binding
from runs.suites.databases import addresses, catalog
from runs.suites.models import Database, Suite, SuiteVersion
from runs.suites.store import import_suite, rebind, store_cases, suite_named
from runs.suites.uploads import on_disk, uploaded_place

Records = Annotated[list[dict[str, Any]], Field(fail_fast=True, max_length=limits.ROWS)]
# A parameter named `schema` would hide a method of the model that is made for it.
SchemaFiles = Annotated[list[UploadedFile], File(alias="schema")]

_PLACE = "The name of a stored one. An admin may also give an absolute path on the server"


class Reading(Body):
    """How cases are read, and where their SQL runs."""

    database: Text = Field("", description=f"{_PLACE}, or a PostgreSQL URL.")
    schema_name: Text = Field("", alias="schema", description=f"DDL with no rows. {_PLACE}.")
    dialect: Name = Field("", description="A sqlglot dialect")
    columns: dict[Name, Text] = Field(
        {}, max_length=20, description='The header that holds a field, as in {"input": "text"}'
    )
    origin: Text = Field(
        "",
        description="Where an uploaded file came from, such as its path. With no suite named, a "
        "person's files of one origin are versions of one suite.",
    )


@contextmanager
def bound(
    reading: Reading,
    author: User,
    database: Sequence[UploadedFile] = (),
    schema: Sequence[UploadedFile] = (),
) -> Iterator[Binding]:
    """The suite's database, schema and dialect. Enter this before the transaction."""
    named = _place("database", reading.database, author)
    named_schema = _place("schema", reading.schema_name, author)
    with (
        uploaded_place("database", database, named) as rows,
        uploaded_place("schema", schema, named_schema) as tables,
    ):
        yield Binding.to(rows, tables, reading.dialect)


def version_of(
    name: str,
    cases: Records | UploadedFile | None,
    reading: Reading,
    binding: Binding,
    author: User,
) -> SuiteVersion:
    """These cases as a version of the named suite, or with no cases, the suite as it is stored."""
    if cases is None:
        if version := suite_named(name):
            return rebind(version, binding, author)
        raise BadInput(
            f"There is no suite named {name!r}." if name else "Name a stored suite, or send cases."
        )
    options: dict[str, Any] = {
        "database": binding.database,
        "schema": binding.schema,
        "dialect": binding.dialect,
        "mapping": reading.columns,
        "author": author,
    }
    if isinstance(cases, list):
        return store_cases(name, cases, **options)
    source = f"{author.username}@{reading.origin}" if reading.origin else ""
    if source and not name and (known := Suite.objects.filter(source=source).first()):
        name = known.name
    with on_disk([cases]) as paths:
        version = import_suite(*paths.values(), name=name, uploaded=True, **options)
    Suite.objects.filter(pk=version.head_id, source="").update(source=source)
    return version


def _place(part: str, given: str, author: User) -> Database | None:
    if not given:
        return None
    if stored := Database.objects.filter(name=given).first():
        return stored
    if not (addresses.is_url(given) or given.startswith("/")):
        # What was given is not repeated: it could be an address with a password.
        raise BadInput(f"No stored {part} has that name. Upload its files instead.")
    if not author.can_admin:
        raise PermissionDenied(
            f"Only an admin may name a server path or a URL as a {part}. Upload its files, or "
            "give the name of a stored one."
        )
    return catalog.database_at(given, schema=part == "schema")
