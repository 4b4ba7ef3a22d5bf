"""Storing cases as a version of a suite. On any error, nothing is stored."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.text import storable
from judges.library.versioned import publish
from runs.suites import bulk, corrections, limits
from runs.suites.alternatives import accepted_queries
from runs.suites.binding import Binding, Place
from runs.suites.cases import Draft, holds_queries, open_cases, read_cases
from runs.suites.models import Suite, SuiteVersion
from runs.suites.naming import unused_name
from runs.suites.readers import SUFFIXES, Table, file_stem, table_of
from runs.suites.staging import Staged, staged

DRAFT_FIELDS = [field.name for field in fields(Draft)]


def import_suite(
    path: str | Path,
    *,
    name: str = "",
    database: Place = None,
    schema: Place = None,
    dialect: str | None = "",
    mapping: Mapping[str, str] | None = None,
    author: Any = None,
    uploaded: bool = False,
    inherit: bool = False,
) -> SuiteVersion:
    """A file's cases, as a version of the suite with this `name`.

    With no name, they join the suite that came from the same path (unless the file was
    `uploaded`), else one that asks the same questions, else a new one named after the file.
    With `inherit`, the suite keeps the database, schema and dialect that are not given.
    """
    table = open_cases(path, mapping)
    file = table.source.path.resolve()
    stem = file_stem(file)
    wishes = (stem,) if uploaded else (stem, f"{file.parent.name}-{stem}")
    origin = _Origin(name, wishes, "" if uploaded else storable(str(file)), inherit)
    return _store_table(table, origin, (database, schema, dialect), mapping, author)


def store_cases(
    name: str,
    rows: Any,
    *,
    database: Place = None,
    schema: Place = None,
    dialect: str | None = "",
    mapping: Mapping[str, str] | None = None,
    author: Any = None,
    fallback_name: str = "cases",
) -> SuiteVersion:
    """As `import_suite`, for any Python value that `table_of` takes.

    An empty `name` finds or makes a suite.
    """
    table = table_of(rows, name or fallback_name)
    origin = _Origin(name, (fallback_name,))
    return _store_table(table, origin, (database, schema, dialect), mapping, author)


def open_suite(reference: str | Path, **options: Any) -> SuiteVersion:
    """What a user typed: a file, with the options of `import_suite`, or a stored suite's name."""
    is_file = typed_path(reference).is_file()
    if not is_file and (version := suite_named(str(reference))):
        binding = Binding.to(*(options.get(part) for part in ("database", "schema", "dialect")))
        return rebind(version, binding, options.get("author"))
    if not is_file and Path(reference).suffix.lower() not in (*SUFFIXES, ".gz"):
        raise BadInput(f"{reference} is neither a file nor the name of a stored suite.")
    return import_suite(reference, **options)


def suite_named(name: str) -> SuiteVersion | None:
    """The current version of the suite with this name."""
    suite = Suite.objects.filter(name=storable(name)).first()
    return suite.current if suite else None


def rebind(version: SuiteVersion, binding: Binding, author: Any = None) -> SuiteVersion:
    """The version's cases on another database, schema or dialect; the rest is kept."""
    binding = binding.over(Binding.of(version))
    if binding == Binding.of(version):
        return version
    with staged(_as_sql(drafts_of(version.head.original or version))) as cases:
        return _set_cases(version.head, cases, binding, author)


def _as_sql(drafts: Iterable[Draft]) -> Iterator[Draft]:
    """Cases that were read as text, as they would have been read for a SQL suite."""
    for draft in drafts:
        if isinstance(draft.expected, str):
            draft.expected = accepted_queries(draft.expected)
        yield draft


def drafts_of(version: SuiteVersion) -> Iterator[Draft]:
    """The version's cases in order. No cursor stays open between batches."""
    rows = version.ordered_cases().values_list(*DRAFT_FIELDS)
    for start in range(0, version.size, bulk.BATCH):
        batch = rows.filter(position__gte=start, position__lt=start + bulk.BATCH)
        yield from (Draft(*row) for row in batch)


def lock(suite: Suite) -> SuiteVersion | None:
    """The suite's current version, which nobody else can replace in this transaction."""
    fields = ["current", "original", "archived"]
    suite.refresh_from_db(fields=fields, from_queryset=Suite.objects.select_for_update())
    suite.refuse_if_archived()
    return suite.current


def apply_corrections(suite: Suite, binding: Binding, author: Any) -> SuiteVersion:
    """Make the locked suite's original cases, with its corrections, its current version."""
    assert suite.original
    drafts = drafts_of(suite.original)
    if binding.is_sql and not suite.original.is_sql:
        drafts = _as_sql(drafts)
    with staged(corrections.applied(suite, drafts)) as cases:
        if not cases.size:
            raise BadInput(f"The suite {suite.name} needs a case that has not been removed.")
        return _make_current(suite, cases, binding, author)


@transaction.atomic
def _set_cases(suite: Suite, cases: Staged, binding: Binding, author: Any) -> SuiteVersion:
    """Make these the suite's original cases. Corrections to those that are unchanged stay."""
    before, earlier = lock(suite), suite.original
    suite.original = version = _make_current(suite, cases, binding, author)
    if before and earlier == version and Binding.of(before) == binding:
        suite.current = version = before
    elif earlier and corrections.carry_over(suite, earlier):
        version = apply_corrections(suite, binding, author)
    suite.save()
    version.head = suite
    return version


def _make_current(suite: Suite, cases: Staged, binding: Binding, author: Any) -> SuiteVersion:
    """A version with this content: a new one, unless the suite has had the content before."""
    places = [place and place.pk for place in (binding.database, binding.schema)]
    content = digest(cases.content, places, binding.dialect, *["sql"] * binding.sql_alone)
    suite.current = suite.versions.filter(digest=content).first()
    if suite.current is None:
        publish(
            suite,
            content,
            author=author,
            questions=cases.questions,
            size=cases.size,
            has_outputs=cases.has_outputs,
            metadata_fields=list(cases.metadata_fields)[: limits.COLUMNS],
            database=binding.database,
            schema=binding.schema,
            dialect=binding.dialect,
            is_sql=binding.is_sql,
        )
        assert suite.current
        cases.insert(suite.current)
    suite.save()
    return suite.current


class _Origin(NamedTuple):
    """Where cases came from, which decides the suite that they join."""

    name: str
    wishes: tuple[str, ...]
    source: str = ""
    inherit: bool = False


def _store_table(
    table: Table,
    origin: _Origin,
    places: tuple[Place, Place, str | None],
    mapping: Mapping[str, str] | None,
    author: Any,
) -> SuiteVersion:
    sql = any(places) or holds_queries(table, mapping)
    with staged(read_cases(table, mapping, sql=sql)) as cases, transaction.atomic():
        binding = Binding.to(*places).for_sql() if sql else Binding()
        suite = _suite_for(origin, cases)
        if origin.inherit and suite.current:
            binding = binding.over(Binding.of(suite.current))
        with corrections.reported(suite, table.source.note):
            if binding.is_sql and not sql:
                with staged(_as_sql(cases.drafts())) as queries:
                    return _set_cases(suite, queries, binding, author)
            return _set_cases(suite, cases, binding, author)


def _suite_for(origin: _Origin, cases: Staged) -> Suite:
    if name := storable(origin.name).strip():
        if len(name) > limits.NAME_CHARACTERS:
            raise BadInput(f"A suite's name may have {limits.NAME_CHARACTERS} characters.")
        return Suite.objects.get_or_create(name=name, defaults={"source": origin.source})[0]
    while True:
        suites = Suite.objects.order_by("archived", "pk")
        known = suites.filter(source=origin.source).first() if origin.source else None
        if known := known or suites.filter(versions__questions=cases.questions).first():
            known.source = known.source or origin.source
            return known
        # If another process takes the name first, it may well have stored the same file.
        with suppress(IntegrityError), transaction.atomic():
            return Suite.objects.create(
                name=unused_name(Suite, *origin.wishes), source=origin.source
            )
