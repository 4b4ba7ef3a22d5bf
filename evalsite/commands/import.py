import re
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand
from evalsite.commands.shared.run_options import add_suite_arguments
from judges.core import registry
from judges.library import catalog
from judges.library.endpoints import missing_endpoints
from judges.library.files import check_fields, read_definitions
from runs.reports.summary import run_rate, summarize
from runs.results.imports import import_log, read_log
from runs.results.imports.log import Log
from runs.suites.binding import schema_or_dbt
from runs.suites.columns import HEADERS, headers_of, parse_mapping
from runs.suites.databases.opening import atomic_after_opening, check_databases
from runs.suites.readers import JSON_SUFFIXES, YAML_SUFFIXES, InputFile, documents
from runs.suites.readers.input_file import collected_notes
from runs.suites.readers.values import column_key
from runs.suites.store import import_suite

_PLACE_FOR_OUTPUT = re.compile(r"\{(row\.evaluated_model_)?output\}")


class Command(EvalsiteCommand):
    help = "Store a suite, a judge, or the results of Inspect or promptfoo"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE")
        parser.add_argument("--name", default="", help="the suite to add a version to, or to make")
        add_suite_arguments(parser)

    def perform(self, **options: Any) -> None:
        source = InputFile.at(options["file"], streamed=True)
        if log := read_log(source.path):
            self._runs(log, source.path, options)
        elif not options["column"] and _holds_judges(source):
            self._judges(source.path)
        else:
            self._suite(source.path, options)

    def _runs(self, log: Log, path: Path, options: dict[str, Any]) -> None:
        runs = import_log(log, path, **_given(options))
        lines = (f"Run {run.pk}, {run.name}: {run_rate(run).sentence}" for run in runs)
        self.answer({"runs": [summarize(run) for run in runs]}, "\n".join(lines))

    def _judges(self, path: Path) -> None:
        listed = read_definitions(path)
        check_fields(listed, path)
        versions = catalog.save_all(listed)
        for warning in missing_endpoints(versions):
            self.tell(warning)
        self.answer(
            {"judges": [{"name": each.head.name, "version": each.number} for each in versions]},
            "\n".join(f"Judge {each.head.name}, version {each.number}" for each in versions),
        )

    @atomic_after_opening
    def _suite(self, path: Path, options: dict[str, Any]) -> None:
        version = import_suite(
            path,
            mapping=parse_mapping(options["column"]),
            inherit=True,
            expected_rows=options["expected_rows"],
            **_given(options),
        )
        check_databases(version)
        name, number, size = version.head.name, version.number, version.size
        self.answer(
            {"suite": {"id": version.head_id, "name": name, "version": number, "cases": size}},
            f"Suite {name}, version {number}: {size:,} {'case' if size == 1 else 'cases'}",
        )


def _given(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: options[name] for name in ("name", "database", "dialect")}
    return given | {"schema": schema_or_dbt(options["schema"], options["dbt"])}


def _holds_judges(source: InputFile) -> bool:
    """A case may have a column `kind` too, but a judge has no question."""
    if source.suffix not in JSON_SUFFIXES + YAML_SUFFIXES:
        return False
    with collected_notes():
        _, first = next(documents(source), (0, None))
    if not isinstance(first, dict):
        return False
    keys = set(map(column_key, first))
    questions = {"query", *headers_of("input")}
    if "prompt" in keys and _is_a_template(first, keys):
        questions.remove("prompt")
    return bool(keys & {"kind", "criteria", "prompt"}) and not keys & {*questions, "cases"}


def _is_a_template(record: dict[str, Any], keys: set[str]) -> bool:
    """A case's question may be called `prompt` too, but it has no place for an output."""
    if str(record.get("kind")) in registry.kinds():
        return True
    is_a_case = keys & (HEADERS - {"prompt"})
    return not is_a_case and bool(_PLACE_FOR_OUTPUT.search(str(record.get("prompt"))))
