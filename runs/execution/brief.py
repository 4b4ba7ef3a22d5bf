"""A run's settings, read once for a worker's shift on it."""

from dataclasses import dataclass

from judges.core.judge import Judge
from judges.core.registry import build
from judges.library.models import Endpoint
from runs.execution.items import Item, find_done, load_items
from runs.results.models import Run, RunJudge
from runs.solvers import spec
from runs.suites.targets import Targets


@dataclass(frozen=True, slots=True)
class Brief:
    run: Run
    judges: list[tuple[RunJudge, Judge]]
    solver: spec.AnySolver | None
    endpoints: list[Endpoint]
    targets: Targets

    def items(self, results: tuple[int, ...]) -> list[Item]:
        items = load_items(results, self.targets)
        if self.run.use_cache:
            find_done(items, [seat for seat, _ in self.judges])
        return items


def read_brief(run_id: int) -> Brief | None:
    """None if the run is gone. Raises BadInput if this worker lacks one of its kinds of judge."""
    runs = Run.objects.select_related("allowance", "suite_version", "solver_version")
    if (run := runs.filter(pk=run_id).first()) is None:
        return None
    return Brief(
        run,
        [(seat, build(seat.spec)) for seat in run.judges.select_related("version__head")],
        spec.build(run.solver_version.spec) if run.solver_version else None,
        list(Endpoint.objects.all()),
        Targets(run.suite_version),
    )
