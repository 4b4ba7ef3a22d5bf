"""Replaying a draft of a judge on the cases that people have decided, before it is published."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.core import registry
from judges.core.llm.scripted import is_scripted
from judges.library import catalog, drafts
from judges.library.differences import differences
from judges.library.models import Judge, JudgeVersion
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import jobs
from runs.execution.launch import grader_for
from runs.execution.models import Job
from runs.reports.agreement.gradings import Labelled, unseen_by
from runs.reports.agreement.replay import Replay, Replayed
from runs.results.models import Result, Run
from runs.web.parameters import errors_on, whole_number

MOST_LISTED = 50


class ReplayForm(forms.Form):
    grader = forms.CharField(
        max_length=1000,
        required=False,
        help_text="For judges that name no model. Leave it empty for the installation's own.",
    )


@requires(Role.EDITOR)
def replay(request: HttpRequest, pk: int) -> HttpResponse:
    """`draft` is the token of an unsaved edit. Without one, the current version is replayed."""
    judge = get_object_or_404(Judge.scoring(), pk=pk)
    token = request.GET.get("draft", "")
    draft = drafts.kept(request, token)
    if token and not draft:
        messages.warning(request, "That draft is no longer kept.")
        return redirect("judge", pk)
    spec = catalog.spec_for(draft) if draft else judge.latest.spec
    labelled = unseen_by(spec, judge)
    versions = dict(labelled[-jobs.MOST_ITEMS :])
    cases, job = list(versions), _job(request, "job")
    # A draft is compared with the current version, which first scores the cases that it has not.
    unscored = [case for case in cases if draft and versions[case] != judge.latest.number]
    grader = job.request["grader"] if job else _last_grader(cases)
    if not person(request).can_admin and is_scripted(grader):
        grader = ""
    form = ReplayForm(
        request.POST if request.method == "POST" else None, initial={"grader": grader}
    )
    if form.is_valid() and cases:
        items = {
            c: {"result": c.result, "human": c.human, "before": c.machine, "version": versions[c]}
            for c in cases
        }
        with errors_on(form, "grader"):
            grader = grader_for(form.cleaned_data["grader"], person(request))
            query = {"draft": token, "job": jobs.submit_tryout(spec, grader, [*items.values()]).pk}
            if unscored:
                again = [items[case] | {"version": judge.latest.number} for case in unscored]
                query["before"] = jobs.submit_tryout(judge.latest.spec, grader, again).pk
            return redirect(reverse("replay", args=[pk], query=query))
    before = _job(request, "before")
    unfinished = [each for each in (job, before) if each and (each.response is None or each.error)]
    context = {
        "judge": judge,
        "token": token,
        "changes": draft and differences(judge.latest, JudgeVersion(spec=spec)),
        "form": form,
        "labelled": len(labelled),
        "size": len(cases),
        "unscored": len(unscored),
        "calls": _most_calls(spec, len(cases)) + _most_calls(judge.latest.spec, len(unscored)),
        "job": unfinished[0] if unfinished else job,
    }
    findings = _findings(job, before) if job and not unfinished else {}
    return render(request, "judges/replay.html", context | findings)


@require_POST
@requires(Role.ADMIN)
def with_threshold(request: HttpRequest, pk: int) -> HttpResponse:
    """Start a draft that differs from the current version only in its threshold."""
    judge = get_object_or_404(Judge.scoring(), pk=pk)
    changed = judge.latest.definition | {"threshold": request.POST.get("threshold")}
    token = drafts.keep(request, catalog.checked(changed, person(request)))
    return redirect(reverse("replay", args=[pk], query={"draft": token}))


def _job(request: HttpRequest, parameter: str) -> Job | None:
    if parameter not in request.GET:
        return None
    number = whole_number(parameter, request.GET[parameter])
    job = Job.objects.filter(pk=number, kind=jobs.TRIAL).first()
    return job if job and "version" in job.request["items"][0] else None


def _most_calls(spec: dict[str, Any], cases: int) -> int:
    return registry.build(spec).most_calls().total() * cases if cases else 0


def _last_grader(cases: Sequence[Labelled]) -> str:
    runs = Run.objects.filter(results__in=[case.result for case in cases[-1:]])
    return runs.values_list("grader", flat=True).first() or ""


def _findings(job: Job, before: Job | None) -> dict[str, Any]:
    """`before` is the current version's trial on the cases that no run of it had scored."""
    outcomes = jobs.outcomes(job)
    items = zip(job.request["items"], outcomes, strict=True)
    cases = {item["result"]: Replayed(**item, after=outcome) for item, outcome in items}
    if before:
        for item, outcome in zip(before.request["items"], jobs.outcomes(before), strict=True):
            if case := cases.get(item["result"]):
                cases[case.result] = case.compared_with(outcome, item["version"])
    found = Replay(list(cases.values()))
    groups = {
        "Breaks": found.broken,
        "Fixes": found.fixed,
        "Still gets wrong": found.still_wrong,
        "Could not be tried": found.faults,
    }
    listed = [case.result for group in groups.values() for case in group[:MOST_LISTED]]
    results = Result.objects.select_related("run", "case", "answer").in_bulk(listed)

    def rows(group: list[Replayed]) -> list[tuple[Replayed, Result]]:
        return [(c, results[c.result]) for c in group[:MOST_LISTED] if c.result in results]

    return {
        "replay": found,
        "scripted": any("scripted" in outcome.flags for outcome in outcomes),
        "groups": [(title, len(group), rows(group)) for title, group in groups.items() if group],
    }
