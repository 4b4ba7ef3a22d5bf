"""The commands that run the dashboard: `serve` and `demo`."""

import socket
from argparse import ArgumentParser
from typing import Any

from evalsite.address import DEFAULT_PORT, dashboard_url, sign_in_url
from evalsite.commands.shared.base import EvalsiteCommand
from evalsite.demo import load_demo
from evalsite.server import listen, serve
from evalsite.waiting import Waiter
from runs.accounts.links import first_admin
from runs.reports.summary import run_rate


class ServeCommand(EvalsiteCommand):
    help = "Run the dashboard and its workers"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", help="default: this machine only")
        add("--port", type=int, default=DEFAULT_PORT, help="0 takes any free one")
        add("--processes", metavar="N", type=int, default=3, help="that serve pages")
        add("--no-worker", action="store_true", help="leave scoring to `evalsite worker`")
        add("--no-link", action="store_true", help="print no sign-in link, as output is logged")

    def perform(self, **options: Any) -> None:
        self.serve_on(listen(options["host"], options["port"]), options)

    def serve_on(self, listener: socket.socket, options: dict[str, Any]) -> None:
        admin = first_admin()
        link = None if admin.has_usable_password() or options["no_link"] else sign_in_url(admin)
        lines = [f"Evalsite is at {dashboard_url()} (Ctrl-C stops it)"]
        if link:
            lines.append(f"Sign in as {admin.username} with this link, which works once:\n{link}")
        self.answer({"url": dashboard_url(), "sign_in": link}, "\n".join(lines))
        self.stdout.flush()
        serve(listener, max(options["processes"], 1), with_worker=not options["no_worker"])


class DemoCommand(ServeCommand):
    help = "Load and score the demo, then serve"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--grader", metavar="MODEL", default="", help="a real one in place of the stand-in"
        )

    def perform(self, **options: Any) -> None:
        listener = listen(options["host"], options["port"])
        waiter = Waiter()
        runs = waiter.start(lambda: load_demo(options["grader"]))
        waiter.wait()
        for run in runs:
            self.tell(f"{run.suite_version.head}, {run}: {run.reason or run_rate(run).sentence}")
        stand_in = "" if options["grader"] else " and its grader"
        self.tell(f"The demo's outputs{stand_in} are scripted: no model wrote them.\n")
        self.serve_on(listener, options)
