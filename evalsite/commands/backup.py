"""The `backup` and `restore` commands."""

from argparse import ArgumentParser
from typing import Any

from evalsite.backups.restoring import restore
from evalsite.backups.saving import back_up
from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.paths import typed_path
from runs.results.models import Run, State


class BackupCommand(EvalsiteCommand):
    help = "Write everything to one file; safe during a run"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a backup that is there is replaced")

    def perform(self, **options: Any) -> None:
        path = typed_path(options["file"])
        manifest = back_up(path)
        for line in manifest.left_out:
            self.tell(f"Not in the backup: {line}")
        self.answer({"file": str(path), **manifest.counts}, f"Wrote {manifest.contents} to {path}.")


class RestoreCommand(EvalsiteCommand):
    help = "Load a backup, into SQLite or PostgreSQL"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="from `evalsite backup`")
        parser.add_argument(
            "--replace", action="store_true", help="discard all that this installation holds"
        )

    def perform(self, **options: Any) -> None:
        manifest = restore(typed_path(options["file"]), options["replace"])
        for line in manifest.left_out:
            self.tell(f"Not in the backup: {line}")
        running = [
            run.pk for run in Run.with_preferences.filter(state=State.RUNNING) if run.pending
        ]
        lines = [f"Restored {manifest.contents}, as of {manifest.made:%Y-%m-%d %H:%M} UTC."]
        lines += [
            f"Run {pk} goes on when a worker starts, or with: evalsite resume {pk}"
            for pk in running
        ]
        self.answer({**manifest.counts, "interrupted": running}, "\n".join(lines))
