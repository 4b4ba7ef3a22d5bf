"""Commands with `--server`: the server works, and they print as usual."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand
from evalsite.commands.shared.reporting import EXPORTS, Report, print_gates
from evalsite.commands.shared.run_options import request_from
from evalsite.remote.client import Server, Unavailable, connected
from evalsite.remote.upload import measuring_body, preference_body, upload_form
from evalsite.waiting import wait_for
from judges.core.errors import BadInput
from runs.execution.outages import Stalled
from runs.execution.request import RunRequest
from runs.results.models import Run, State
from runs.suites.writers import format_of

SLOWEST_POLL = 2.0


def run(command: EvalsiteCommand, options: dict[str, Any]) -> int:
    asked = Report(options)
    gates = {name: options[name] for name in ("baseline", "fail_under")}
    request = request_from(options)
    with upload_form(request, **gates) as parts, connected(command, options["server"]) as server:
        if server.role not in ("editor", "admin"):
            raise BadInput(f"Starting a run needs the editor role; this token's is {server.role}.")
        if options["estimate"]:
            cost = _estimate(server, request)
            command.answer(cost, cost["text"])
            return 0
        if any(source.solver for source in request.sources):
            # An earlier release gives no estimate. Any other refusal comes again below.
            with suppress(BadInput):
                command.tell(_estimate(server, request)["text"])
        started = server.post("runs/upload", files=parts)
        for note in started["notes"]:
            command.tell(note)
        runs = [
            Run(pk=each["id"], name=each["name"], total=each["total"]) for each in started["runs"]
        ]
        _wait(command, server, "runs", started["runs"], runs, lambda: _refresh(server, runs))
        numbers = [each.pk for each in runs]
        return _deliver(command, server, asked, numbers, started["baseline"], waited=True)


def _estimate(server: Server, request: RunRequest) -> dict[str, Any]:
    with upload_form(request, estimate=True) as parts:
        return server.post("runs/upload", files=parts)


def report(command: EvalsiteCommand, options: dict[str, Any]) -> int:
    asked = Report(options)
    with connected(command, options["server"]) as server:
        return _deliver(command, server, asked, [options["run"]], options["baseline"])


def _deliver(
    command: EvalsiteCommand,
    server: Server,
    asked: Report,
    runs: Sequence[str | int],
    baseline: str | int | None,
    waited: bool = False,
) -> int:
    """Write and print everything, and return the exit status. `run` has `waited` for its runs."""
    conditions = {"fail_under": asked.fail_under, "baseline": baseline, "waited": waited}
    checked = server.get("gate", run=runs, **conditions)
    gates = checked["gates"]
    numbers = [gate["run"] for gate in gates]
    for kind, file in asked.files.items():
        if kind == "export":
            server.download(file, "export", run=numbers, format=format_of(file, EXPORTS))
        else:
            server.download(file, "gate", run=numbers, format=kind, **conditions)
    print_gates(command, gates, waited, checked.get("grid"))
    return int(checked["exit_status"])


def export(command: EvalsiteCommand, options: dict[str, Any]) -> int:
    """Download a run's results or report, and return how many results it has."""
    if options["suite"]:
        raise BadInput("--suite does not work with --server. Export it from its Cases page.")
    file = Path(options["file"])
    format = format_of(file, EXPORTS)
    with connected(command, options["server"]) as server:
        number = _number(server, options["run"])
        server.download(file, "export", run=number, format=format)
        return int(server.get(f"runs/{number}")["total"])


def compare(command: EvalsiteCommand, options: dict[str, Any], report: Path | None) -> None:
    query = {name: options[name] for name in ("base", "other", "by", "cluster")}
    with connected(command, options["server"]) as server:
        if report:
            server.download(report, "compare", format="html", **query)
        if command.as_json:
            command.answer(server.get("compare", **query), "")
        else:
            form = "markdown" if options["markdown"] else "text"
            command.print(server.text("compare", format=form, **query))


def list_runs(
    command: EvalsiteCommand, url: str, conditions: dict[str, Any], most: int
) -> list[dict[str, Any]]:
    with connected(command, url) as server:
        return list(islice(server.items("runs", **conditions), most))


def prefer(
    command: EvalsiteCommand, options: dict[str, Any], request: RunRequest
) -> list[dict[str, Any]]:
    """The preferences as the API gives them, once they have stopped."""
    body = preference_body(request, options["base"], options["other"])
    with connected(command, options["server"]) as server:
        found = server.post("preferences", json=body)["preferences"]
        runs = [Run(pk=e["id"], name=f"Run {e['other']}", total=e["pairs"]) for e in found]

        def refresh() -> str | None:
            listed = server.get("preferences", id=[run.pk for run in runs], limit=len(runs))
            if len(listed["items"]) < len(runs):
                raise Unavailable("A preference was deleted on the server.")
            found[:] = reversed(listed["items"])
            for run, each in zip(runs, found, strict=True):
                run.tally = {"counts": {"pass": each["scored"]}}
            return _trouble(found)

        _wait(command, server, "preferences", found, runs, refresh)
    return [{name: each[name] for name in each if name != "trouble"} for each in found]


def agreement(
    command: EvalsiteCommand, options: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """A judge's figures, and why each run that was to score its labelled cases stopped early."""
    asked = measuring_body(options["judge"], options["grader"]) | {"run": options["run"] or ""}
    stopped = []
    with connected(command, options["server"]) as server:
        if options["score"]:
            started = server.post("agreement", json=asked | {"budget": options["budget"]})
            asked["judge"], listed = started["judge"], started["runs"]
            if runs := [Run(pk=e["id"], name=e["name"], total=e["total"]) for e in listed]:
                _wait(command, server, "runs", listed, runs, lambda: _refresh(server, runs))
            stopped = [server.get(f"runs/{run.pk}")["trouble"] for run in runs]
        elif isinstance(asked["judge"], dict):
            asked["judge"] = asked["judge"]["name"]
        return server.get("agreement", **asked), stopped


def golds(
    command: EvalsiteCommand, options: dict[str, Any], body: dict[str, Any]
) -> dict[str, Any]:
    with connected(command, options["server"]) as server:
        return server.post(f"runs/{_number(server, options['run'])}/golds", json=body)


def _number(server: Server, run: str) -> int:
    """The number of the run with this number or name."""
    return int(server.get("gate", run=run)["gates"][0]["run"])


def _refresh(server: Server, runs: Sequence[Run]) -> str | None:
    """Update these unsaved stand-ins for the server's runs, and answer as `wait_for` asks."""
    listed = server.get("runs", id=[each.pk for each in runs], limit=len(runs))["items"]
    found = {entry["id"]: entry for entry in listed}
    for each in runs:
        if (entry := found.get(each.pk)) is None:
            raise Unavailable(f"Run {each.pk} was deleted on the server.")
        each.state, each.tally = entry["state"], {"counts": entry["counts"]}
        each.unanswered = each.total - entry["answered"]
    return _trouble(listed)


def _wait(
    command: EvalsiteCommand,
    server: Server,
    path: str,
    started: Sequence[dict[str, Any]],
    runs: Sequence[Run],
    refresh: Callable[[], str | None],
) -> None:
    """Wait for what was `started` under this path of the API. Ctrl-C pauses it."""
    try:
        wait_for(runs, refresh, SLOWEST_POLL)
    except KeyboardInterrupt:
        for each in started:
            with suppress(BadInput, Unavailable):
                server.post(f"{path}/{each['id']}/pause")
                command.tell(f"Paused. To go on, choose Resume at {each['url']}")
        raise
    except (Stalled, Unavailable) as error:
        pages = " ".join(each["url"] for each in started)
        raise Unavailable(f"{error} What was started is kept: {pages}") from None


def _trouble(listed: Iterable[dict[str, Any]]) -> str | None:
    cause = min((e["trouble"] for e in listed if e["state"] == State.RUNNING), default=None)
    return cause and f"On the server: {cause}"
