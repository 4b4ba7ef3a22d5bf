"""Storing cases as a version of a suite. On any error, nothing is stored."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import IO, Any

import orjson
from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError, transaction

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.expected import results
from judges.core.paths import typed_path
from judges.core.text import storable
from judges.library.versioned import publish
from runs.suites import bulk, corrections, limits
from runs.suites.alternatives import accepted_queries
from runs.suites.binding import Binding, Place
from runs.suites.cases import Draft, holds_queries, holds_results, open_cases, read_cases
from runs.suites.expected_rows import with_expected_rows
from runs.suites.models import Case, Suite, SuiteVersion, unused_name
from runs.suites.other_tools import converted
from runs.suites.readers import SUFFIXES, Table, file_stem, table_of
from runs.suites.result_files import INSTANCE_ID, NO_FILES, SCRIPT_FILES, NamedFiles
from runs.suites.uploads import on_disk

_COLUMNS = (
    "version_id", "position", "key", "digest", "database", "input", "context", "output",
    "metadata", "expected", "messages", "output_details",
)  # fmt: skip
DRAFT_FIELDS = [field.name for field in fields(Draft)]


@dataclass(slots=True)
class Staged:
    """Cases that wait on disk to be stored.

    `questions` is a hash of their ids and what they ask, and `content` a hash of everything.
    """

    spool: IO[bytes]
    size: int = 0
    questions: str = ""
    content: str = ""
    has_outputs: bool = False
    has_results: bool = False
    metadata_fields: dict[str, None] = field(default_factory=dict)

    def drafts(self) -> Iterator[Draft]:
        self.spool.seek(0)
        for line in self.spool:
            key, _, database, text, context, output, *values = _values(line)
            metadata, expected, messages, rest = (orjson.loads(each or "null") for each in values)
            yield Draft(key, text, expected, output, database, context, messages, metadata, rest)

    def insert(self, version: SuiteVersion) -> None:
        self.spool.seek(0)
        for batch in bulk.light_batches(enumerate(self.spool), lambda each: len(each[1])):
            bulk.insert(Case, _COLUMNS, ((version.pk, n, *_values(line)) for n, line in batch))


@contextmanager
def staged(drafts: Iterable[Draft]) -> Iterator[Staged]:
    """Read and check all the cases first, which keeps memory flat and the write lock short."""
    questions, content = hashlib.blake2b(digest_size=16), hashlib.blake2b(digest_size=16)
    with tempfile.TemporaryFile(buffering=limits.MEGABYTE) as spool:
        cases, written = Staged(spool), 0
        for draft in drafts:
            asked = digest(
                draft.messages or draft.input, draft.expected, draft.context, draft.database
            )
            line = orjson.dumps(_row(draft, asked), option=orjson.OPT_APPEND_NEWLINE)
            written += spool.write(line)
            content.update(line)
            questions.update(f"{asked}{draft.key}\0".encode())
            cases.size += 1
            cases.has_outputs |= draft.output is not None
            cases.has_results |= bool(results(draft.expected)) or "output_rows" in (
                draft.output_details or ()
            )
            cases.metadata_fields.update(dict.fromkeys(draft.metadata))
            if written > limits.CASES_BYTES:
                most = limits.megabytes(limits.CASES_BYTES)
                raise BadInput(f"The cases come to more than {most}.")
        cases.questions, cases.content = questions.hexdigest(), content.hexdigest()
        yield cases


def _row(draft: Draft, asked: str) -> list[Any]:
    """Details are left out if there are none, so that such cases hash as they always have."""
    values = [draft.metadata, draft.expected, draft.messages, *filter(None, [draft.output_details])]
    return [draft.key, asked, draft.database, draft.input, draft.context, draft.output] + [
        None if value is None else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
        for value in values
    ]


def _values(line: bytes) -> list[Any]:
    """A spooled row, with a value for each column after the version and the position."""
    return [*orjson.loads(line), None][: len(_COLUMNS) - 2]


def find_or_import_suite(
    cases: Any, *, name: str = "", origin: str = "", **options: Any
) -> SuiteVersion:
    """The version for cases given in any way: a path, an upload, records, or a suite's name.

    With no `cases`, it is the stored suite of this `name`. Options are those of `_store`.
    """
    if isinstance(cases, UploadedFile):
        source = f"{options['author'].username}@{origin}" if origin else ""
        with on_disk([cases]) as paths:
            return import_suite(*paths.values(), name=name, uploaded=True, source=source, **options)
    if not isinstance(cases, str | Path | None):
        return store_cases(name, cases, **options)
    if cases is not None and typed_path(cases).is_file():
        return import_suite(cases, name=name, **options)
    if version := suite_named(name if cases is None else str(cases)):
        binding = Binding.to(*(options.get(part) for part in ("database", "schema", "dialect")))
        return rebind(version, binding, options.get("author"), options.get("expected_rows"))
    if cases is None:
        raise BadInput(
            f"There is no suite named {name!r}." if name else "Name a stored suite, or send cases."
        )
    if Path(cases).suffix.lower() in (*SUFFIXES, ".gz"):
        raise BadInput(f"{cases} does not exist.")
    raise BadInput(f"{cases} is neither a file nor the name of a stored suite.")


def import_suite(
    path: str | Path, *, uploaded: bool = False, source: str = "", **options: Any
) -> SuiteVersion:
    """A file's cases. One that was `uploaded` has no path of its own, but may give a `source`."""
    table = open_cases(path, options.get("mapping"))
    file = table.source.path.resolve()
    stem = file_stem(file)
    if uploaded:
        return _store(table, [stem], source, **options)
    files = NamedFiles(table.source.path.parent)
    return _store(table, [stem, f"{file.parent.name}-{stem}"], str(file), files=files, **options)


def store_cases(name: str, rows: Any, fallback_name: str = "cases", **options: Any) -> SuiteVersion:
    """Records in memory. An empty `name` finds a suite, or makes one with the fallback name."""
    table = converted(table_of(rows, name or fallback_name), options.get("mapping"))
    files = NO_FILES if options.get("author") else SCRIPT_FILES
    return _store(table, [fallback_name], "", name=name, files=files, **options)


def suite_named(name: str) -> SuiteVersion | None:
    """The current version of the suite with this name."""
    suite = Suite.objects.filter(name=storable(name)).first()
    return suite.current if suite else None


def rebind(
    version: SuiteVersion, binding: Binding, author: Any = None, expected_rows: Any = None
) -> SuiteVersion:
    """The version's cases on another database, schema or dialect, or with other recorded rows."""
    binding = binding.over(Binding.of(version))
    if binding == Binding.of(version) and not expected_rows:
        return version

    def read() -> Iterator[Draft]:
        return _as_sql(drafts_of(version.head.original or version))

    with staged(with_expected_rows(read, expected_rows) if expected_rows else read()) as cases:
        return _set_cases(version.head, cases, binding.for_sql(), author)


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


def _store(
    table: Table,
    new_names: list[str],
    source: str,
    *,
    name: str = "",
    database: Place = None,
    schema: Place = None,
    dialect: str | None = "",
    mapping: Mapping[str, str] | None = None,
    author: Any = None,
    inherit: bool = False,
    expected_rows: Any = None,
    files: NamedFiles = NO_FILES,
) -> SuiteVersion:
    """The table's cases, as a version of the suite with this `name`.

    With no name, they join the suite from the same `source`, else one that asks the same
    questions, else a new one. With `inherit`, it keeps the database, schema and dialect not given.
    """
    places = (database, schema, dialect)
    sql = bool(expected_rows) or holds_results(table, mapping, files)
    sql = sql or any(places) or holds_queries(table, mapping)
    if expected_rows and {"id", INSTANCE_ID} & next(iter(table)).cells.keys() == {INSTANCE_ID}:
        mapping = {"id": INSTANCE_ID, **(mapping or {})}
    read = partial(read_cases, table, mapping, sql=sql, files=files)
    drafts = with_expected_rows(read, expected_rows) if expected_rows else read()
    with staged(drafts) as cases, transaction.atomic():
        binding = Binding.to(*places).for_sql() if sql or cases.has_results else Binding()
        suite = _suite_for(cases, name, new_names, storable(source))
        if inherit and suite.current:
            binding = binding.over(Binding.of(suite.current))
        with corrections.reported(suite, table.source.note):
            if binding.is_sql and not sql:
                with staged(_as_sql(cases.drafts())) as queries:
                    return _set_cases(suite, queries, binding, author)
            return _set_cases(suite, cases, binding, author)


def _suite_for(cases: Staged, name: str, new_names: list[str], source: str) -> Suite:
    if name := storable(name).strip():
        if len(name) > limits.NAME_CHARACTERS:
            raise BadInput(f"A suite's name may have {limits.NAME_CHARACTERS} characters.")
        return Suite.objects.get_or_create(name=name, defaults={"source": source})[0]
    while True:
        suites = Suite.objects.order_by("archived", "pk")
        known = suites.filter(source=source).first() if source else None
        if known := known or suites.filter(versions__questions=cases.questions).first():
            known.source = known.source or source
            return known
        # If another process takes the name first, it may well have stored the same file.
        with suppress(IntegrityError), transaction.atomic():
            return Suite.objects.create(name=unused_name(Suite, *new_names), source=source)
