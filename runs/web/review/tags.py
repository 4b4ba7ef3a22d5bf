"""Tagging a case from its bar, and the Tags page: the suite's list, and a model's proposals."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.core.llm.scripted import shown
from judges.core.text import counted
from runs.accounts.models import Role
from runs.accounts.roles import check_role, person, requires
from runs.execution import proposals
from runs.reports.causes import UNEXPLAINED, reasons
from runs.results.models import Result, Run, Tag
from runs.results.models.tag import split_tags
from runs.results.writing import writing
from runs.review import tags
from runs.web.parameters import result_or_404, whole_number


class CaseTags(NamedTuple):
    """What review/tags.html shows: the suite's list, and what this case has."""

    listed: list[Tag]
    given: list[str]
    proposed: list[Tag]


def case_tags(results: Sequence[Result]) -> list[CaseTags]:
    suites = [result.run.suite_version.head_id for result in results]
    by_suite = defaultdict(list)
    for tag in Tag.objects.filter(suite__in=set(suites)):
        by_suite[tag.suite_id].append(tag)
    return [
        CaseTags([t for t in own if t.listed], given, [t for t in own if t.name in proposed])
        for result, suite in zip(results, suites, strict=True)
        for own, (given, proposed) in [(by_suite[suite], split_tags(result.tags))]
    ]


def of_case(request: HttpRequest, pk: int) -> HttpResponse:
    """A case's tags again, for a page on which the suite's list has changed."""
    result = result_or_404(pk, "run__suite_version")
    return render(request, "review/tags.html", {"result": result, "tags": case_tags([result])[0]})


def show(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    if request.method == "POST":
        check_role(person(request), Role.REVIEWER)
        try:
            messages.success(request, _change(request, run))
        except BadInput as error:
            messages.error(request, str(error))
        return redirect("run-tags", pk)
    # The job is read first, so that a page which says that it is done has all of its tags.
    job = proposals.latest(run)
    run.refresh_from_db(fields=["tally"])
    own = list(Tag.objects.filter(suite=run.suite_version.head_id))
    given, proposed = run.tally.get("tags", {}), run.tally.get("proposed", {})
    unexplained = reasons(run).get(UNEXPLAINED, 0)
    taken = min(unexplained, proposals.MOST_FAILURES)
    context = {
        "run": run,
        "listed": [(tag, given.get(tag.name, 0)) for tag in own if tag.listed],
        "proposed": sorted(
            ((tag, proposed[tag.name]) for tag in own if tag.name in proposed), key=lambda n: -n[1]
        ),
        "job": job,
        "working": bool(job and job.response is None),
        "grader": run.shown_grader or shown(settings.GRADER),
        "unexplained": unexplained,
        "taken": taken,
        "calls": ceil(taken / proposals.FAILURES_A_CALL),
        "longest": tags.NAME_CHARACTERS,
    }
    return render(request, "review/tag_list.html", context)


@require_POST
@requires(Role.EDITOR)
def propose(request: HttpRequest, pk: int) -> HttpResponse:
    run, grader = _run(pk), request.POST.get("grader", "").strip()
    try:
        usual = grader == (run.shown_grader or shown(settings.GRADER))
        proposals.submit(run, "" if usual else grader, person(request))
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("run-tags", pk)


def _run(pk: int) -> Run:
    return get_object_or_404(Run.objects.select_related("suite_version__head", "allowance"), pk=pk)


@writing()
def _change(request: HttpRequest, run: Run) -> str:
    """Do what a form of the Tags page asks, and say what was done."""
    suite, act, name = run.suite_version.head_id, request.POST.get("act"), request.POST.get("name")
    if act == "add":
        return f"“{tags.add(suite, name or '').name}” is on the list."
    tag = tags.numbered(suite, whole_number("tag", request.POST.get("tag", "")))
    match act:
        case "rename":
            return f"“{tag.name}” is now “{tags.rename(tag, name or '').name}”."
        case "remove":
            tags.remove(tag)
            return f"Removed “{tag.name}”."
        case "accept":
            count = tags.accept_proposals(run, tag, name or tag.name, person(request))
            return f"Tagged {counted(count, 'case')}."
        case "dismiss":
            count = tags.dismiss_proposals(run, tag, person(request))
            return f"Dismissed “{tag.name}” on {counted(count, 'case')}."
    raise BadInput("act must be add, rename, remove, accept or dismiss.")
