from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from runs.reports.summary import summarize, summary_lines
from runs.results.lookup import run_named
from runs.review import labels
from runs.suites.columns import parse_mapping
from runs.suites.readers import read_table


class Command(EvalsiteCommand):
    help = "Import people's verdicts on a run's cases"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        parser.add_argument(
            "file",
            metavar="FILE",
            help="a table of id and verdict; optionally reason, judge, trial",
        )
        parser.add_argument(
            "--column",
            metavar="FIELD=HEADER",
            action="append",
            default=[],
            help="the column that holds a field, such as verdict=label; repeatable",
        )

    def perform(self, **options: Any) -> None:
        run = run_named(options["run"])
        columns = parse_mapping(options["column"])
        imported = labels.import_labels(run, read_table(options["file"]), columns=columns)
        if self.as_json:
            self.tell(imported.sentence)
        figures = "\n  ".join([run.name, *summary_lines(run)])
        self.answer(summarize(run), f"{imported.sentence}\n{figures}")
