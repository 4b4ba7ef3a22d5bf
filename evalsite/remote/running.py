"""`evalsite run --server`: upload, wait and report."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evalsite.command import EvalsiteCommand
from evalsite.progress import progress_bar
from evalsite.remote.client import Server, Unavailable, connected
from evalsite.remote.parcel import parcel
from evalsite.remote.reporting import deliver
from evalsite.reporting import Report
from judges.core.errors import BadInput
from runs.results.models import Run, State

FIRST_POLL, LAST_POLL = 0.05, 2.0
STALL_NOTICE_SECONDS, STALL_LIMIT_SECONDS = 5, 300


def run(command: EvalsiteCommand, options: dict[str, Any]) -> int:
    asked = Report(options)
    with parcel(options) as parts, connected(command, options["server"]) as server:
        if server.role not in ("editor", "admin"):
            raise BadInput(f"Starting a run needs the editor role; this token's is {server.role}.")
        started = server.post("runs/upload", files=parts)
        for note in started["notes"]:
            command.tell(note)
        runs = [
            Run(pk=each["id"], name=each["name"], total=each["total"]) for each in started["runs"]
        ]
        try:
            _wait(command, server, runs)
        except KeyboardInterrupt:
            _pause(command, server, started["runs"])
            raise
        except Unavailable as error:
            pages = " ".join(each["url"] for each in started["runs"])
            raise Unavailable(f"{error} What was started is kept: {pages}") from None
        numbers = [each.pk for each in runs]
        return deliver(command, server, asked, numbers, started["baseline"], waited=True)


def _wait(command: EvalsiteCommand, server: Server, runs: Sequence[Run]) -> None:
    """Return once no run is running. The runs are unsaved stand-ins for the server's."""
    began = moved = time.monotonic()
    said = ""
    with progress_bar(runs) as show:
        while True:
            stall = _refresh(server, runs)
            show()
            if all(each.state != State.RUNNING for each in runs):
                return
            now = time.monotonic()
            moved = moved if stall else now
            if now - moved > STALL_LIMIT_SECONDS:
                raise Unavailable(f"Nothing has moved for {STALL_LIMIT_SECONDS} s. {stall}")
            if now - moved > STALL_NOTICE_SECONDS and stall != said:
                command.tell(f"Waiting. On the server: {stall}")
                said = stall
            time.sleep(min(FIRST_POLL + (now - began) / 20, LAST_POLL))


def _refresh(server: Server, runs: Sequence[Run]) -> str:
    """Returns why the runs that are still running are not moving, if none of them is."""
    listed = server.get("runs", id=[each.pk for each in runs], limit=len(runs))["items"]
    found = {entry["id"]: entry for entry in listed}
    for each in runs:
        if (entry := found.get(each.pk)) is None:
            raise Unavailable(f"Run {each.pk} was deleted on the server.")
        each.state, each.tally = entry["state"], {"counts": entry["counts"]}
    return min((str(e["trouble"]) for e in listed if e["state"] == State.RUNNING), default="")


def _pause(command: EvalsiteCommand, server: Server, runs: Sequence[dict[str, Any]]) -> None:
    for each in runs:
        with suppress(BadInput, Unavailable):
            server.post(f"runs/{each['id']}/pause")
            command.tell(f"Paused. To go on, choose Resume at {each['url']}")
