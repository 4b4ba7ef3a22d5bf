"""The second step: start runs on a stored suite, knowing the most that they could cost."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.suites.corrections import standing
from runs.suites.models import Suite, SuiteVersion
from runs.suites.readers.input_file import collected_notes
from runs.web.cases import summarised
from runs.web.new_run.cost import REPLY_TOKENS
from runs.web.new_run.forms import go_to, show
from runs.web.new_run.run_form import RunForm
from runs.web.new_run.suite import choose_suite
from runs.web.parameters import whole_number

SHOWN_CASES = 3


@requires(Role.EDITOR)
def new_run(request: HttpRequest) -> HttpResponse:
    if not request.GET.get("suite"):
        return choose_suite(request)
    version = _version(request)
    posted = request.method == "POST"
    if not posted:
        version.head.refuse_if_archived()
    form = RunForm(version, request.POST, request.FILES) if posted else RunForm(version)
    context: dict[str, Any] = {"form": form, "version": version}
    if posted and str(version.number) not in request.POST.getlist("seen", [str(version.number)]):
        context["changed"] = True
    elif form.is_valid():
        try:
            with collected_notes() as notes:
                runs = form.start(person(request))
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            address = runs[0].get_absolute_url() if len(runs) == 1 else reverse("runs")
            return go_to(request, address, notes)
    context["cases"] = summarised(version, version.ordered_cases()[:SHOWN_CASES])
    context["corrected"] = standing(version.head).count()
    return show(request, "new_run/start.html", context)


@require_POST
@requires(Role.EDITOR)
def cost(request: HttpRequest) -> HttpResponse:
    form = RunForm(_version(request), request.POST)
    estimate = form.estimate() if form.is_valid() else {}
    context = {"form": form, "reply_tokens": REPLY_TOKENS, **estimate}
    return render(request, "new_run/cost.html", context)


def _version(request: HttpRequest) -> SuiteVersion:
    pk = whole_number("The suite", request.GET.get("suite", ""))
    version = get_object_or_404(Suite.objects.exclude(current=None), pk=pk).current
    assert version
    return version
