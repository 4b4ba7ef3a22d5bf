"""Solvers in the admin. Saving a change makes a new version."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.http import HttpRequest
from pydantic import ValidationError

from judges.core.registry import problems
from judges.library.admin.endpoint import KeyVariableForm
from judges.library.admin.parameters import ParametersField
from judges.library.conflicts import ConflictCheckingForm
from runs.solvers import catalog
from runs.solvers.http import HttpSolver
from runs.solvers.models import Prompt, Solver
from runs.solvers.prompt import PromptSolver

_KINDS: dict[str, type[PromptSolver | HttpSolver]] = {"prompt": PromptSolver, "http": HttpSolver}
_FUNCTION_FIELDSETS = [
    (
        None,
        {
            "fields": ["name", "archived"],
            "description": "A Python function. It is changed in the script that passes it.",
        },
    )
]


class SolverForm(KeyVariableForm):
    kind = forms.ChoiceField(
        choices=[("prompt", "A model behind a prompt"), ("http", "An application behind a URL")]
    )
    model = forms.CharField(required=False, help_text="An endpoint's name or a litellm model id.")
    prompt = forms.ModelChoiceField(
        Prompt.objects.filter(archived=False),
        required=False,
        empty_label="default",
        help_text="Its current version is used, unless a run chooses another prompt.",
    )
    parameters = ParametersField()
    temperature = forms.FloatField(required=False, help_text="Empty leaves the provider's default.")
    url = forms.CharField(label="URL", required=False, help_text="Each case is posted as JSON.")
    key_variable = forms.CharField(
        required=False,
        help_text="The name of the workers' environment variable that holds the key. "
        "It replaces {key} in the URL, or else is sent as a bearer token.",
    )
    output_field = forms.CharField(
        required=False,
        initial="output",
        help_text="Where a JSON reply holds the output, such as choices.0.text.",
    )
    timeout = forms.FloatField(required=False, help_text="Seconds for one call; 120 if empty.")

    class Meta:
        model = Solver
        fields = ["name", "archived", "prompt"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.pk and self.is_bound:
            # An ad hoc solver that is not listed gives up its name.
            unlisted = Solver.objects.exclude(pk__in=Solver.listed())
            self.instance = unlisted.filter(name=self.data.get("name")).first() or self.instance
        elif self.instance.current:
            self.initial = {**self.initial, **self.instance.current.spec}

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        kind = _KINDS[self.cleaned_data["kind"]]
        given = {name: self.cleaned_data[name] for name in kind.model_fields.keys() - {"prompt"}}
        try:
            solver = kind.model_validate({k: v for k, v in given.items() if v not in ("", None)})
        except ValidationError as error:
            for field, cause in problems(error):
                self.add_error(field, cause)
        else:
            self.spec = solver.model_dump(mode="json")


class _Listed(ChangeList):
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> Any:
        self.root_queryset = Solver.listed()
        return super().get_queryset(request, exclude_parameters)


def _is_function(solver: Solver | None) -> bool:
    return bool(solver and solver.current and not catalog.is_stored_whole(solver.current.spec))


@admin.register(Solver)
class SolverAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = SolverForm
    list_display = ["name", "kind", "version", "archived"]
    list_select_related = ["current"]
    search_fields = ["name"]
    fieldsets = [
        (None, {"fields": ["name", "kind", "timeout", "archived"]}),
        (
            "A model behind a prompt",
            {"fields": ["model", "prompt", "temperature", "parameters"]},
        ),
        ("An application behind a URL", {"fields": ["url", "key_variable", "output_field"]}),
    ]

    def kind(self, solver: Solver) -> str:
        return str(solver.current.spec["kind"]) if solver.current else ""

    def version(self, solver: Solver) -> int:
        return solver.current.number if solver.current else 0

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _Listed

    def get_form(
        self, request: HttpRequest, obj: Solver | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        if _is_function(obj):
            kwargs["form"] = ConflictCheckingForm
        return super().get_form(request, obj, change, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Solver | None = None) -> Any:
        return _FUNCTION_FIELDSETS if _is_function(obj) else self.fieldsets

    def get_readonly_fields(self, request: HttpRequest, obj: Solver | None = None) -> list[str]:
        return ["name"] if _is_function(obj) else []

    def has_delete_permission(self, request: HttpRequest, obj: Solver | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Solver, form: SolverForm, change: bool) -> None:
        obj.ad_hoc = False
        obj.save()
        if not _is_function(obj):
            catalog.save(obj.name, form.spec, request.user)
