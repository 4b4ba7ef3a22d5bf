"""The second step: choose outputs and judges, see the most that the runs could cost, and start."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.library.admin.parameters import ParametersField
from judges.library.catalog import NONE
from judges.library.models import Endpoint, Judge
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.execution.estimate import estimate
from runs.execution.launch import launch
from runs.execution.request import (
    MOST_CONCURRENCY,
    MOST_TRIALS,
    OutputSource,
    RunRequest,
    parse_tags,
)
from runs.reports.compare.grid import comparison_path
from runs.results.models import RunJudge
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.solvers.catalog import is_stored_whole
from runs.solvers.models import Prompt, Solver
from runs.solvers.template import DEFAULT_NAME
from runs.suites.corrections import standing
from runs.suites.models import Suite, SuiteVersion
from runs.suites.outputs import LINE_SUFFIXES
from runs.suites.readers import SUFFIXES
from runs.suites.readers.input_file import collected_notes
from runs.web import hints
from runs.web.forms import budget_field, go_to, grader_field
from runs.web.parameters import errors_on, whole_number
from runs.web.runs.new_run.forms import FilesField, JudgeChoiceForm, show
from runs.web.runs.new_run.suite import choose_suite
from runs.web.suites.cases import summarised

SHOWN_CASES = 3
_AS_TYPED = (
    "name", "prompts", "parameters", "grader", "grader_parameters", "limit", "sample", "seed",
    "concurrency", "budget",
)  # fmt: skip


class NoOutputs(BadInput):
    """The form names nothing to write or give outputs, as when it has just opened."""


def _count(label: str, placeholder: object, least: int = 1, most: int = 2**31) -> forms.Field:
    widget = forms.NumberInput({"placeholder": str(placeholder)})
    return forms.IntegerField(
        label=label, min_value=least, max_value=most, required=False, widget=widget
    )


class RunForm(JudgeChoiceForm):
    own_outputs = forms.BooleanField(label="The suite's own output column", required=False)
    outputs = FilesField(
        label="Files of outputs",
        accept=(*SUFFIXES, *LINE_SUFFIXES, ".gz", ".zip"),
        help_text="A table of id and output, a .txt or .sql file with one output a line, "
        "BIRD's prediction JSON, or a zip of ID.csv, ID.parquet and ID.sql files.",
    )
    solvers = forms.MultipleChoiceField(
        label="Solvers and endpoints",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=hints.TERMS["solver"],
    )
    models = forms.CharField(
        label="Models",
        required=False,
        max_length=2000,
        widget=forms.TextInput({"placeholder": "provider/model, provider/another"}),
        help_text="litellm ids, separated by commas. Each writes its own outputs.",
    )
    prompts = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each model runs once with each. With none, it uses its solver's own.",
    )
    parameters = ParametersField()
    no_judge = forms.BooleanField(
        label="No judge: people label the outputs first",
        required=False,
        help_text="Their labels can measure any judge afterwards, and draft one.",
    )
    grader = grader_field("An endpoint or a litellm id, for judges that name no model.")
    grader_parameters = ParametersField(label="Grader's parameters", help_text="")
    name = forms.CharField(label="Name", max_length=100, required=False)
    tags = forms.CharField(
        max_length=2000, required=False, widget=forms.TextInput({"placeholder": "key=value, ..."})
    )
    limit = _count("Only the first", "All")
    sample = _count("Random sample of", "All")
    seed = _count("Seed", 0, least=0)
    trials = _count("Trials", 1, most=MOST_TRIALS)
    concurrency = _count("Calls in flight", DEFAULT_CONCURRENCY, most=MOST_CONCURRENCY)
    budget = budget_field()
    fresh = forms.BooleanField(label="Use no cached replies or verdicts", required=False)
    # The estimate is asked for without the files, so the page counts them.
    output_files = forms.IntegerField(
        min_value=0, max_value=1000, required=False, widget=forms.HiddenInput
    )

    def __init__(self, version: SuiteVersion, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial={"own_outputs": version.has_outputs})
        self.version = version
        self.endpoints = list(Endpoint.objects.order_by("name").values_list("name", flat=True))
        solvers = Solver.listed().filter(archived=False).exclude(current=None).order_by("name")
        specs = solvers.values_list("name", "current__spec")
        usable = [name for name, spec in specs if is_stored_whole(spec)]
        self.fields["solvers"].choices = {name: name for name in usable + self.endpoints}  # type: ignore[attr-defined]
        stored = Prompt.objects.filter(archived=False).values_list("name", "current__number")
        self.fields["prompts"].choices = {DEFAULT_NAME: DEFAULT_NAME} | {  # type: ignore[attr-defined]
            name: f"{name} v{number}" for name, number in stored
        }
        self._offer_judges()

    def _offer_judges(self) -> None:
        """Those that are chosen come first, then users' own, then those that suit the suite."""
        judges = Judge.scoring().filter(archived=False).select_related("current")
        usual = self._baselines_judges(judges) or {self.version.default_judge: "required"}

        def rank(judge: Judge) -> tuple[bool, ...]:
            for_sql = "sql-" in str(judge.latest.spec)
            return judge.name not in usual, bool(judge.shipped), for_sql != self.version.is_sql

        for judge in sorted(judges, key=rank):
            self.offer(judge, usual.get(judge.name, ""))

    def _baselines_judges(self, offered: Iterable[Judge]) -> dict[str, str]:
        """The use of each in the pinned baseline, which only a run judged alike is set beside."""
        used = RunJudge.objects.filter(
            run__baseline=True,
            run__suite_version__head=self.version.head_id,
            version__head__in=offered,
        )
        uses = dict(used.values_list("version__head__name", "required"))
        if not any(uses.values()):
            return {}
        return {name: "required" if required else "advisory" for name, required in uses.items()}

    def judge_rows(self) -> list[tuple[Judge, forms.BoundField]]:
        return [(judge, self[f"use-{judge.pk}"]) for judge in self.judges]

    def request(self, author: User, files: Iterable[OutputSource]) -> RunRequest:
        data = self.cleaned_data
        sources = [OutputSource()] if data["own_outputs"] else []
        solvers = dict.fromkeys(data["solvers"] + _listed(data["models"]))
        sources += [*files, *(OutputSource(solver=name) for name in solvers)]
        if not sources:
            raise NoOutputs("Choose where outputs come from: a file, a solver or a model.")
        return RunRequest(
            self.version,
            sources,
            **{name: data[name] for name in _AS_TYPED},
            trials=data["trials"] or 1,
            tags=parse_tags(_listed(data["tags"])),
            judges=[judge.latest for judge in self.chosen("required")] or [NONE],
            advisory=[judge.latest for judge in self.chosen("advisory")],
            cache=not data["fresh"],
            author=author,
        )


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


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
        with errors_on(form):
            with collected_notes() as notes:
                files = map(OutputSource, form.cleaned_data["outputs"])
                runs = launch(form.request(person(request), files))
            address = runs[0].get_absolute_url() if len(runs) == 1 else comparison_path(runs)
            return go_to(request, address, notes)
    context["cases"] = summarised(version, version.ordered_cases()[:SHOWN_CASES])
    context["corrected"] = standing(version.head).count()
    return show(request, "new_run/start.html", context)


@require_POST
@requires(Role.EDITOR)
def cost(request: HttpRequest) -> HttpResponse:
    form = RunForm(_version(request), request.POST)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        files = [OutputSource()] * (form.cleaned_data["output_files"] or 0)
        with errors_on(form), suppress(NoOutputs):
            context["estimate"] = estimate(form.request(person(request), files))
    return render(request, "new_run/cost.html", context)


def _version(request: HttpRequest) -> SuiteVersion:
    pk = whole_number("The suite", request.GET.get("suite", ""))
    version = get_object_or_404(Suite.objects.exclude(current=None), pk=pk).current
    assert version
    return version
