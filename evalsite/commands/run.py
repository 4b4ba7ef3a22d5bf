from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from evalsite.commands.shared.base import EvalsiteCommand
from evalsite.commands.shared.reporting import Report, add_report_arguments
from evalsite.commands.shared.run_options import add_run_arguments, request_from
from evalsite.remote import add_server_argument, is_remote
from evalsite.waiting import Waiter
from runs.execution.launch import launch


class Command(EvalsiteCommand):
    help = "Score a suite, wait, and report"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_arguments(parser)
        add_report_arguments(parser)
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import commands

            return commands.run(self, options)
        report = Report(options)
        waiter = Waiter()
        with transaction.atomic():
            runs = launch(request_from(options))
            report.settle(runs)
            waiter.adopt(runs)
        waiter.wait()
        return report.deliver(self, runs, listed=True)
