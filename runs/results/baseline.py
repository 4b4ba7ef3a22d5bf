"""What is stored to choose a baseline by: a suite's pinned run, and the gates that runs failed."""

from collections.abc import Mapping

from django.db import transaction

from runs.results.models import Run
from runs.results.writing import writing


@writing()
def pin(suite: int, run: Run | None) -> None:
    """Make this run the suite's one baseline, or leave the suite with none."""
    runs = Run.objects.filter(suite_version__head=suite)
    runs.filter(baseline=True).update(baseline=False)
    if run:
        runs.filter(pk=run.pk).update(baseline=True)


def note_gates(run: Run, passed: Mapping[str, bool]) -> None:
    """Record whether the run has passed each of these gates. Its other gates stay as they were."""
    if all(met == (gate not in run.unmet_gates) for gate, met in passed.items()):
        return
    with transaction.atomic():
        row = Run.objects.filter(pk=run.pk)
        stored = row.select_for_update().values_list("unmet_gates", flat=True).first() or []
        gates = dict.fromkeys(stored, False) | dict(passed)
        run.unmet_gates = [gate for gate, met in gates.items() if not met]
        row.update(unmet_gates=run.unmet_gates)
