from argparse import ArgumentParser
from typing import Any

from evalsite.address import dashboard_url
from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from judges.core.text import counted
from runs.results.lookup import run_named
from runs.results.models import Result
from runs.review import audits
from runs.suites import writers


class Command(EvalsiteCommand):
    help = "Draw a random sample of a run for people to label"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument("--size", type=int, required=True, metavar="N", help="cases to draw")
        parser.add_argument(
            "--seed", type=int, metavar="S", help="default: that of the run's audit, or else 0"
        )
        parser.add_argument(
            "--export", metavar="FILE", help="write the sample, without verdicts, to be labelled"
        )

    def perform(self, **options: Any) -> None:
        run, file = run_named(options["run"]), options["export"]
        format = writers.format_of(file) if file else ""
        audit = audits.draw(run, options["size"], options["seed"])
        drawn = audit.results[: options["size"]]
        if file:
            rows = audits.worksheet(drawn)
            writers.save(writers.stream(rows, audits.WORKSHEET, format, may_cut=True), file)
        self.tell(
            f"The audit holds {counted(audit.size, 'case')} of {run.total:,}, drawn with seed "
            f"{audit.seed}. Label them at {dashboard_url(f'/runs/{run.pk}/audit/')} or with "
            f"`evalsite label {run.pk} {file or 'FILE'}`."
        )
        found = Result.objects.only("key", "trial").in_bulk(drawn)
        value: dict[str, list[Any]] = {"cases": [found[pk].key for pk in drawn]}
        if run.trials > 1:
            value["trials"] = [found[pk].trial for pk in drawn]
        lines = ("\t".join(map(str, row)) for row in zip(*value.values(), strict=True))
        self.answer(value, "\n".join(lines))
