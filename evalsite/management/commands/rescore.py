from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from evalsite.command import EvalsiteCommand, add_run_argument
from evalsite.reporting import Report, add_report_arguments
from evalsite.scoring_options import add_scoring_arguments, scoring_options
from evalsite.waiting import Waiter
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
        waiter = Waiter()
        with transaction.atomic():
            runs = [rescore(old, scoring_options(options), options["name"])]
            report.settle(runs)
            waiter.adopt(runs)
        waiter.wait()
        return report.deliver(self, runs)
