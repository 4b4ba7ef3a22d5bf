"""The commands that print figures: `report` and `compare`."""

from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import Report, add_report_arguments, writable
from evalsite.remote import add_server_argument, is_remote
from judges.core.errors import BadInput
from runs.reports.compare.leaderboard import compare_named
from runs.reports.formats.markdown import comparison_markdown
from runs.reports.formats.text import comparison_json, comparison_text
from runs.results.lookup import run_or_preference
from runs.suites.writers import save


class ReportCommand(EvalsiteCommand):
    help = "Print a run's figures, and check its gates"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        add_report_arguments(parser)
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import commands

            return commands.report(self, options)
        return Report(options).deliver(self, [run_or_preference(options["run"])], waited=False)


class CompareCommand(EvalsiteCommand):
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
        parser.add_argument("--html", metavar="FILE", help="also write a report in one HTML file")
        add_server_argument(parser)

    def perform(self, **options: Any) -> None:
        if options["markdown"] and self.as_json:
            raise BadInput("Choose either --json or --markdown.")
        file = None if options["html"] is None else writable(options["html"])
        if is_remote(options):
            from evalsite.remote import commands

            commands.compare(self, options, file)
            return
        comparisons, board = compare_named(options["base"], options["other"], options["cluster"])
        if file:
            from runs.web.report import html_report

            runs = [comparisons[0].base, *(each.other for each in comparisons)]
            save([html_report(runs, by=options["by"] or "", cluster=options["cluster"])], file)
        if options["markdown"]:
            self.print(comparison_markdown(comparisons, board, options["by"]))
            return
        value = comparison_json(comparisons, board, options["by"])
        self.answer(value, comparison_text(comparisons, board, options["by"]))
