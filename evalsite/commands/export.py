from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import EXPORTS, write_export
from evalsite.remote import add_server_argument, is_remote
from judges.core.errors import BadInput
from runs.results.lookup import run_named
from runs.suites.export import write_suite
from runs.suites.store import suite_named


class Command(EvalsiteCommand):
    help = "Write a run's results or report, or a suite's cases, to a file"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument("file", metavar="FILE", help=f"ends in .{', .'.join(EXPORTS)}")
        parser.add_argument(
            "--suite", action="store_true", help="write the cases of the suite that RUN names"
        )
        add_server_argument(parser)

    def perform(self, **options: Any) -> None:
        name, file = options["run"], options["file"]
        if is_remote(options):
            from evalsite.remote import commands

            what, count = "results", commands.export(self, options)
        elif not options["suite"]:
            run = run_named(name)
            write_export([run], file)
            what, count = "results", run.total
        elif version := suite_named(name):
            write_suite(version, file)
            what, count = "cases", version.size
        else:
            raise BadInput(f"No suite has the name {name!r}.")
        self.answer({"file": file, what: count}, f"Wrote {count:,} {what} to {file}.")
