from argparse import ArgumentParser
from typing import Any

from evalsite.command import EvalsiteCommand, add_run_argument
from evalsite.crew import Crew
from evalsite.reporting import Report, add_report_arguments, status_after_waiting
from evalsite.scoring_options import add_scoring_arguments, scoring_options
from runs.execution.launch import rescore
from runs.results.lookup import run_named


class Command(EvalsiteCommand):
    help = "Score a run's answers again, as a new run"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        add_scoring_arguments(parser)
        add_report_arguments(parser)

    def perform(self, **options: Any) -> int:
        old = run_named(options["run"])
        report = Report(options, old.suite_version.head_id)
        with Crew() as crew:
            runs = [rescore(old, scoring_options(options, crew.worker), options["name"])]
            crew.wait(runs)
        return status_after_waiting(report.deliver(self, runs), runs)
