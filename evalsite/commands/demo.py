from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from evalsite.commands import serve
from evalsite.demo import load_demo
from evalsite.server import listen
from evalsite.waiting import Waiter
from runs.reports.summary import run_rate


class Command(serve.Command):
    help = "Load and score the demo, then serve"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--grader", metavar="MODEL", default="", help="a real one in place of the stand-in"
        )

    def perform(self, **options: Any) -> None:
        listener = listen(options["host"], options["port"])
        waiter = Waiter()
        with transaction.atomic():
            runs = load_demo(options["grader"])
            waiter.adopt(runs)
        waiter.wait()
        for run in runs:
            self.tell(f"{run.suite_version.head}, {run}: {run.reason or run_rate(run).sentence}")
        stand_in = "" if options["grader"] else " and its grader"
        self.tell(f"The demo's outputs{stand_in} are scripted: no model wrote them.\n")
        self.serve_on(listener, options)
