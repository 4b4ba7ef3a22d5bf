from argparse import ArgumentParser
from typing import Any

from evalsite.command import EvalsiteCommand, add_run_argument
from evalsite.remote import add_server_argument, is_remote
from judges.core.errors import BadInput
from runs.reports import wording
from runs.reports.leaderboard import contest_named
from runs.reports.markdown import comparison_markdown


class Command(EvalsiteCommand):
    help = "Say whether other runs are better than a base run, on the cases they share"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser, "base")
        add_run_argument(parser, "other", nargs="+")
        parser.add_argument("--by", metavar="FIELD", help="break the difference down by a field")
        parser.add_argument(
            "--cluster",
            metavar="FIELD",
            default="",
            help="allow for cases that go wrong together when they share a value of this field",
        )
        parser.add_argument("--markdown", action="store_true", help="print Markdown")
        add_server_argument(parser)

    def perform(self, **options: Any) -> None:
        if options["markdown"] and self.as_json:
            raise BadInput("Choose either --json or --markdown.")
        if is_remote(options):
            from evalsite.remote import reporting

            reporting.compare(self, options)
            return
        comparisons, board = contest_named(options["base"], options["other"], options["cluster"])
        if options["markdown"]:
            self.stdout.write(comparison_markdown(comparisons, board, options["by"]))
            return
        value = wording.comparison_json(comparisons, board, options["by"])
        self.answer(value, wording.comparison_text(comparisons, board, options["by"]))
