from argparse import ArgumentParser
from typing import Any

from evalsite.command import EvalsiteCommand, add_run_argument
from judges.core.errors import BadInput
from runs.reports import findings
from runs.reports.compare import Comparison
from runs.reports.leaderboard import Entry, contest
from runs.reports.markdown import comparison_markdown
from runs.reports.rates import span
from runs.reports.summary import run_rate
from runs.results.lookup import run_named


class Command(EvalsiteCommand):
    help = "Say whether other runs are better than a base run, on the cases they share."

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

    def perform(self, **options: Any) -> None:
        if options["markdown"] and self.as_json:
            raise BadInput("Choose either --json or --markdown.")
        base = run_named(options["base"])
        others = [run_named(reference) for reference in options["other"]]
        comparisons, board = contest(base, others, options["cluster"])
        if options["markdown"]:
            self.stdout.write(comparison_markdown(comparisons, board))
            return
        field = options["by"]
        value = {"comparisons": [findings.described(each, field) for each in comparisons]}
        blocks = [_words(each, field) for each in comparisons]
        if board:
            value["leaderboard"] = [entry.as_json() for entry in board]
            blocks.append(_standings(board))
        self.answer(value, "\n\n".join(blocks))


def _words(comparison: Comparison, field: str | None) -> str:
    runs = [comparison.base, comparison.other]
    lines = [
        f"{name}: {run_rate(run).sentence}"
        for name, run in zip(findings.names(runs), runs, strict=True)
    ]
    lines += findings.details(comparison)
    if field:
        lines.append(f"By {field}:")
        lines += [
            f"  {part.value or '(none)'}: {findings.change(part.difference)}, "
            f"over {part.difference.size:,}"
            for part in comparison.by(field)
        ]
    return "\n  ".join([findings.sentence(comparison), *lines])


def _standings(board: list[Entry]) -> str:
    width = max(len(entry.name) for entry in board)
    lines = [
        f"{each.place:>3}  {each.name:{width}}  {span(each.rate.interval)}  {each.rate.sentence}"
        for each in board
    ]
    return "\n".join(["Ranks, corrected for comparing every pair (= is a shared rank):", *lines])
