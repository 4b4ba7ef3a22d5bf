from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from django.db import transaction

from evalsite.command import EvalsiteCommand
from evalsite.crew import Crew
from evalsite.remote import add_server_argument, is_remote
from evalsite.reporting import Report, add_report_arguments
from evalsite.scoring_options import add_scoring_arguments, scoring_options
from evalsite.suite_options import add_suite_options, suite_options
from evalsite.worker import Needs
from judges.core.llm.scripted import is_scripted
from runs.results.models import Run
from runs.suites.models import SuiteVersion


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

    def needs_installation(self, options: dict[str, Any]) -> bool:
        """Its crew sees to that, once a worker has begun to load."""
        return False

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import running

            return running.run(self, options)
        report = Report(options)
        with Crew(needs=_needs(options)) as crew:
            with transaction.atomic():
                runs = _launch(_suite(options), options, crew.worker)
                report.settle(runs)
            crew.wait(runs)
        return report.deliver(self, runs, listed=True)


def _outputs(path: str) -> tuple[str, str]:
    return "outputs", path


def _solver(model: str) -> tuple[str, str]:
    return "solver", model


def _needs(options: dict[str, Any]) -> Needs:
    """Most SQL is decided before any grader is asked, so there only a solver counts."""
    sql = any(options[place] for place in ("database", "schema", "dialect"))
    models = [value for kind, value in options["sources"] if kind == "solver"]
    models += [] if sql else [options["grader"]]
    return Needs(sql, any(model and not is_scripted(model) for model in models))


# The imports below wait until the worker has been forked, so that both processes load at once.


def _suite(options: dict[str, Any]) -> SuiteVersion:
    from runs.suites.store import open_suite

    return open_suite(options["suite"], **suite_options(options))


def _launch(version: SuiteVersion, options: dict[str, Any], worker: int | None) -> list[Run]:
    from evalsite.choices import outputs_source
    from runs.execution.launch import launch
    from runs.execution.sources import named, solver_source
    from runs.suites.sampling import choose

    sources = [
        outputs_source(value, version) if kind == "outputs" else solver_source(value)
        for kind, value in options["sources"]
    ]
    cases = choose(version, options["limit"], options["sample"], options["seed"])
    settings = replace(scoring_options(options, worker), cases=cases, trials=options["trials"])
    return launch(version, named(sources, options["name"], version), settings)
