from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand


class Command(EvalsiteCommand):
    help = "Score runs until stopped, with no web server"

    def perform(self, **options: Any) -> None:
        from evalsite.worker import run_shared_worker, shared_runtime

        worker = shared_runtime().worker
        self.answer({"worker": worker}, f"Worker {worker} is waiting for work. Ctrl-C stops it.")
        self.stdout.flush()
        run_shared_worker()
