"""The Result page: is this verdict right?"""

from typing import Any

from django.contrib import messages
from django.db.models import Case, Value, When
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from judges.core.outcome import UNLABELLED
from judges.core.output import Output
from runs.results.index.filters import ResultFilter
from runs.results.index.search import matching
from runs.results.models import Attention, Result, Run
from runs.suites.identity import same_case
from runs.suites.models import SuiteVersion
from runs.web import outputs
from runs.web.parameters import result_or_404, whole_number
from runs.web.runs.result_body import RELATED, body

OTHER_RUNS = 8


def show(request: HttpRequest, pk: int) -> HttpResponse:
    result = result_or_404(pk, *RELATED)
    chosen = ResultFilter.parse(request.GET)
    context = {
        "result": result,
        "run": result.run,
        "filter": chosen,
        "query": chosen.query(),
        "elsewhere": _elsewhere(result),
    }
    return render(request, "results/result.html", context | body(result))


def neighbour(request: HttpRequest, pk: int, forward: bool) -> HttpResponse:
    """Go to the nearest result that the filter lets through; past the last, to the list."""
    result = result_or_404(pk, "run__suite_version")
    chosen = ResultFilter.parse(request.GET)
    results = matching(result.run, chosen)
    if forward:
        results = results.filter(position__gt=result.position).order_by("position")
    else:
        results = results.filter(position__lt=result.position).order_by("-position")
    found = results.only("pk").first()
    if found is None:
        messages.info(request, f"That was the {'last' if forward else 'first'} case in this list.")
    address = (found or result.run).get_absolute_url()
    return redirect(f"{address}?{chosen.query()}" if chosen else address)


def whole_output(request: HttpRequest, pk: int) -> HttpResponse:
    """The text; with `json`, all of the output; or the part that a parameter numbers."""
    result, output = _with_output(pk)
    if "json" in request.GET:
        return JsonResponse({"output": output.text, **output.details})
    text = output.text
    if part := next((name for name in outputs.PARTS if name in request.GET), None):
        texts = outputs.texts(part, result.case, output)
        number = whole_number(part, request.GET[part])
        if not 1 <= number <= len(texts):
            raise Http404
        text = texts[number - 1] if part == "passage" else outputs.laid_out(texts[number - 1])
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


def earlier_turns(request: HttpRequest, pk: int) -> HttpResponse:
    """More of the conversation. It has nothing that a judge said, as a blind review asks too."""
    result, output = _with_output(pk)
    context = {
        "result": result,
        "conversation": outputs.Conversation.of(result.case, output),
        "end": whole_number("before", request.GET.get("before", "0")),
    }
    return render(request, "outputs/turns.html", context)


def _with_output(pk: int) -> tuple[Result, Output]:
    result = result_or_404(pk, "case", "answer")
    return result, result.answer.output if result.answer else Output()


def _elsewhere(result: Result) -> list[Any]:
    """The results for the same question in the suite's latest other runs."""
    others = Run.objects.listed().filter(suite_version__head=result.run.suite_version.head_id)
    latest = others.exclude(pk=result.run_id).order_by("-pk").values("pk")[:OTHER_RUNS]
    versions = SuiteVersion.objects.filter(runs__in=latest).exclude(pk=result.case.version_id)
    cases = [result.case, *filter(None, (same_case(result.case, v) for v in versions.distinct()))]
    shown = Case(When(attention=Attention.UNLABELLED, then=Value(UNLABELLED)), default="verdict")
    return list(
        Result.objects.filter(run__in=latest, case__in=cases, trial=1)
        .order_by("-run_id")
        .values("pk", "run", "run__name", "run__scripted_outputs", shown=shown)
    )
