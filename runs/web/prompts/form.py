"""The form for a prompt's text and parameters."""

from typing import Any

from django import forms
from pydantic import ValidationError

from judges.core.registry import problems
from judges.library.admin.form import TextField
from judges.library.admin.parameters import ParametersField
from runs.solvers.template import PromptSpec


def _text(label: str, help_text: str, rows: int) -> TextField:
    widget = forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})
    return TextField(label=label, help_text=help_text, widget=widget, required=False, strip=False)


class PromptForm(forms.Form):
    """Opens with `initial=spec.model_dump()`. Once it is valid, `spec` is what was entered."""

    system = _text("System prompt", "Optional. It takes the same variables.", 3)
    template = _text(
        "Template",
        "{question} is the case's input, and {NAME} its metadata column of that name. "
        "Double the braces to send a name in braces; JSON needs no change.",
        8,
    )
    sql_template = _text("Template for SQL suites", "If empty, they use the one above.", 6)
    parameters = ParametersField()

    def clean(self) -> dict[str, Any]:
        entered = {k: v for k, v in self.cleaned_data.items() if k in PromptSpec.model_fields}
        if len(entered) == len(PromptSpec.model_fields):
            try:
                self.spec = PromptSpec.model_validate(entered)
            except ValidationError as error:
                for field, cause in problems(error):
                    self.add_error(field or "template", cause)
        return self.cleaned_data
