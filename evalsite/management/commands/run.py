from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from django.db import transaction

from evalsite.choices import outputs_source
from evalsite.command import EvalsiteCommand
from evalsite.remote import add_server_argument, is_remote
from evalsite.reporting import Report, add_report_arguments
from evalsite.scoring_options import add_scoring_arguments, scoring_options
from evalsite.suite_options import add_suite_options, suite_options
from evalsite.waiting import Waiter
from runs.execution.launch import launch
from runs.execution.sources import named, solver_source
from runs.results.models import Run
from runs.suites.models import SuiteVersion
from runs.suites.sampling import choose
from runs.suites.store import open_suite


class Command(EvalsiteCommand):
    help = "Score a suite, wait, and report"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("suite", metavar="SUITE", help="a file, or a stored suite's name")
        add = parser.add_argument_group(
            "outputs (default: the suite's `output` column)"
        ).add_argument
        # One list for both, as runs are reported in the order of the options.
        source: dict[str, Any] = {"dest": "sources", "action": "append", "default": []}
        add("--outputs", metavar="FILE", type=_outputs, help="ready-made; one run each", **source)
        add("--solver", metavar="MODEL", type=_solver, help="writes them; one run each", **source)
        add("--trials", metavar="N", type=int, default=1, help="repeat each case")

        add_suite_options(parser)
        add = parser.add_argument_group("sampling").add_argument
        add("--limit", metavar="N", type=int, help="only the first N cases")
        add("--sample", metavar="N", type=int, help="only N cases, drawn at random")
        add("--seed", metavar="S", type=int, help="for --sample")
        add_scoring_arguments(parser)
        add_report_arguments(parser)
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import running

            return running.run(self, options)
        report = Report(options)
        waiter = Waiter()
        with transaction.atomic():
            runs = _launch(open_suite(options["suite"], **suite_options(options)), options)
            report.settle(runs)
            waiter.adopt(runs)
        waiter.wait()
        return report.deliver(self, runs, listed=True)


def _outputs(path: str) -> tuple[str, str]:
    return "outputs", path


def _solver(model: str) -> tuple[str, str]:
    return "solver", model


def _launch(version: SuiteVersion, options: dict[str, Any]) -> list[Run]:
    sources = [
        outputs_source(value, version) if kind == "outputs" else solver_source(value)
        for kind, value in options["sources"]
    ]
    cases = choose(version, options["limit"], options["sample"], options["seed"])
    settings = replace(scoring_options(options), cases=cases, trials=options["trials"])
    return launch(version, named(sources, options["name"], version), settings)
