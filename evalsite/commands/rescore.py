from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import Report, add_report_arguments
from evalsite.commands.shared.run_options import add_scoring_arguments, request_from
from evalsite.waiting import Waiter
from runs.execution.rescoring import remarks, rescore
from runs.results.lookup import run_named


class Command(EvalsiteCommand):
    help = "Score a run's answers again, as a new run"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument(
            "--current-suite", action="store_true", help="on the suite as it is now, not as it was"
        )
        add_scoring_arguments(parser, "the run's own")
        add_report_arguments(parser)

    def perform(self, **options: Any) -> int:
        old = run_named(options["run"])
        report = Report(options)
        waiter = Waiter()
        with transaction.atomic():
            runs = [rescore(old, request_from(options), current_suite=options["current_suite"])]
            report.settle(runs)
            waiter.adopt(runs)
        for remark in remarks(old, current_suite=options["current_suite"]):
            self.tell(remark)
        waiter.wait()
        return report.deliver(self, runs)
