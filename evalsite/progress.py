"""Runs' progress on standard error: bars on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from runs.results.models import Run

LINE_SECONDS = 10


def progress_bar(
    runs: Sequence[Run], quiet: bool = False
) -> AbstractContextManager[Callable[[], None]]:
    """Gives a function to call whenever the runs have been refreshed.

    A `quiet` log says nothing of runs that end before its first line is due.
    """
    return _bars(runs) if sys.stderr.isatty() else _lines(runs, quiet)


@contextmanager
def _bars(runs: Sequence[Run]) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[progress]}"),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, auto_refresh=False, transient=True) as bars:
        tasks = [bars.add_task(run.name, total=run.total, progress=run.progress) for run in runs]

        def show() -> None:
            for task, run in zip(tasks, runs, strict=True):
                done = (run.answered + run.scored) / 2 if run.solver_version_id else run.scored
                bars.update(task, completed=done, progress=run.progress)
            bars.refresh()

        yield show


@contextmanager
def _lines(runs: Sequence[Run], quiet: bool) -> Iterator[Callable[[], None]]:
    due = time.monotonic() + LINE_SECONDS

    def say() -> None:
        scored, total = sum(run.scored for run in runs), sum(run.total for run in runs)
        answered = sum(run.answered if run.solver_version_id else run.scored for run in runs)
        ahead = f", with {answered:,} answered" if answered > scored else ""
        print(f"Scored {scored:,} of {total:,}{ahead}", file=sys.stderr)

    def show() -> None:
        nonlocal due
        if time.monotonic() > due:
            due += LINE_SECONDS
            say()

    yield show
    if not quiet:
        say()
