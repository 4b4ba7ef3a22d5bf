"""Finding a run by what a user typed."""

from judges.core.errors import BadInput
from runs.results.models import Run


def run_named(reference: str) -> Run:
    """The run with this number, or else the latest with this name."""
    runs = Run.objects.order_by("-pk")
    numbered = reference.isdecimal() and len(reference) < 19
    run = runs.filter(pk=int(reference)).first() if numbered else None
    if run := run or runs.filter(name=reference).first():
        return run
    raise BadInput(f"No run has the number or name {reference!r}.")
