"""The pages on which an admin has a judge drafted from labels, improves it and publishes it."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify

from judges.core.errors import BadInput
from judges.core.llm.scripted import is_scripted, meant, shown
from judges.library.definitions import MAX_NAME
from judges.library.endpoints import route
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import drafting as jobs
from runs.execution.launch import grader_for
from runs.execution.measuring import measuring
from runs.reports.agreement.kappa import AgreementTable
from runs.results.models import Result
from runs.review import drafting
from runs.review.drafting import Split
from runs.review.models import Drafting
from runs.suites.models import Suite
from runs.web.parameters import errors_on

MOST_LISTED, MOST_ROUNDS = 50, 20


class GraderForm(forms.Form):
    grader = forms.CharField(
        max_length=1000,
        required=False,
        help_text="An endpoint or a litellm id. It writes the draft, and then grades with it.",
    )


class PublishForm(forms.Form):
    name = forms.CharField(label="Name in the library", max_length=MAX_NAME)


@requires(Role.ADMIN)
def start(request: HttpRequest, pk: int) -> HttpResponse:
    suite = get_object_or_404(Suite.objects.exclude(current=None), pk=pk)
    form = GraderForm(request.POST or None, initial={"grader": shown(settings.GRADER)})
    if form.is_valid():
        with errors_on(form, "grader"):
            return redirect(jobs.submit(suite, _typed(form), person(request)))
    split = drafting.split_of(suite)
    earlier = Drafting.objects.filter(suite=suite, tried__isnull=False).order_by("-pk")
    context = {
        "suite": suite,
        "form": form,
        "split": split,
        "with_reason": sum(map(bool, drafting.reasons_for(split.drafting).values())),
        "rounds": list(map(_figures, earlier.select_related("published__head")[:MOST_ROUNDS])),
    }
    return render(request, "labels/draft_start.html", context | _cost(request, split))


@requires(Role.ADMIN)
def show(request: HttpRequest, pk: int) -> HttpResponse:
    """A round. A POST publishes it under a `name`, or else starts the next, or this one again."""
    round_ = get_object_or_404(Drafting.objects.select_related("suite"), pk=pk)
    rounds, done = drafting.rounds_up_to(round_), round_.tried is not None
    publishing = "name" in request.POST
    name = drafting.published_name(rounds) or f"{slugify(round_.suite.name)[:80]}-labels"
    publish = PublishForm(request.POST if publishing else None, initial={"name": name})
    form = GraderForm(
        None if publishing else request.POST or None, initial={"grader": shown(round_.grader)}
    )
    if publish.is_valid():
        with errors_on(publish, "name"):
            return _publish(request, round_, publish.cleaned_data["name"])
    if form.is_valid():
        with errors_on(form, "grader"):
            grader, previous = _typed(form, round_.grader), round_ if done else round_.previous
            return redirect(jobs.submit(round_.suite, grader, person(request), previous))
    job = None if done else jobs.job_of(round_)
    context = {"round": round_, "number": len(rounds), "job": job, "form": form, "publish": publish}
    if not job or job.response is not None:
        split = drafting.split_of(round_.suite)
        context |= {"split": split} | _cost(request, split, round_.grader)
    if done:
        context |= _findings(round_) | {"rounds": list(map(_figures, reversed(rounds)))}
    return render(request, "labels/draft.html", context)


def _typed(form: GraderForm, last: str = "") -> str:
    return meant(form.cleaned_data["grader"], last, settings.GRADER)


def _cost(request: HttpRequest, split: Split, last: str = "") -> dict[str, Any]:
    """For the grader that is being typed, or else the one that is offered."""
    form = GraderForm(request.GET if "grader" in request.GET else request.POST)
    typed = _typed(form, last) if form.is_valid() and "grader" in form.data else last
    if split.shortfall:
        return {}
    try:
        grader = grader_for(typed, person(request), kept=last)
    except BadInput as error:
        return {"error": str(error)}
    if not grader:
        return {"error": "Name a grader to see what this could cost."}
    return {"cases": len(split.to_try), "estimate": jobs.estimate(split, grader), "drafts": True}


def _figures(round_: Drafting) -> dict[str, Any]:
    held_out = [case for case in drafting.tried_in(round_) if case.held_out]
    table = AgreementTable.of((case.machine, case.human) for case in held_out)
    return {"round": round_, "table": table, "undecided": len(held_out) - table.size}


def _findings(round_: Drafting) -> dict[str, Any]:
    """The held-out cases are only counted: an admin who read them would draft from them too."""
    wrong = drafting.to_mend(round_)
    listed = wrong[:MOST_LISTED]
    results = Result.objects.select_related("run", "case", "answer")
    found, reasons = results.in_bulk([c.result for c in listed]), drafting.reasons_for(listed)
    return _figures(round_) | {
        "wrong": len(wrong),
        "rows": [(c, found[c.result], reasons[c.entry]) for c in listed if c.result in found],
        "scripted": is_scripted(route(round_.grader).model),
        "grader": shown(round_.grader),
    }


def _publish(request: HttpRequest, round_: Drafting, name: str) -> HttpResponse:
    """The held-out cases are then scored as the library's judge, from the cached replies."""
    version = drafting.publish(round_, name, person(request))
    messages.success(request, f"Published as version {version.number} of {name}.")
    held_out = [case.result for case in drafting.tried_in(round_) if case.held_out]
    try:
        measuring(version, None, round_.grader, person(request)).start(
            person(request), only=held_out
        )
    except BadInput as error:
        messages.warning(request, f"Its held-out cases could not be scored: {error}")
    return redirect("judge", version.head_id)
