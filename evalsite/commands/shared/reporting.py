"""How `run`, `resume` and `report` end: summaries, files for CI and the gate's exit status."""

import os
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from evalsite.address import dashboard_url
from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.errors import BadInput
from judges.core.paths import typed_path
from runs.execution.request import OutputSource, RunRequest
from runs.reports import gate
from runs.reports.compare.baselines import baseline_for
from runs.reports.compare.grid import grid_among
from runs.reports.formats.text import gate_json
from runs.results.models import Run
from runs.suites.writers import FORMATS, format_of, save

EXPORTS = (*FORMATS, "html")


def add_report_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("results and gates").add_argument
    add("--export", metavar="FILE", help="write the results: .jsonl, .csv, .xlsx, .html and more")
    add("--fail-under", metavar="RATE", help="exit 1 below this pass rate, such as 0.8 or 80%%")
    add(
        "--baseline", metavar="RUN", help="exit 1 if significantly worse than this run, or `pinned`"
    )
    add("--junit", metavar="FILE", help="write JUnit XML")
    add("--markdown", metavar="FILE", help="write a Markdown summary")


class Report:
    """The files to write and the gates to pass. Making one checks them, before any work is done."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.files = {
            kind: writable(options[kind])
            for kind in ("export", "junit", "markdown")
            if options[kind]
        }
        for path in self.files.values():
            if path.exists() and any(map(path.samefile, _inputs(options))):
                raise BadInput(
                    f"{path} is one of this command's inputs, so it is not written over."
                )
        if "export" in self.files:
            format_of(self.files["export"], EXPORTS)
        rate = options["fail_under"]
        self.fail_under = None if rate is None else gate.read_rate(rate)
        self.baseline: str | None = options["baseline"]
        self._settled: Run | None = None

    def settle(self, runs: Sequence[Run]) -> None:
        """Find the baseline. Call this in the transaction that starts or resumes the runs."""
        if not self._is_for_preference(runs):
            self._settled = gate.set_gates(runs, self.fail_under, self.baseline)

    def deliver(
        self,
        command: EvalsiteCommand,
        runs: Sequence[Run],
        *,
        listed: bool = False,
        waited: bool = True,
    ) -> int:
        """Write and print everything, and return the exit status."""
        if self._is_for_preference(runs):
            from evalsite.commands.prefer import described, print_preferences

            status = print_preferences(command, list(map(described, runs)))
            return status if waited else 0
        baseline = self._settled
        if baseline is None and self.baseline is not None:
            baseline = baseline_for(self.baseline, runs)
        gates = [
            gate.check(run, self.fail_under, baseline, named=self.baseline, waited=waited)
            for run in runs
        ]
        self._write_files(gates)
        print_gates(command, list(map(_described, gates)), listed, grid_among(runs, dashboard_url))
        return gate.exit_status(gates)

    def _is_for_preference(self, runs: Sequence[Run]) -> bool:
        """`resume` and `report` also take a preference's number, but then none of these options."""
        if runs[0].is_preference and (self.files or self.baseline or self.fail_under is not None):
            raise BadInput(f"{runs[0].pk} is a preference, which has no gate and writes no file.")
        return runs[0].is_preference

    def _write_files(self, gates: list[gate.Gate]) -> None:
        from runs.reports.formats import junit, markdown

        if path := self.files.get("export"):
            write_export([each.run for each in gates], path)
        if path := self.files.get("junit"):
            _write(path, junit.junit_xml(gates))
        if path := self.files.get("markdown"):
            _write(path, [markdown.gate_markdown(gates)])


def write_export(runs: Sequence[Run], path: str | Path) -> None:
    """Write the runs' results, or their report if the file's name ends in .html."""
    from runs.reports.formats import export

    if format_of(path, EXPORTS) == "html":
        from runs.web.report import html_report

        save([html_report(runs)], path)
    else:
        export.write(runs, path)


def print_gates(
    command: EvalsiteCommand,
    gates: Sequence[dict[str, Any]],
    listed: bool,
    grid: dict[str, Any] | None,
) -> None:
    """Print runs as `gate_json` gives them, and then the grid that they were started in, if any.

    Under `--json`, remarks go to standard error.
    """
    summaries = [each["summary"] for each in gates]
    text = "\n\n".join(each["text"] for each in [*gates, grid] if each)
    whole = {"runs": summaries, **({"grid": grid} if grid else {})}
    command.answer(whole if listed else summaries[0], text)
    for each in gates if command.as_json else ():
        for line in each["remarks"]:
            command.tell(f"Run {each['run']}: {line}")


def in_words(run: Run, reasons: Iterable[str] = ()) -> str:
    return "\n  ".join([_described(gate.Gate(run, []))["text"], *reasons])


def _described(checked: gate.Gate) -> dict[str, Any]:
    url, resume = dashboard_url(checked.run.get_absolute_url()), resume_command(checked.run)
    return gate_json(checked, url, resume, f"{resume} --retry-errors")


def resume_command(run: Run) -> str:
    """The command that lets a run go on, which needs a new budget if the old one is spent."""
    allowance = run.allowance
    is_spent = allowance.budget is not None and allowance.spent() >= allowance.budget
    return f"evalsite resume {run.pk}" + " --budget USD" * is_spent


def _inputs(options: dict[str, Any]) -> Iterable[str]:
    """The files that any of the options names as part of what to run."""
    values = [options.get(each.name) for each in fields(RunRequest)]
    listed = [each for value in values for each in (value if isinstance(value, list) else [value])]
    names = [each.outputs if isinstance(each, OutputSource) else each for each in listed]
    paths = (os.path.expanduser(name) for name in names if isinstance(name, str))  # noqa: PTH111
    return filter(os.path.isfile, paths)


def writable(name: str) -> Path:
    path = typed_path(name)
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise BadInput(f"{name} cannot be written: {cause}.")
    return path


def _write(path: Path, pieces: Iterable[str]) -> None:
    try:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(pieces)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
