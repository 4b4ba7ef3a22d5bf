"""`assert_eval`: an eval as a test."""

from typing import Any

from evalsite.python.evaluating import evaluate
from evalsite.python.run import EvalRun
from evalsite.python.session import with_django

CASES_SHOWN = 5


def assert_eval(cases: Any, *args: Any, fail_under: float = 1.0, **options: Any) -> EvalRun:
    """Evaluate one case or many, or take a finished run, and fail below this pass rate.

    The other arguments are `evaluate`'s. An inconclusive case does not pass. The failure shows
    each step's rationale and the rows that differ.
    """
    __tracebackhide__ = True
    run = cases if isinstance(cases, EvalRun) else evaluate(cases, *args, **options)
    if shortfall := _shortfall(run, fail_under):
        raise AssertionError(shortfall)
    return run


@with_django
def _shortfall(run: EvalRun, fail_under: float) -> str:
    from evalsite.python import backend

    return backend.shortfall(run.id, fail_under, CASES_SHOWN)
