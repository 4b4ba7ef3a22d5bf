"""Which queue an address of the Review page names.

    run=ID          repeatable; without it, every run
    queue=NAME      selection, audit, second or disputes. Without it: the selection if anything
                    narrows one, else what needs a person
    paired=yes      only cases that all the runs have; `any`, that one other has
    base=ID         only cases that this run has
    was=V           and only where their verdict there was V, or the `opposite`

and the parameters of `ResultFilter`.
"""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.accounts.models import Role
from runs.accounts.roles import check_role, person
from runs.results.index.filters import ResultFilter
from runs.results.models import Run
from runs.review import audits, queues
from runs.web.parameters import distinct_numbers

MOST_RUNS = 50
# The queues in which a verdict means something other than an ordinary decision.
SPECIAL: dict[str, type[queues.Queue]] = {
    "audit": queues.Sampled,
    "second": queues.Unchecked,
    "disputes": queues.Disputed,
}


def queue_of(request: HttpRequest) -> queues.Queue:
    runs, name = _runs(request, "run"), request.GET.get("queue", "")
    if name == "second":
        return queues.Unchecked(runs, person(request))
    if name == "disputes":
        check_role(person(request), Role.ADMIN)
        return queues.Disputed(runs)
    if name == "audit":
        if len(runs) != 1 or not (audit := audits.current(runs[0])):
            raise Http404
        return queues.Sampled(runs, audit)
    if name not in ("", "selection"):
        raise BadInput("The queues are selection, audit, second and disputes.")
    chosen, pairing = ResultFilter.parse(request.GET), _pairing(request, runs)
    is_narrowed = pairing.others or chosen not in (
        ResultFilter(),
        ResultFilter(reviewed="awaiting"),
    )
    if not (name or is_narrowed):
        return queues.Awaiting(runs)
    if not runs:
        raise BadInput("Say which run to filter, as in /review/?run=1&verdict=fail.")
    return queues.Filtered(runs, chosen, pairing)


def tabs(request: HttpRequest, queue: queues.Queue) -> list[dict[str, Any]]:
    """Links to the other queues over the same runs."""
    offered = [
        ("Needs a person", "", queues.Awaiting),
        ("Second review", "second", queues.Unchecked),
    ]
    if person(request).can_admin:
        offered.append(("Disagreements", "disputes", queues.Disputed))
    scope = [("run", str(run.pk)) for run in queue.runs]
    return [
        {
            "label": label,
            "query": urlencode([*scope, ("queue", name)] if name else scope),
            "current": isinstance(queue, kind),
            "count": queues.Disputed(queue.runs).size() if name == "disputes" else 0,
        }
        for label, name, kind in offered
    ]


def _runs(request: HttpRequest, parameter: str) -> list[Run]:
    numbers = distinct_numbers(request, parameter)
    if len(numbers) > MOST_RUNS:
        raise BadInput(f"A queue can draw on at most {MOST_RUNS} chosen runs.")
    found = Run.objects.in_bulk(numbers)
    if len(found) < len(numbers):
        raise Http404
    return [found[number] for number in numbers]


def _pairing(request: HttpRequest, runs: list[Run]) -> queues.ComparedCases:
    was = request.GET.get("was", "")
    if was not in ("", "opposite", *Verdict):
        raise BadInput("was must be pass, fail, inconclusive or opposite.")
    if base := _runs(request, "base"):
        return queues.ComparedCases(base[:1], was)
    if paired := request.GET.get("paired"):
        return queues.ComparedCases(runs, was, any_one=paired == "any")
    return queues.ComparedCases()
