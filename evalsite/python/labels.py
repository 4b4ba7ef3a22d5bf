"""What a script calls to measure a judge against people's labels."""

from typing import Any

from evalsite.python.api import EvalRun, Unfinished, reference_to
from evalsite.python.session import interrupted, with_django


@with_django
def agreement(
    judge: Any,
    run: EvalRun | int | str | None = None,
    *,
    grader: str = "",
    budget: float | None = None,
    score: bool = True,
) -> dict[str, Any]:
    """A judge against people's labels, as `evalsite agreement --json` prints it.

    The judge is given as to `evaluate`. Unless `score` is false, it first scores the labelled
    cases that it has not, of this run or of all. Raises `Unfinished` if that has to pause.
    """
    from evalsite.commands import agreement as command
    from evalsite.waiting import Waiter
    from runs.execution.measuring import measuring_run
    from runs.reports.agreement.report import agreement_json

    chosen, found = measuring_run(judge, "" if run is None else reference_to(run), grader, None)
    for each in command.score(chosen, Waiter(interrupted.get()), budget) if score else ():
        if each.reason:
            raise Unfinished(each.reason, EvalRun(each.pk))
    return agreement_json(chosen.version, chosen.grader, found, len(chosen.unscored()))
