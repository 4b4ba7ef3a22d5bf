"""What the forms that start runs share. New run's are sent by htmx, so a refusal keeps files."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from judges.library.models import Judge
from runs.suites import limits
from runs.web.forms import is_posted_by_htmx
from runs.web.middleware.limits import TOO_LARGE

USES = {"": "Not used", "required": "Required", "advisory": "Advisory"}


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Any number of files."""

    def __init__(self, *, accept: Iterable[str] = (), **options: Any) -> None:
        widget = _FilesInput({"accept": ",".join(accept)} if accept else {})
        super().__init__(required=False, allow_empty_file=True, widget=widget, **options)

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or []]


class JudgeChoiceForm(forms.Form):
    """A form that asks, for each judge that it offers, whether it is required or advisory."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.judges: list[Judge] = []

    def offer(self, judge: Judge, use: str) -> None:
        self.judges.append(judge)
        widget = forms.Select({"aria-label": f"Use of {judge.name}"})
        self.fields[f"use-{judge.pk}"] = forms.ChoiceField(
            choices=USES, required=False, initial=use, widget=widget
        )

    def chosen(self, use: str) -> list[Judge]:
        if self.cleaned_data.get("no_judge"):
            return []
        return [judge for judge in self.judges if self.cleaned_data.get(f"use-{judge.pk}") == use]

    def clean(self) -> None:
        if any(
            self.data[name] for name in self.data.keys() - self.fields if name.startswith("use-")
        ):
            raise forms.ValidationError("A judge that you chose has been archived. Choose again.")
        if not (self.chosen("required") or self.cleaned_data.get("no_judge")):
            raise forms.ValidationError("Choose at least one required judge.")


def show(request: HttpRequest, page: str, context: dict[str, Any]) -> HttpResponse:
    """The page; or to htmx, only what is wrong with its form."""
    context |= {"upload_bytes": limits.UPLOAD_BYTES, "too_large": TOO_LARGE}
    return render(request, "new_run/problems.html" if is_posted_by_htmx(request) else page, context)
