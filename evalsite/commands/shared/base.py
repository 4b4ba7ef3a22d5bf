"""What Evalsite's commands have in common."""

import os
import sys
from abc import abstractmethod
from argparse import ArgumentParser
from typing import Any

import orjson
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error

from evalsite.start import prepare
from judges.core.errors import BadInput
from runs.execution import outages

BAD_INPUT = 2
UNFINISHED = 4


class EvalsiteCommand(BaseCommand):
    """A subclass sets `help` and writes `add_arguments` and `perform`.

    The installation is made ready first. `BadInput` ends the command with its message and
    status 2, and whatever `perform` returns is the exit status.
    """

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color",
        "--force-color",
    }  # fmt: skip
    offers_json = True

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        if self.offers_json:
            parser.add_argument("--json", action="store_true", help="print one JSON value")
        return parser

    @abstractmethod
    def perform(self, **options: Any) -> int | None: ...

    def needs_installation(self, options: dict[str, Any]) -> bool:
        return not options.get("server")

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options.get("json", False)
        try:
            if self.needs_installation(options):
                prepare()
            status = self.perform(**options)
        except BadInput as error:
            self._stop(str(error), BAD_INPUT)
        except outages.Stalled as error:
            self._stop(str(error), UNFINISHED)
        except (Error, OSError) as error:
            if not (cause := outages.explain(error)):
                raise
            self._stop(cause, UNFINISHED)
        else:
            if status:
                raise SystemExit(status)

    def answer(self, value: object, text: str) -> None:
        """Print the command's result: the value under `--json`, else the text."""
        self.print(orjson.dumps(value).decode() if self.as_json else text)

    def print(self, text: str) -> None:
        """Write to standard output."""
        try:
            self.stdout.write(text)
            self.stdout.flush()
        except BrokenPipeError:
            # Its reader, such as `head`, has seen enough. Python flushes once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def tell(self, text: str) -> None:
        """Say something on standard error, which `--json` leaves to people."""
        self.stderr.write(text, style_func=str)

    def _stop(self, message: str, status: int) -> None:
        if not self._called_from_command_line:  # type: ignore[attr-defined]
            raise CommandError(message, returncode=status)
        self.stderr.write(f"error: {message}")
        raise SystemExit(status)


def add_run_argument(parser: ArgumentParser, name: str = "run", **options: Any) -> None:
    parser.add_argument(name, metavar=name.upper(), help="a run's number or name", **options)
