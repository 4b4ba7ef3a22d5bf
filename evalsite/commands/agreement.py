"""The `agreement` command."""

from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import UNFINISHED, EvalsiteCommand
from evalsite.remote import add_server_argument, is_remote
from evalsite.waiting import Waiter
from judges.core.text import counted
from runs.execution.estimate import estimate_scoring
from runs.execution.measuring import Measuring, measuring_run
from runs.reports.agreement.report import agreement_json
from runs.results.models import Run


class Command(EvalsiteCommand):
    help = "Measure a judge against people's labels, scoring the labelled cases that it has not"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("judge", metavar="JUDGE", help="a library name or a YAML file")
        add("--run", metavar="RUN", help="only the labels on this run's cases")
        add("--grader", metavar="MODEL", default="", help="default: the one that it last had")
        add("--budget", metavar="USD", type=float, help="stop scoring once this much is spent")
        add("--no-score", dest="score", action="store_false", help="count only what it has scored")
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        if is_remote(options):
            from evalsite.remote import commands

            found, stopped = commands.agreement(self, options)
        else:
            chosen, run = measuring_run(
                options["judge"], options["run"] or "", options["grader"], None
            )
            if options["score"] and (results := chosen.unscored()):
                cost = estimate_scoring(results, chosen.version.spec, chosen.grader)
                if cost.calls:
                    cases = counted(len(results), "labelled case")
                    self.tell(f"Estimated cost: {cost.amount}, for {cases}.")
            started = score(chosen, Waiter(), options["budget"]) if options["score"] else []
            found = agreement_json(chosen.version, chosen.grader, run, len(chosen.unscored()))
            stopped = [each.reason for each in started]
        text = found.pop("text")
        self.answer(found, text)
        for reason in filter(None, dict.fromkeys(stopped)):
            self.tell(f"Scoring stopped: {reason}")
        return UNFINISHED if options["score"] and found["unscored"] else 0


def score(chosen: Measuring, waiter: Waiter, budget: float | None) -> list[Run]:
    """Score what it has not, and return those runs once they have stopped."""
    started = waiter.start(lambda: chosen.start(None, budget))
    if started:
        waiter.wait()
    return started
