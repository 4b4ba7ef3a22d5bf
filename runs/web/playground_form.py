"""What to try a judge on: typed text, or some results of a past run."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from judges.core.errors import BadInput
from judges.library.models import Judge
from runs.results.filters import ResultFilter
from runs.results.models import Run

RECENT_RUNS = 100
TYPED = ("input", "output", "expected", "context")
WHICH = {
    "all": ("All", ResultFilter()),
    "reviewed": ("Decided by a person", ResultFilter(reviewed="yes")),
    "fail": ("Failed", ResultFilter(verdict="fail")),
    "inconclusive": ("Undecided", ResultFilter(verdict="inconclusive")),
    "pass": ("Passed", ResultFilter(verdict="pass")),
}


def _text(rows: int) -> forms.CharField:
    return forms.CharField(required=False, strip=False, widget=forms.Textarea({"rows": rows}))


class PlaygroundForm(forms.Form):
    judge = forms.ModelChoiceField(Judge.objects.filter(archived=False), empty_label=None)
    grader = forms.CharField(required=False, max_length=1000)
    run = forms.ChoiceField(label="Try it on", required=False)
    which = forms.ChoiceField(
        label="Results", required=False, choices=[(key, pair[0]) for key, pair in WHICH.items()]
    )
    count = forms.IntegerField(label="The first", min_value=1, max_value=200, initial=20)
    input = _text(2)
    output = _text(4)
    expected = _text(2)
    context = _text(2)

    def __init__(self, data: QueryDict | None, initial: dict[str, Any], has_draft: bool) -> None:
        super().__init__(data, initial=initial)
        if has_draft:
            del self.fields["judge"]
        self.fields["grader"].widget.attrs |= {"list": "endpoints", "placeholder": settings.GRADER}
        recent = Run.objects.order_by("-pk").values_list("pk", "name", "suite_version__head__name")
        self.fields["run"].choices = [  # type: ignore[attr-defined]
            ("", "Text that I type"),
            *((pk, f"Run {pk}: {name} on {suite}") for pk, name, suite in recent[:RECENT_RUNS]),
        ]

    def items(self) -> list[dict[str, Any]]:
        given = self.cleaned_data
        if not given["run"]:
            return [{name: given[name].replace("\r\n", "\n") for name in TYPED}]
        _, chosen = WHICH[given["which"] or "all"]
        answered = Run.objects.get(pk=given["run"]).results.filter(answer__fault="")
        results = chosen.apply(answered).order_by("position").values_list("pk", flat=True)
        if not (first := results[: given["count"]]):
            raise BadInput("That run has no such results.")
        return [{"result": pk} for pk in first]

    def choices(self) -> dict[str, Any]:
        """What goes in the address. Typed text is too long for that, and is kept with the job."""
        return {name: self.data.get(name, "") for name in self.fields if name not in TYPED}
