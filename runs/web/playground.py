"""The playground: what would this judge, saved or not, say?"""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from judges.core.errors import BadInput
from judges.core.outcome import Outcome
from judges.library import catalog, drafts
from judges.library.files import as_yaml
from judges.library.models import Endpoint
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import jobs
from runs.execution.launch import grader_for
from runs.execution.models import Job
from runs.results.models import Judgement, Result
from runs.web.playground_form import PlaygroundForm


@dataclass(frozen=True, slots=True)
class Row:
    """`old` is the run's verdict from a judge of the same name, or else on the case."""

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
    job = _job(request.GET.get("job", ""))
    typed = job.request["items"][0] if job else {}
    form = PlaygroundForm(request.POST or None, request.GET.dict() | typed, has_draft=bool(draft))
    if form.is_valid():
        try:
            spec = catalog.spec_for(draft) if draft else form.cleaned_data["judge"].latest.spec
            grader = grader_for(form.cleaned_data["grader"], person(request))
            job = jobs.submit_trial(spec, grader, form.items())
            query = request.GET.dict() | form.choices() | {"job": job.pk}
            return redirect(reverse("playground", query=query))
        except BadInput as error:
            form.add_error(None, str(error))
    context = {
        "form": form,
        "draft": draft,
        "draft_yaml": draft and as_yaml(draft),
        "draft_url": draft and _draft_url(token, request.GET.get("judge", "")),
        "endpoints": Endpoint.objects.values_list("name", flat=True),
        "job": job,
    }
    return render(request, "playground/playground.html", context | (_findings(job) if job else {}))


def _job(pk: str) -> Job | None:
    return Job.objects.filter(pk=pk, kind=jobs.TRIAL).first() if _is_id(pk) else None


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _draft_url(token: str, judge: str) -> str:
    if _is_id(judge):
        return reverse("admin:library_judge_change", args=[judge], query={"draft": token})
    return reverse("admin:library_judge_add", query={"draft": token})


def _findings(job: Job) -> dict[str, Any]:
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


urlpatterns = [path("playground/", playground, name="playground")]
