"""The commands that score: `run`, `rescore` and `resume`."""

from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import Report, add_report_arguments
from evalsite.commands.shared.run_options import (
    add_run_arguments,
    add_scoring_arguments,
    request_from,
)
from evalsite.remote import add_server_argument, is_remote
from evalsite.waiting import Waiter
from runs.execution.estimate import estimate, estimate_started
from runs.execution.launch import launch
from runs.execution.rescoring import remarks, rescore
from runs.results.lookup import run_named, run_or_preference
from runs.results.models import Run


class RunCommand(EvalsiteCommand):
    help = "Score a suite, wait, and report"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_arguments(parser)
        parser.add_argument(
            "--estimate", action="store_true", help="print what it could cost, and start nothing"
        )
        add_report_arguments(parser)
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import commands

            return commands.run(self, options)
        report = Report(options)
        if options["estimate"]:
            cost = estimate(request_from(options))
            self.answer(cost.as_json(), cost.text)
            return 0

        def settle(runs: list[Run]) -> None:
            report.settle(runs)
            if any(run.solver_version for run in runs):
                self.tell(estimate_started(runs).text)

        waiter = Waiter()
        runs = waiter.start(lambda: launch(request_from(options)), settle)
        waiter.wait()
        return report.deliver(self, runs, listed=True)


class RescoreCommand(EvalsiteCommand):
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
        request, current = request_from(options), options["current_suite"]
        runs = waiter.start(lambda: [rescore(old, request, current_suite=current)], report.settle)
        for remark in remarks(old, current_suite=current):
            self.tell(remark)
        waiter.wait()
        return report.deliver(self, runs)


class ResumeCommand(EvalsiteCommand):
    help = "Finish an interrupted, paused or cancelled run or preference"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument("--budget", metavar="USD", type=float, help="a new total; inf for none")
        parser.add_argument(
            "--retry-errors", action="store_true", help="also redo what outages left undecided"
        )
        parser.add_argument("--grader", metavar="MODEL", help="in place of the run's")
        add_report_arguments(parser)

    def perform(self, **options: Any) -> int:
        run = run_or_preference(options["run"])
        report = Report(options)
        report.settle([run])
        Waiter().resume(run, options["budget"], options["retry_errors"], options["grader"])
        return report.deliver(self, [run])
