from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from evalsite.command import EvalsiteCommand, add_run_argument
from evalsite.crew import Crew
from evalsite.reporting import Report, add_report_arguments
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
        report = Report(options)
        with Crew() as crew:
            with transaction.atomic():
                runs = [rescore(old, scoring_options(options, crew.worker), options["name"])]
                report.settle(runs)
            crew.wait(runs)
        return report.deliver(self, runs)
