"""The page that makes golds of a run's approved outputs."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.results.models import Run
from runs.review import golds


class GoldsForm(forms.Form):
    only_missing = forms.BooleanField(label="Only for cases that have no gold", required=False)
    text = forms.BooleanField(
        label="Take the text of an output that called tools",
        required=False,
        help_text="Otherwise a case with no gold comes to expect the same calls.",
    )


@requires(Role.EDITOR)
def show(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("suite_version__head"), pk=pk)
    form = GoldsForm(request.POST if request.method == "POST" else request.GET)
    form.is_valid()
    if request.method == "POST":
        saved = golds.save(run, person(request), **form.cleaned_data)
        messages.success(request, " ".join([saved.sentence, *(f"{s}." for s in saved.lines)]))
        return redirect(run)
    context = {"run": run, "form": form, "golds": golds.plan(run, **form.cleaned_data)}
    return render(request, "labels/golds.html", context)
