"""Finding runs."""

from django.db.models import Prefetch, QuerySet

from judges.core.errors import BadInput
from judges.core.text import whole_number_in
from runs.results.models import Run, RunJudge


def run_named(reference: str) -> Run:
    """The run with this number, or else the latest with this name."""
    runs = Run.objects.order_by("-pk")
    number = whole_number_in(reference)
    run = runs.filter(pk=number).first() if number else None
    if run := run or runs.filter(name=reference).first():
        return run
    raise BadInput(f"No run has the number or name {reference!r}.")


def runs_to_report() -> QuerySet[Run]:
    """Runs with all that a comparison reads of them."""
    judges = Prefetch("judges", RunJudge.objects.defer("spec"))
    return Run.objects.select_related("suite_version__head").prefetch_related(judges)
