"""The playground: what would this judge, saved or not, say? And does this endpoint answer?"""

import re
from dataclasses import dataclass
from typing import Any

import orjson
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.core.outcome import Outcome
from judges.core.output import DETAIL_NAMED, DETAILS, Output
from judges.core.text import whole_number_in
from judges.library import catalog, drafts
from judges.library.files import as_yaml
from judges.library.models import Endpoint, Judge
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import jobs
from runs.execution.launch import grader_for
from runs.execution.models import Job
from runs.results.index.filters import ResultFilter
from runs.results.models import Judgement, Result, Run
from runs.suites.fields import expected_in
from runs.suites.readers.values import as_plain
from runs.suites.result_files import NO_FILES
from runs.web.forms import grader_field
from runs.web.parameters import errors_on

RECENT_RUNS = 100
TYPED = ("input", "output", "expected", "context", "passages", "details", "metadata")
WHICH = {
    "all": ("All", ResultFilter()),
    "reviewed": ("Decided by a person", ResultFilter(reviewed="yes")),
    "fail": ("Failed", ResultFilter(verdict="fail")),
    "inconclusive": ("Undecided", ResultFilter(verdict="inconclusive")),
    "pass": ("Passed", ResultFilter(verdict="pass")),
}


def _text(rows: int, help_text: str = "") -> forms.CharField:
    widget = forms.Textarea({"rows": rows})
    return forms.CharField(required=False, strip=False, widget=widget, help_text=help_text)


class PlaygroundForm(forms.Form):
    """What to try a judge on: typed text, or some results of a past run."""

    judge = forms.ModelChoiceField(Judge.scoring().filter(archived=False), empty_label=None)
    grader = grader_field()
    run = forms.ChoiceField(label="Try it on", required=False)
    which = forms.ChoiceField(
        label="Results", required=False, choices=[(key, pair[0]) for key, pair in WHICH.items()]
    )
    count = forms.IntegerField(label="The first", min_value=1, max_value=200, initial=20)
    input = _text(2)
    output = _text(4)
    expected = _text(2)
    context = _text(2)
    passages = _text(3, "What the application retrieved, with a blank line between passages.")
    details = _text(3, f"More of the output, as a JSON object with any of {', '.join(DETAILS)}.")
    metadata = _text(2, 'The other columns of the case, as in {"goal": "A refund"}.')

    def __init__(self, data: QueryDict | None, initial: dict[str, Any], has_draft: bool) -> None:
        super().__init__(data, initial=initial)
        if has_draft:
            del self.fields["judge"]
        runs = Run.objects.listed(archived=None).order_by("-pk")
        recent = runs.values_list("pk", "name", "suite_version__head__name")
        self.fields["run"].choices = [  # type: ignore[attr-defined]
            ("", "Text that I type"),
            *((pk, f"Run {pk}: {name} on {suite}") for pk, name, suite in recent[:RECENT_RUNS]),
        ]

    def items(self) -> list[dict[str, Any]]:
        given = self.cleaned_data
        if not given["run"]:
            return [_typed_item({name: given[name].replace("\r\n", "\n") for name in TYPED})]
        _, chosen = WHICH[given["which"] or "all"]
        answered = Run.objects.get(pk=given["run"]).results.filter(answer__fault="")
        results = chosen.apply(answered).order_by("position").values_list("pk", flat=True)
        if not (first := results[: given["count"]]):
            raise BadInput("That run has no such results.")
        return [{"result": pk} for pk in first]

    def choices(self) -> dict[str, Any]:
        """The values that go in the address. Typed text is too long, so the job keeps that."""
        return {name: self.data.get(name, "") for name in self.fields if name not in TYPED}


def _typed_item(typed: dict[str, str]) -> dict[str, Any]:
    """A job's item, which keeps what was `typed` to fill the form again. Raises BadInput."""
    details = _json_object(typed, "details")
    if passages := typed["passages"].strip():
        details["contexts"] = re.split(r"\n\s*\n", passages)
    if unknown := details.keys() - DETAIL_NAMED.keys():
        raise BadInput(f"Details has no field {min(unknown)!r}. It has {', '.join(DETAILS)}.")
    output = Output(typed["output"] or None, **details)
    return {
        "input": typed["input"],
        "context": typed["context"],
        "expected": expected_in(typed["expected"], False, NO_FILES),
        "metadata": as_plain(_json_object(typed, "metadata")),
        "output": output.text,
        "details": output.details,
        "typed": typed,
    }


def _json_object(typed: dict[str, str], field: str) -> dict[str, Any]:
    try:
        value = orjson.loads(typed[field].strip() or "{}")
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{field.capitalize()} is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise BadInput(f"{field.capitalize()} must be a JSON object, in braces.")
    return value


@dataclass(frozen=True, slots=True)
class Row:
    """A result that was tried. `old` is from the run's judge of the same name, or the case's."""

    result: Result
    old: Judgement | Result
    new: Outcome

    @property
    def differs(self) -> bool:
        return self.old.verdict != self.new.verdict


@requires(Role.EDITOR)
def playground(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("draft", "")
    draft = drafts.kept(request, token)
    if token and not draft:
        messages.warning(request, drafts.GONE)
        return redirect("playground")
    number = whole_number_in(request.GET.get("job", ""))
    job = Job.objects.filter(pk=number, kind=jobs.TRIAL).first() if number else None
    typed = job.request["items"][0].get("typed", {}) if job else {}
    form = PlaygroundForm(request.POST or None, request.GET.dict() | typed, has_draft=bool(draft))
    if form.is_valid():
        with errors_on(form):
            spec = catalog.spec_for(draft) if draft else form.cleaned_data["judge"].latest.spec
            grader = grader_for(form.cleaned_data["grader"], person(request))
            job = jobs.submit_tryout(spec, grader, form.items())
            query = request.GET.dict() | form.choices() | {"job": job.pk}
            return redirect(reverse("playground", query=query))
    context = {
        "form": form,
        "draft": draft,
        "draft_yaml": draft and as_yaml(draft),
        "draft_url": draft and _draft_url(token, request.GET.get("judge", "")),
        "endpoints": Endpoint.objects.values_list("name", flat=True),
        "job": job,
    }
    return render(request, "playground/playground.html", context | (_findings(job) if job else {}))


def _draft_url(token: str, judge: str) -> str:
    if whole_number_in(judge):
        return reverse("admin:library_judge_change", args=[judge], query={"draft": token})
    return reverse("admin:library_judge_add", query={"draft": token})


def _findings(job: Job) -> dict[str, Any]:
    """The outcome for typed text, or a row for each result, those that differ first."""
    items, outcomes = job.request["items"], jobs.outcomes(job)
    if not outcomes or "result" not in items[0]:
        return {"outcome": outcomes[0] if outcomes else None}
    results = Result.objects.select_related("run", "case", "answer").in_bulk(
        [i["result"] for i in items]
    )
    namesakes = Judgement.objects.filter(
        result__in=results, judge__name=job.request["spec"]["name"]
    )
    old = {judgement.result_id: judgement for judgement in namesakes}
    rows = [
        Row(result, old.get(result.pk, result), outcome)
        for item, outcome in zip(items, outcomes, strict=True)
        if (result := results.get(item["result"]))
    ]
    rows.sort(key=lambda row: not row.differs)
    return {"rows": rows, "differing": sum(row.differs for row in rows)}


@require_POST
@requires(Role.ADMIN)
def test_endpoint(request: HttpRequest, pk: int) -> HttpResponse:
    """A worker makes the one small call, as that is where keys and limits apply."""
    job = jobs.submit_ping(get_object_or_404(Endpoint, pk=pk).name)
    return redirect("endpoint-tested", pk, job.pk)


@requires(Role.ADMIN)
def endpoint_tested(request: HttpRequest, pk: int, job: int) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=pk)
    ping = get_object_or_404(Job, pk=job, kind=jobs.PING, request__model=endpoint.name)
    return render(request, "playground/endpoint.html", {"endpoint": endpoint, "job": ping})
