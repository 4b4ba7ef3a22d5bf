"""The second step's form: where outputs come from, who judges them, and on which cases."""

from collections import Counter
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.db import transaction

from judges.core import registry
from judges.core.errors import BadInput
from judges.library.models import Endpoint, Judge
from runs.accounts.models import User
from runs.execution import launch
from runs.execution.sources import named, solver_source
from runs.results.models import Run
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.solvers.catalog import is_stored_whole
from runs.solvers.models import Solver
from runs.suites.models import SuiteVersion
from runs.suites.outputs import LINE_SUFFIXES, read_outputs
from runs.suites.readers import SUFFIXES
from runs.suites.sampling import choose
from runs.suites.uploads import on_disk
from runs.web import hints
from runs.web.new_run.ceiling import ceiling
from runs.web.new_run.forms import FilesField
from runs.web.run_actions import USES


def _count(label: str, placeholder: object, least: int = 1, most: int = 2**31) -> forms.Field:
    widget = forms.NumberInput({"placeholder": str(placeholder)})
    return forms.IntegerField(
        label=label, min_value=least, max_value=most, required=False, widget=widget
    )


class RunForm(forms.Form):
    own_outputs = forms.BooleanField(label="The suite's own output column", required=False)
    outputs = FilesField(
        label="Files of outputs",
        accept=SUFFIXES + LINE_SUFFIXES,
        help_text="A table of id and output, a .txt or .sql file with one output a line, or "
        "BIRD's prediction JSON.",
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
    trials = _count("Trials", 1, most=launch.MOST_TRIALS)
    concurrency = _count("Calls in flight", DEFAULT_CONCURRENCY, most=launch.MOST_CONCURRENCY)
    budget = forms.FloatField(
        label="Budget in US dollars",
        min_value=0,
        required=False,
        widget=forms.NumberInput({"placeholder": "None"}),
    )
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
        self.judges = self._offer_judges()

    def _offer_judges(self) -> list[Judge]:
        """The suite's default comes first, then users' own, then those that suit the suite."""
        default = self.version.default_judge
        judges = list(Judge.objects.filter(archived=False).select_related("current"))
        for judge in judges:
            self.fields[f"use-{judge.pk}"] = forms.ChoiceField(
                choices=USES,
                required=False,
                initial="required" if judge.name == default else "",
                widget=forms.Select({"aria-label": f"Use of {judge.name}"}),
            )

        def rank(judge: Judge) -> tuple[bool, ...]:
            for_sql = "sql-" in str(judge.latest.spec)
            return judge.name != default, bool(judge.shipped), for_sql != self.version.is_sql

        return sorted(judges, key=rank)

    def judge_rows(self) -> list[tuple[Judge, forms.BoundField]]:
        return [(judge, self[f"use-{judge.pk}"]) for judge in self.judges]

    def clean_tags(self) -> dict[str, str]:
        pairs = [item.partition("=") for item in _listed(self.cleaned_data["tags"])]
        if not all(key.strip() and equals for key, equals, _ in pairs):
            raise forms.ValidationError("Write each tag as key=value.")
        return {key.strip(): value.strip() for key, _, value in pairs}

    def clean(self) -> None:
        if not self._judges("required"):
            raise forms.ValidationError("Choose at least one required judge.")

    @transaction.atomic
    def start(self, author: User) -> list[Run]:
        data = self.cleaned_data
        sources = self._sources(author)
        if not sources:
            raise BadInput("Choose where outputs come from: a file, a solver or a model.")
        options = launch.Options(
            judges=[judge.latest for judge in self._judges("required")],
            advisory=[judge.latest for judge in self._judges("advisory")],
            grader=data["grader"],
            cases=choose(self.version, data["limit"], data["sample"], data["seed"]),
            tags=data["tags"],
            trials=data["trials"] or 1,
            concurrency=data["concurrency"],
            budget=data["budget"],
            use_cache=not data["fresh"],
            author=author,
        )
        return launch.launch(self.version, sources, options)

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
        for judge in self._judges("required") + self._judges("advisory"):
            for model, calls in registry.build(judge.latest.spec).most_calls().items():
                grading[model or data["grader"] or settings.GRADER] += calls * results * runs
        ungraded = grading.pop("", 0)
        most = ceiling(self.version, solving, +grading)
        return {"cases": cases, "runs": runs, "ceiling": most, "lacks_grader": bool(ungraded)}

    def _judges(self, use: str) -> list[Judge]:
        return [judge for judge in self.judges if self.cleaned_data.get(f"use-{judge.pk}") == use]

    def _solvers(self) -> list[str]:
        data = self.cleaned_data
        return list(dict.fromkeys(data["solvers"] + _listed(data["models"])))

    def _sources(self, author: User) -> list[launch.Source]:
        data = self.cleaned_data
        sources = [launch.Source(self.version.head.name)] if data["own_outputs"] else []
        with on_disk(data["outputs"]) as paths:
            for name, path in paths.items():
                sources.append(launch.Source(Path(name).stem, read_outputs(path, self.version)))
        for name in self._solvers():
            sources.append(solver_source(name, author))
        return named(sources, data["name"], self.version) if sources else []


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
