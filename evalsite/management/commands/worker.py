from typing import Any

from evalsite.command import EvalsiteCommand
from evalsite.worker import run_worker
from runs.execution import presence


class Command(EvalsiteCommand):
    help = "Score runs until stopped, with no web server"

    def perform(self, **options: Any) -> None:
        worker = presence.enlist(private=False)
        self.answer({"worker": worker}, f"Worker {worker} is waiting for work. Ctrl-C stops it.")
        self.stdout.flush()
        run_worker(lambda: worker, private=False)
