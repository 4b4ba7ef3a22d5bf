from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import Report, add_report_arguments
from evalsite.waiting import Waiter
from runs.results.lookup import run_named


class Command(EvalsiteCommand):
    help = "Finish an interrupted, paused or cancelled run"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument("--budget", metavar="USD", type=float, help="a new total; inf for none")
        parser.add_argument(
            "--retry-errors", action="store_true", help="also redo what outages left undecided"
        )
        parser.add_argument("--grader", metavar="MODEL", help="in place of the run's")
        add_report_arguments(parser)

    def perform(self, **options: Any) -> int:
        run = run_named(options["run"])
        report = Report(options)
        report.settle([run])
        Waiter().resume(run, options["budget"], options["retry_errors"], options["grader"])
        return report.deliver(self, [run])
