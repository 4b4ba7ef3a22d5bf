"""The messages that a prompt being written would send for one case."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.core.text import whole_number_in
from runs.accounts.models import Role
from runs.accounts.roles import requires
from runs.execution import jobs, presence
from runs.execution.variables import check_variables, offered
from runs.solvers.base import Question
from runs.solvers.template import PromptSpec
from runs.suites.models import Case, Suite, SuiteVersion
from runs.web.prompts.form import PromptForm

VARIABLES_SHOWN = 40


def suite_choices() -> list[Suite]:
    """Those with a case to preview, the one that was changed last first."""
    suites = Suite.objects.filter(archived=False, current__size__gt=0)
    return list(suites.order_by("-current").only("name", "current"))


@require_POST
@requires(Role.EDITOR)
def preview(request: HttpRequest) -> HttpResponse:
    """Takes a `PromptForm`'s fields, a suite's `preview_version` and a `preview_case` from 1."""
    pk, number = (
        whole_number_in(request.POST.get(f"preview_{n}", "")) for n in ("version", "case")
    )
    version = SuiteVersion.objects.select_related("head").filter(pk=pk or 0, size__gt=0).first()
    if version is None:
        return render(request, "prompts/preview.html", {"problems": ["Choose a suite."]})
    position = min(max(number or 1, 1), version.size) - 1
    case, form = version.cases.get(position=position), PromptForm(request.POST)
    context = {"version": version, "case": case, "variables": offered(version)[:VARIABLES_SHOWN]}
    try:
        if form.is_valid():
            check_variables(form.spec, version)
            context |= _messages(form.spec, version, case)
        else:
            context["problems"] = [cause for causes in form.errors.values() for cause in causes]
    except BadInput as error:
        context["problems"] = [str(error)]
    return render(request, "prompts/preview.html", context)


def _messages(spec: PromptSpec, version: SuiteVersion, case: Case) -> dict[str, Any]:
    """The messages as `sent`, and whether the page is still `waiting` for the schema."""
    described, waiting = {"dialect": version.dialect, "schema": ""}, False
    if version.is_sql and {"schema", "dialect"} & {*spec.variables(True)}:
        job = jobs.description_of(version.pk, case.database) if presence.has_worker() else None
        if job is None:
            described["schema"] = "[The schema goes here. No worker is running to read it.]"
        elif waiting := job.response is None:
            described["schema"] = "[Reading the schema…]"
        else:
            described |= job.response or {"schema": f"[{job.error}]"}
    question = Question(
        case.input,
        context=case.context,
        is_sql=version.is_sql,
        metadata=case.metadata,
        messages=case.messages,
        dialect=described["dialect"],
        schema=described["schema"],
    )
    return {"sent": spec.messages(question), "waiting": waiting}
