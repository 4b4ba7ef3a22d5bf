"""The first step: pick a stored suite, or upload one with a preview of its columns."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.core.expected import results
from judges.core.sql.dialects import dialect_names
from runs.accounts.models import Role, User
from runs.accounts.roles import check_role, person, requires
from runs.results.imports import ARCHIVE_SUFFIX, import_log, read_log
from runs.suites import limits
from runs.suites.admin import LocationInput, url_forms
from runs.suites.binding import schema_or_dbt
from runs.suites.cases import open_cases, open_records, read_cases
from runs.suites.columns import ALIASES, match_columns
from runs.suites.databases import dbt
from runs.suites.databases.addresses import split_password
from runs.suites.databases.opening import atomic_after_opening, check_databases
from runs.suites.expected_rows import with_expected_rows
from runs.suites.models import Database, Suite
from runs.suites.other_tools import converted, with_traces_joined
from runs.suites.other_tools.messages import written
from runs.suites.paths import paths_in
from runs.suites.readers import SUFFIXES
from runs.suites.readers.input_file import collected_notes
from runs.suites.readers.result_file import RESULT_SUFFIXES
from runs.suites.store import import_suite
from runs.suites.uploads import on_disk, uploaded_place
from runs.web.forms import go_to
from runs.web.parameters import errors_on
from runs.web.runs.new_run.forms import FilesField, show

SHOWN_ROWS = 5
SHOWN_PATHS = 200
# The fields whose column can be chosen, with their labels.
FIELDS = {field: field for field in ALIASES} | {
    "contexts": "passages",
    "tool_calls": "tool calls",
    "messages": "messages",
}


class SuiteForm(forms.Form):
    file = forms.FileField(
        label="File of cases",
        widget=forms.FileInput({"accept": ",".join((*SUFFIXES, ARCHIVE_SUFFIX, ".gz"))}),
        help_text="CSV, TSV, JSON, JSON Lines, YAML, xlsx or Parquet. Also conversations, traces "
        "and data sets from other tools, and results from Inspect or promptfoo.",
    )
    name = forms.CharField(
        label="Suite name",
        max_length=limits.NAME_CHARACTERS,
        required=False,
        widget=forms.TextInput({"placeholder": "The file's name"}),
        help_text="The name of a stored suite makes this file its next version.",
    )
    database_files = FilesField(
        label="Database",
        help_text="A SQLite or DuckDB file, a .sql script, or CSV or Parquet tables. For one "
        "database to each case's database name, choose several files or a zip archive.",
    )
    database = forms.ModelChoiceField(
        Database.objects, label="Or a stored one", required=False, empty_label="None"
    )
    database_url = forms.CharField(
        label="Or a server or warehouse",
        required=False,
        widget=LocationInput({"autocomplete": "off", "placeholder": "Its URL"}),
    )
    schema_files = FilesField(
        label="Schema", accept=(".sql", ".zip"), help_text="DDL with no rows, in the same forms."
    )
    schema = forms.ModelChoiceField(
        Database.objects, label="Or a stored one", required=False, empty_label="None"
    )
    dbt_files = FilesField(
        label="Or a dbt project",
        accept=(".json",),
        help_text="Its manifest.json and catalog.json, which dbt docs generate writes.",
    )
    expected_rows = FilesField(
        label="Or recorded results",
        accept=(*RESULT_SUFFIXES, ".sql", ".jsonl", ".zip"),
        help_text="Each case's expected rows as ID.csv or ID.parquet, or a zip archive of them. "
        "They need no database.",
    )
    dialect = forms.ChoiceField(
        choices=lambda: {"": "The database's own"} | {name: name for name in dialect_names()},
        required=False,
    )

    def store(self, author: User) -> str:
        """Store what was uploaded, and return the address of the next page."""
        data = self.cleaned_data
        if url := data["database_url"]:
            check_role(author, Role.ADMIN)
            split_password(url)
            if data["database_files"] or data["database"]:
                raise BadInput("Give a database's URL, its files or a stored one, not several.")
        with (
            uploaded_place("database", data["database_files"], data["database"]) as database,
            uploaded_place("schema", data["schema_files"], data["schema"]) as ddl,
            uploaded_place("dbt project", data["dbt_files"], None) as project,
        ):
            schema = schema_or_dbt(ddl, project)
            return self._store_file(author, {"database": url or database, "schema": schema})

    def _store_file(self, author: User, places: dict[str, Any]) -> str:
        data = self.cleaned_data
        given = {"name": data["name"], "dialect": data["dialect"], "author": author, **places}
        with on_disk([data["file"]]) as paths:
            [path] = paths.values()
            if log := read_log(path):
                runs = import_log(log, path, **given)
                return runs[0].get_absolute_url() if len(runs) == 1 else reverse("runs")
            suite = _import_checked(
                path, mapping=_mapping(self.data), expected_rows=data["expected_rows"], **given
            )
        return f"{reverse('new-run')}?suite={suite}"


@atomic_after_opening
def _import_checked(path: Path, **options: Any) -> int:
    """The id of the suite that holds an uploaded file's cases."""
    version = import_suite(path, uploaded=True, inherit=True, **options)
    check_databases(version)
    return version.head_id


def choose_suite(request: HttpRequest) -> HttpResponse:
    form = SuiteForm(request.POST, request.FILES) if request.method == "POST" else SuiteForm()
    if form.is_valid():
        with errors_on(form), collected_notes() as notes:
            return go_to(request, form.store(person(request)), notes)
    suites = Suite.objects.filter(archived=False).exclude(current=None).select_related("current")
    context = {
        "form": form,
        "suites": suites.order_by("-current__created")[:500],
        "url_forms": url_forms,
        "has_databases": Database.objects.exists(),
        "preview_fields": ",".join(["file", *(f"column-{field}" for field in FIELDS)]),
    }
    return show(request, "new_run/suite.html", context)


@require_POST
@requires(Role.EDITOR)
def preview(request: HttpRequest) -> HttpResponse:
    """How the file would be read. Nothing is stored."""
    mapping = _mapping(request.POST)
    seen: dict[str, Any] = {}
    with on_disk(request.FILES.getlist("file")[:1]) as paths, collected_notes() as notes:
        try:
            for path in paths.values():
                _look(path, mapping, seen)
        except BadInput as error:
            seen["problem"] = str(error)
    found = seen.get("found", {})
    seen["fields"] = [
        (field, label, mapping.get(field), found.get(field)) for field, label in FIELDS.items()
    ]
    seen["has_messages"] = "messages" in found
    holds = {column: field for field, column in found.items()}
    seen["header"] = [(column, holds.get(column)) for column in seen.get("columns", [])]
    return render(request, "new_run/preview.html", {**seen, "notes": notes})


@require_POST
@requires(Role.EDITOR)
def preview_dbt(request: HttpRequest) -> HttpResponse:
    """What a dbt project's files hold. Nothing is stored."""
    if not (uploads := request.FILES.getlist("dbt_files")):
        return HttpResponse()
    try:
        with on_disk(uploads) as paths, collected_notes() as notes:
            context = {"found": " ".join([dbt.summary(dbt.read_project(paths.values())), *notes])}
    except BadInput as error:
        context = {"problem": str(error)}
    return render(request, "new_run/connection.html", context)


@require_POST
@requires(Role.EDITOR)
def preview_results(request: HttpRequest) -> HttpResponse:
    """How recorded results would be matched to the file's cases. Nothing is stored."""
    if not (uploads := request.FILES.getlist("expected_rows")):
        return HttpResponse()
    mapping = _mapping(request.POST)
    try:
        with on_disk(request.FILES.getlist("file")[:1]) as paths, collected_notes() as notes:
            if not paths:
                raise BadInput("Choose the file of cases, to see which of them these are for.")
            table = open_cases(next(iter(paths.values())), mapping)
            drafts = with_expected_rows(lambda: read_cases(table, mapping, sql=True), uploads)
            matched = [bool(results(draft.expected)) for draft in drafts]
        count = f"Recorded rows were read for {sum(matched):,} of {len(matched):,} cases."
        context = {"found": " ".join([count, *notes])}
    except BadInput as error:
        context = {"problem": str(error)}
    return render(request, "new_run/connection.html", context)


def _look(path: Path, mapping: Mapping[str, str], seen: dict[str, Any]) -> None:
    """Fills `seen` as it goes, so that a file which is refused still shows its columns."""
    if log := read_log(path):
        seen["log"] = log
        return
    records = with_traces_joined(open_records(path, mapping))
    paths = (each for row in islice(records, SHOWN_ROWS) for each in paths_in(row.cells))
    seen["paths"] = list(dict.fromkeys(islice(paths, SHOWN_PATHS * SHOWN_ROWS)))[:SHOWN_PATHS]
    table = converted(records, mapping)
    head = [row.cells for row in islice(table, SHOWN_ROWS)]
    sample = {column: cell for cells in head for column, cell in cells.items()}
    seen["columns"] = columns = list(sample)[: limits.COLUMNS]
    seen["rows"] = [[written(cells.get(name))[:200] for name in columns] for cells in head]
    seen["found"] = match_columns(sample, mapping)
    seen["size"] = sum(1 for _ in read_cases(table, mapping))


def _mapping(data: Mapping[str, Any]) -> dict[str, str]:
    """A choice is empty to leave the field to the reader, or else `=` and a header."""
    choices = {field: data.get(f"column-{field}", "") for field in FIELDS}
    return {field: choice.removeprefix("=") for field, choice in choices.items() if choice}
