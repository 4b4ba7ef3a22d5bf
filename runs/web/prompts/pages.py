"""The list of prompts, a prompt's page with its history, and writing one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from judges.core.errors import BadInput
from judges.library.differences import DiffLine, changed_lines
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.reports.rates import Rate
from runs.results.models import Run
from runs.solvers import prompts
from runs.solvers.models import Prompt, PromptVersion
from runs.solvers.template import DEFAULT, PromptSpec
from runs.web.paging import page_of
from runs.web.parameters import whole_number
from runs.web.prompts.form import PromptForm
from runs.web.prompts.preview import suite_choices

RUNS_SHOWN = 10


class SavingForm(PromptForm):
    """`seen` is the number of the version that was current when it opened, or 0 for a new one."""

    name = forms.CharField(max_length=prompts.NAME_LENGTH)
    seen = forms.IntegerField(widget=forms.HiddenInput, min_value=0)


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    archived = "archived" in request.GET
    listed = Prompt.objects.filter(archived=archived).select_related("current__author")
    page = page_of(request, listed, "-current_id")
    used = Run.objects.filter(prompt_version__head__in=page.rows)
    runs = dict(used.values_list("prompt_version__head").annotate(Count("pk")))
    context = {
        "page": page,
        "rows": [(prompt, runs.get(prompt.pk)) for prompt in page.rows],
        "archived": archived,
        "has_archived": Prompt.objects.filter(archived=True).exists(),
        "default": DEFAULT,
    }
    return render(request, "prompts/prompts.html", context)


@require_safe
def show(request: HttpRequest, pk: int) -> HttpResponse:
    """The `version` in the address, and how it differs from the one `against` or the one before."""
    prompt = get_object_or_404(Prompt.objects.select_related("current__author"), pk=pk)
    versions = prompt.versions.select_related("author").order_by("-number")
    version = _numbered(request, "version", versions) or prompt.latest
    other = _numbered(request, "against", versions)
    other = other or versions.filter(number__lt=version.number).first()
    runs = Run.objects.filter(prompt_version=version, tryout_of=None)
    latest = runs.select_related("suite_version__head").order_by("-pk")[:RUNS_SHOWN]
    context = {
        "prompt": prompt,
        "version": version,
        "versions": versions.defer("spec"),
        "other": other,
        "changes": other and _changes(other, version),
        "runs": [(run, Rate.of(run.counts, run.total, run.unlabelled)) for run in latest],
        "run_count": runs.count(),
        "solvers": prompt.solvers.filter(archived=False),
    }
    return render(request, "prompts/prompt.html", context)


@require_http_methods(["GET", "POST"])
@requires(Role.EDITOR)
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """With no `pk`, a new prompt. The form opens with the version whose id is `from`, if any."""
    prompt = None if pk is None else get_object_or_404(Prompt, pk=pk)
    start = _start(request, prompt).model_dump()
    start |= {"name": prompt.name, "seen": prompt.latest.number} if prompt else {"seen": 0}
    form = SavingForm(request.POST.copy() if request.method == "POST" else None, initial=start)
    form.fields["name"].disabled, form.fields["seen"].disabled = bool(prompt), not prompt
    context: dict[str, Any] = {"prompt": prompt, "form": form, "suites": suite_choices()}
    if form.is_valid():
        name, seen = form.cleaned_data["name"], form.cleaned_data["seen"]
        try:
            return redirect(prompts.save(name, form.spec, person(request), seen).head)
        except prompts.Outdated as error:
            form.add_error(None if prompt else "name", str(error))
            if prompt:
                form.data["seen"] = error.current.number  # type: ignore[index]
                edited = prompt.versions.filter(number=seen).first() or error.current
                context["theirs"] = _changes(edited, error.current)
        except BadInput as error:
            form.add_error(None, str(error))
    return render(request, "prompts/edit.html", context)


@require_POST
@requires(Role.EDITOR)
def archive(request: HttpRequest, pk: int) -> HttpResponse:
    prompt = get_object_or_404(Prompt, pk=pk)
    try:
        prompts.set_archived(prompt, "restore" not in request.POST)
    except BadInput as error:
        messages.error(request, str(error))
    return redirect(prompt)


def _numbered(
    request: HttpRequest, name: str, versions: QuerySet[PromptVersion]
) -> PromptVersion | None:
    text = request.GET.get(name)
    return get_object_or_404(versions, number=whole_number(name, text)) if text else None


def _start(request: HttpRequest, prompt: Prompt | None) -> PromptSpec:
    if (given := request.GET.get("from")) == "default":
        return DEFAULT
    if given:
        return get_object_or_404(PromptVersion, pk=whole_number("from", given)).prompt
    return prompt.latest.prompt if prompt else PromptSpec(template="{question}")


def _changes(old: PromptVersion, new: PromptVersion) -> list[DiffLine]:
    return changed_lines(old.prompt.as_text(), new.prompt.as_text())
