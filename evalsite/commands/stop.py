"""The commands that stop a run: `pause` and `cancel`."""

from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from runs.execution import control
from runs.results.lookup import run_or_preference


class PauseCommand(EvalsiteCommand):
    help = "Pause a run or a preference"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)

    def perform(self, **options: Any) -> None:
        run = run_or_preference(options["run"])
        control.pause(run, "Paused at the command line.")
        self.answer(
            {"id": run.pk, "state": run.state}, f"Paused. To go on: evalsite resume {run.pk}"
        )


class CancelCommand(EvalsiteCommand):
    help = "Cancel a run or a preference, keeping what it has scored"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)

    def perform(self, **options: Any) -> None:
        run = run_or_preference(options["run"])
        control.cancel(run)
        self.answer({"id": run.pk, "state": run.state}, "Cancelled. What was scored is kept.")
