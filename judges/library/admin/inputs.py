"""A form field for each field of a judge, chosen by its type.

None of them is required or bounded here: the judge's own validation says what is wrong.
"""

from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from judges.core.errors import BadInput
from judges.core.yaml_text import dump_yaml, load_yaml


class TextField(forms.CharField):
    """Text with plain line breaks. Browsers send each one as CRLF."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.replace("\r\n", "\n"))


class LinesField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


class YamlField(forms.Field):
    widget = forms.Textarea(attrs={"rows": 10, "class": "code"})

    def prepare_value(self, value: Any) -> Any:
        return value if value is None or isinstance(value, str) else dump_yaml(value)

    def to_python(self, value: Any) -> Any:
        try:
            return next(iter(load_yaml(value or "", "This")), None)
        except BadInput as error:
            raise forms.ValidationError(str(error)) from None


class PairWidget(forms.MultiWidget):
    def __init__(self) -> None:
        super().__init__([forms.NumberInput({"aria-label": end}) for end in ("From", "To")])

    def decompress(self, value: Any) -> list[Any]:
        return [None, None]


class PairField(forms.MultiValueField):
    widget = PairWidget

    def __init__(self, **options: Any) -> None:
        super().__init__([forms.IntegerField(), forms.IntegerField()], **options)

    def compress(self, data_list: list[Any]) -> list[Any] | None:
        return data_list or None


def form_field(name: str, field: FieldInfo) -> forms.Field:
    kind, rows = _bare(field.annotation), _rows(field)
    options: dict[str, Any] = {
        "required": False,
        "label": field.title or name.replace("_", " ").capitalize(),
        "help_text": field.description or "",
    }
    if kind is bool:
        return forms.BooleanField(**options)
    if kind in (int, float):
        return (forms.IntegerField if kind is int else forms.FloatField)(**options)
    if kind is str:
        widget = forms.Textarea({"rows": rows}) if rows else forms.TextInput()
        return TextField(widget=widget, strip=False, **options)
    if choices := _choices(kind):
        return forms.ChoiceField(choices=[("", "")] * is_optional(field) + choices, **options)
    if get_args(kind) == (int, int):
        return PairField(**options)
    if choices := _choices(item_type(field)):
        return forms.MultipleChoiceField(
            choices=choices, widget=forms.CheckboxSelectMultiple, **options
        )
    if item_type(field) in (str, int, float):
        options["help_text"] += " One to a line."
        return LinesField(**options)
    return YamlField(**options)


def is_optional(field: FieldInfo) -> bool:
    return NoneType in get_args(field.annotation)


def item_type(field: FieldInfo) -> Any:
    """The type of a list's items, or None if the field is not a list."""
    kind = _bare(field.annotation)
    listed = get_origin(kind) is list or get_args(kind)[1:] == (...,)
    return _bare(get_args(kind)[0]) if listed else None


def group_type(field: FieldInfo) -> type[BaseModel] | None:
    """The type of a list's items if each has fields of its own, and otherwise None."""
    item = item_type(field)
    return item if isinstance(item, type) and issubclass(item, BaseModel) else None


def _bare(annotation: Any) -> Any:
    """The type without its constraints and without `| None`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    others = [argument for argument in arguments if argument is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(others) == 1):
        return _bare(others[0])
    return annotation


def _choices(kind: Any) -> list[tuple[str, str]]:
    if isinstance(kind, type) and issubclass(kind, Enum):
        values = [member.value for member in kind]
    else:
        values = list(get_args(kind)) if get_origin(kind) is Literal else []
    if not all(isinstance(value, str) for value in values):
        return []
    return [(value, value.replace("_", " ")) for value in values]


def _rows(field: FieldInfo) -> Any:
    """The height that a text field asks for. An optional field has it inside its annotation."""
    inner = (note for option in get_args(field.annotation) for note in get_args(option))
    extras = (f.json_schema_extra for f in (field, *inner) if isinstance(f, FieldInfo))
    return next((extra.get("rows") for extra in extras if isinstance(extra, dict)), None)
