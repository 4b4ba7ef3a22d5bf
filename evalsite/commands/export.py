from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from judges.core.errors import BadInput
from runs.reports.formats import export
from runs.results.lookup import run_named
from runs.suites.export import write_suite
from runs.suites.store import suite_named
from runs.suites.writers import FORMATS


class Command(EvalsiteCommand):
    help = "Write a run's results, or a suite's cases, to a file"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument("file", metavar="FILE", help=f"ends in .{', .'.join(FORMATS)}")
        parser.add_argument(
            "--suite", action="store_true", help="write the cases of the suite that RUN names"
        )

    def perform(self, **options: Any) -> None:
        name, file = options["run"], options["file"]
        if not options["suite"]:
            run = run_named(name)
            export.write([run], file)
            what, count = "results", run.total
        elif version := suite_named(name):
            write_suite(version, file)
            what, count = "cases", version.size
        else:
            raise BadInput(f"No suite has the name {name!r}.")
        self.answer({"file": file, what: count}, f"Wrote {count:,} {what} to {file}.")
