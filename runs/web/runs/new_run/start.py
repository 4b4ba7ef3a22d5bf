"""The second step: choose outputs and judges, see the most that the runs could cost, and start."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Avg, TextField
from django.db.models.functions import Cast, Coalesce, Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.core import registry
from judges.core.errors import BadInput
from judges.core.llm.prices import MILLION, prices
from judges.library.catalog import NONE
from judges.library.endpoints import route
from judges.library.models import Endpoint, Judge
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.execution.launch import launch
from runs.execution.request import (
    MOST_CONCURRENCY,
    MOST_TRIALS,
    OutputSource,
    RunRequest,
    parse_tags,
)
from runs.results.models import Run
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.solvers.catalog import is_stored_whole
from runs.solvers.models import Solver
from runs.suites.corrections import standing
from runs.suites.models import Suite, SuiteVersion
from runs.suites.outputs import LINE_SUFFIXES
from runs.suites.readers import SUFFIXES
from runs.suites.readers.input_file import collected_notes
from runs.web import hints
from runs.web.parameters import errors_on, whole_number
from runs.web.runs.new_run.forms import FilesField, JudgeChoiceForm, budget_field, go_to, show
from runs.web.runs.new_run.suite import choose_suite
from runs.web.suites.cases import summarised

# The calls are counted exactly. Their length is not known beforehand, so these are generous.
REPLY_TOKENS = 1_000
_INSTRUCTION_TOKENS = 500
_SCHEMA_TOKENS = 3_000
_CHARACTERS_A_TOKEN = 3
_MEASURED_CASES = 2_000
SHOWN_CASES = 3


@dataclass(frozen=True, slots=True)
class ModelCost:
    """`dollars` is None for a model with no known price."""

    model: str
    role: str
    calls: int
    dollars: float | None


@dataclass(frozen=True, slots=True)
class MostCost:
    models: list[ModelCost]

    @property
    def calls(self) -> int:
        return sum(each.calls for each in self.models)

    @property
    def dollars(self) -> float | None:
        amounts = [each.dollars for each in self.models if each.dollars is not None]
        return sum(amounts) if len(amounts) == len(self.models) else None


def most_cost(version: SuiteVersion, solving: Counter[str], grading: Counter[str]) -> MostCost:
    """As if no case were proven, cached or decided early. The counters give each model's calls."""
    prompt = _case_tokens(version) + _INSTRUCTION_TOKENS + (_SCHEMA_TOKENS * version.is_sql)
    solvers = [_cost(model, "solver", calls, prompt) for model, calls in solving.items()]
    # A grader also reads the output.
    graders = [_cost(model, "grader", n, prompt + REPLY_TOKENS) for model, n in grading.items()]
    return MostCost(solvers + graders)


def _cost(model: str, role: str, calls: int, prompt_tokens: float) -> ModelCost:
    price = prices(route(model))
    each = price and (prompt_tokens * price[0] + REPLY_TOKENS * price[1]) / MILLION
    return ModelCost(model, role, calls, None if each is None else calls * each)


def _case_tokens(version: SuiteVersion) -> float:
    expected = Coalesce(Length(Cast("expected", TextField())), 0)
    cases = version.cases.filter(position__lt=_MEASURED_CASES)
    mean = cases.aggregate(mean=Avg(Length("input") + Length("context") + expected))["mean"]
    return float(mean or 0) / _CHARACTERS_A_TOKEN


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
    no_judge = forms.BooleanField(
        label="No judge: people label the outputs first",
        required=False,
        help_text="Their labels can measure any judge afterwards, and draft one.",
    )
    grader = forms.CharField(
        max_length=200,
        required=False,
        widget=forms.TextInput({"list": "endpoints"}),
        help_text="An endpoint or a litellm id, for judges that name no model.",
    )
    name = forms.CharField(label="Name", max_length=100, required=False)
    tags = forms.CharField(
        max_length=2000, required=False, widget=forms.TextInput({"placeholder": "key=value, ..."})
    )
    limit = _count("Only the first", "All")
    sample = _count("Random sample of", "All")
    seed = _count("Seed", 0, least=0)
    trials = _count("Trials", 1, most=MOST_TRIALS)
    concurrency = _count("Calls in flight", DEFAULT_CONCURRENCY, most=MOST_CONCURRENCY)
    budget = budget_field(widget=forms.NumberInput({"placeholder": "None"}))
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
        self.specs = dict(solvers.values_list("name", "current__spec"))
        usable = [name for name, spec in self.specs.items() if is_stored_whole(spec)]
        self.fields["solvers"].choices = {name: name for name in usable + self.endpoints}  # type: ignore[attr-defined]
        self.fields["grader"].widget.attrs["placeholder"] = settings.GRADER or "None"
        self._offer_judges()

    def _offer_judges(self) -> None:
        """The suite's default comes first, then users' own, then those that suit the suite."""
        default = self.version.default_judge

        def rank(judge: Judge) -> tuple[bool, ...]:
            for_sql = "sql-" in str(judge.latest.spec)
            return judge.name != default, bool(judge.shipped), for_sql != self.version.is_sql

        for judge in sorted(
            Judge.objects.filter(archived=False).select_related("current"), key=rank
        ):
            self.offer(judge, "required" if judge.name == default else "")

    def judge_rows(self) -> list[tuple[Judge, forms.BoundField]]:
        return [(judge, self[f"use-{judge.pk}"]) for judge in self.judges]

    def start(self, author: User) -> list[Run]:
        data = self.cleaned_data
        sources = [OutputSource()] if data["own_outputs"] else []
        sources += map(OutputSource, data["outputs"])
        sources += (OutputSource(solver=name) for name in self._solvers())
        if not sources:
            raise BadInput("Choose where outputs come from: a file, a solver or a model.")
        as_typed = ("name", "grader", "limit", "sample", "seed", "concurrency", "budget")
        request = RunRequest(
            self.version,
            sources,
            **{name: data[name] for name in as_typed},
            trials=data["trials"] or 1,
            tags=parse_tags(_listed(data["tags"])),
            judges=[judge.latest for judge in self.chosen("required")] or [NONE],
            advisory=[judge.latest for judge in self.chosen("advisory")],
            cache=not data["fresh"],
            author=author,
        )
        return launch(request)

    def estimate(self) -> dict[str, Any]:
        data = self.cleaned_data
        cases = min(filter(None, (self.version.size, data["limit"], data["sample"])))
        results = cases * (data["trials"] or 1)
        solvers = self._solvers()
        runs = len(solvers) + data["own_outputs"] + (data["output_files"] or 0)
        solving: Counter[str] = Counter()
        for name in solvers:
            solving[self.specs.get(name, {}).get("model", name)] += results
        grading: Counter[str] = Counter()
        for judge in self.chosen("required") + self.chosen("advisory"):
            for model, calls in registry.build(judge.latest.spec).most_calls().items():
                grading[model or data["grader"] or settings.GRADER] += calls * results * runs
        ungraded = grading.pop("", 0)
        most = most_cost(self.version, solving, +grading)
        return {"cases": cases, "runs": runs, "most": most, "lacks_grader": bool(ungraded)}

    def _solvers(self) -> list[str]:
        data = self.cleaned_data
        return list(dict.fromkeys(data["solvers"] + _listed(data["models"])))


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
                runs = form.start(person(request))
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
