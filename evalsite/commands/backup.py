from argparse import ArgumentParser
from typing import Any

from evalsite.backups.saving import back_up
from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.paths import typed_path


class Command(EvalsiteCommand):
    help = "Write everything to one file; safe during a run"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a backup that is there is replaced")

    def perform(self, **options: Any) -> None:
        path = typed_path(options["file"])
        manifest = back_up(path)
        for line in manifest.left_out:
            self.tell(f"Not in the backup: {line}")
        self.answer({"file": str(path), **manifest.counts}, f"Wrote {manifest.contents} to {path}.")
