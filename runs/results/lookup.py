"""Finding runs, and the marks by which a baseline is found: its pin, and its unmet gates."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Prefetch

from judges.core.errors import BadInput
from judges.core.text import whole_number_in
from runs.results.models import Run, RunJudge
from runs.results.models.run import LATEST_FIRST, Runs
from runs.results.writing import writing


def run_named(reference: str) -> Run:
    """The run with this number, or else the latest with this name."""
    runs = Run.objects.order_by(*LATEST_FIRST)
    number = whole_number_in(reference)
    run = runs.filter(pk=number).first() if number else None
    if run := run or runs.listed().filter(name=reference).first():
        return run
    if run := runs.listed(archived=True).filter(name=reference).first():
        raise BadInput(f"The run {reference!r} is archived. Give its number, {run.pk}.")
    if number and Run.with_preferences.filter(pk=number).exists():
        raise BadInput(
            f"{number} is a preference, not a run. See it with: evalsite report {number}"
        )
    raise BadInput(f"No run has the number or name {reference!r}.")


def run_or_preference(reference: str) -> Run:
    """As `run_named`, but a number may also be a preference's."""
    numbered = Run.with_preferences.filter(pk=whole_number_in(reference) or 0)
    return numbered.first() or run_named(reference)


def runs_to_report() -> Runs:
    """Runs with all that a comparison reads of them."""
    judges = Prefetch("judges", RunJudge.objects.defer("spec"))
    return Run.objects.select_related("suite_version__head").prefetch_related(judges)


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
