"""Reports and comparisons that a server works out, printed and written as local ones are."""

from collections.abc import Sequence
from typing import Any

from evalsite.command import EvalsiteCommand
from evalsite.remote.client import Server, connected
from evalsite.reporting import Report, print_gates
from runs.suites.writers import format_of


def report(command: EvalsiteCommand, options: dict[str, Any]) -> int:
    asked = Report(options)
    with connected(command, options["server"]) as server:
        return deliver(command, server, asked, [options["run"]], options["baseline"])


def deliver(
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
    conditions["baseline"] = gates[0]["baseline"]
    numbers = [gate["run"] for gate in gates]
    for kind, file in asked.files.items():
        if kind == "export":
            server.download(file, "export", run=numbers, format=format_of(file))
        else:
            server.download(file, "gate", run=numbers, format=kind, **conditions)
    print_gates(command, gates, listed=waited)
    return int(checked["exit_status"])


def compare(command: EvalsiteCommand, options: dict[str, Any]) -> None:
    query = {name: options[name] for name in ("base", "other", "by", "cluster")}
    with connected(command, options["server"]) as server:
        if command.as_json:
            command.answer(server.get("compare", **query), "")
        else:
            form = "markdown" if options["markdown"] else "text"
            command.stdout.write(server.text("compare", format=form, **query))
