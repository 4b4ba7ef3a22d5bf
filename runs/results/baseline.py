"""The run that a suite's other runs are measured against."""

from runs.results.models import Run
from runs.results.writing import writing


@writing()
def pin(suite: int, run: Run | None) -> None:
    """Make this run the suite's one baseline, or leave the suite with none."""
    runs = Run.objects.filter(suite_version__head=suite)
    runs.filter(baseline=True).update(baseline=False)
    if run:
        runs.filter(pk=run.pk).update(baseline=True)
