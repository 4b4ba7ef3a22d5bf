"""The form field for litellm's parameters."""

from typing import Any

from django import forms

from judges.core.errors import BadInput
from judges.core.llm import parameters


class ParametersField(forms.Field):
    """Lines of KEY=VALUE, cleaned to a dict. Who may set which is checked where they are used."""

    def __init__(self, **options: Any) -> None:
        hints = {"placeholder": "max_tokens=500", "spellcheck": "false", "autocomplete": "off"}
        help_text = "litellm's, as KEY=VALUE on each line, such as reasoning_effort=low."
        defaults = {"widget": forms.Textarea({"rows": 2, **hints}), "help_text": help_text}
        super().__init__(**{**defaults, "required": False, **options})

    def prepare_value(self, value: Any) -> Any:
        """A line that may hold a key is not sent back to the browser."""
        if isinstance(value, dict):
            return "\n".join(parameters.as_lines(value))
        return value and "\n".join(map(parameters.without_secret, _lines(value)))

    def to_python(self, value: Any) -> parameters.Parameters:
        try:
            return parameters.parse(_lines(value or ""))
        except BadInput as error:
            raise forms.ValidationError(str(error)) from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool((self.prepare_value(initial) or "") != "\n".join(_lines(data or "")))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")
