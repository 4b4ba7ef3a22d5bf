from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import Report, add_report_arguments
from evalsite.remote import add_server_argument, is_remote
from runs.results.lookup import run_named


class Command(EvalsiteCommand):
    help = "Print a run's figures, and check its gates"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        add_report_arguments(parser)
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import commands

            return commands.report(self, options)
        return Report(options).deliver(self, [run_named(options["run"])], waited=False)
