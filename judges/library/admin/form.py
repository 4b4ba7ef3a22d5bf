"""The form for one kind of judge, with a form field for each of that kind's fields.

None of them is required or bounded here: the judge's own validation says what is wrong.
"""

from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import orjson
from django import forms
from django.http import QueryDict
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from judges.core import registry
from judges.core.errors import BadInput
from judges.core.judge import Judge
from judges.core.llm.parameters import CheckedParameters
from judges.core.yaml_text import dump_yaml, load_yaml
from judges.library import catalog, definitions, models
from judges.library.admin.parameters import ParametersField
from judges.library.definitions import Definition

SETTINGS = (
    "model", "threshold", "temperature", "timeout", "parameters", "max_rows", "otherwise", "negate",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class RowGroup:
    """The rows for one of a judge's lists, such as its examples or a panel's members."""

    name: str
    help_text: str
    item: type[BaseModel]
    formset: Any

    @property
    def rows(self) -> list[forms.Form]:
        """The rows that are filled in and not removed."""
        return [
            row for row in self.formset if row.has_changed() and not row.cleaned_data.get("DELETE")
        ]

    def values(self) -> list[Any]:
        if self.item is Judge:
            return [orjson.loads(row.cleaned_data["judge"]) for row in self.rows]
        return [_values(_fields(self.item), row) for row in self.rows]


class JudgeForm:
    """A judge's whole form: `plain` has its single fields, and `groups` has its lists of rows.

    `start` is the definition that the form opened with, which also gives the kind.
    """

    def __init__(self, start: Definition, data: QueryDict | None = None) -> None:
        self.start = start
        self.kind = start["kind"]
        fields = _fields(registry.kind_class(self.kind))
        self._fields = {name: f for name, f in fields.items() if not _group_type(f)}
        initial = _defaults(self._fields) | start
        self.plain = _form_class(self._fields)(data, initial=initial, label_suffix="")
        self.groups = [
            self._group(name, field, item, data)
            for name, field in fields.items()
            if (item := _group_type(field))
        ]
        if "model" in self.plain.fields:
            self.plain.fields["model"].widget.attrs["list"] = "endpoints"

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self.plain if field.name not in SETTINGS]

    @property
    def settings(self) -> list[forms.BoundField]:
        return [self.plain[name] for name in SETTINGS if name in self.plain.fields]

    def definition(self, author: Any, default_name: str = "") -> Definition | None:
        """What was entered, as it would be stored; or None, with the problems put on the form."""
        if not all([self.plain.is_valid(), *(group.formset.is_valid() for group in self.groups)]):
            return None
        entered = {"kind": self.kind} | _values(self._fields, self.plain)
        entered |= {group.name: group.values() for group in self.groups}
        entered["name"] = entered["name"].strip() or default_name
        try:
            registry.validate(catalog.spec_for(entered))
            return catalog.checked(entered, author)
        except ValidationError as error:
            for path, cause in registry.problems(error):
                self._add_error(path.split("."), cause)
        except BadInput as error:
            self.plain.add_error(None, str(error))
        return None

    def _add_error(self, path: list[str], cause: str) -> None:
        group = next((group for group in self.groups if group.name == path[0]), None)
        if group and len(path) > 1:
            row = group.rows[int(path[1]) - 1]
            row.add_error(path[2] if path[2:] and path[2] in row.fields else None, cause)
        elif group:
            group.formset.non_form_errors().append(cause)
        else:
            self.plain.add_error(path[0] if path[0] in self.plain.fields else None, cause)

    def _group(
        self, name: str, field: FieldInfo, item: type[BaseModel], data: QueryDict | None
    ) -> RowGroup:
        listed = self.start.get(name, [])
        if item is Judge:
            row_class = _member_form_class(self.start)
            initial = [{"judge": _choice(member)} for member in listed]
        else:
            row_class = _form_class(_fields(item))
            initial = [_defaults(_fields(item)) | values for values in listed]
        blank_rows = 2 if item is Judge and not listed else 0
        formset_class = forms.formset_factory(row_class, extra=blank_rows, can_delete=True)
        formset = formset_class(
            data, prefix=name, initial=None if data else initial, form_kwargs={"label_suffix": ""}
        )
        return RowGroup(name, field.description or "", item, formset)


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {f.alias or name: f for name, f in model.model_fields.items() if name != "kind"}


def _defaults(fields: dict[str, FieldInfo]) -> dict[str, Any]:
    return {
        name: to_jsonable_python(field.get_default(call_default_factory=True))
        for name, field in fields.items()
        if not field.is_required()
    }


def _form_class(fields: dict[str, FieldInfo]) -> type[forms.Form]:
    return type("Form", (forms.Form,), {name: _form_field(name, f) for name, f in fields.items()})


def _values(fields: dict[str, FieldInfo], form: forms.Form) -> dict[str, Any]:
    """The values entered. An empty input is None where allowed, and otherwise left out."""
    values: dict[str, Any] = {}
    for name, field in fields.items():
        value = form.cleaned_data[name]
        if value in (None, "") and _is_optional(field):
            values[name] = None
        elif value is not None:
            values[name] = value
    return values


def _member_form_class(start: Definition) -> type[forms.Form]:
    present = definitions.members(start)
    names = models.Judge.objects.filter(archived=False).values_list("name", flat=True)
    offered = {_choice(member): _label(member) for member in (*names, *present)}
    offered.pop(_choice(start.get("name")), None)
    field = forms.ChoiceField(required=False, choices=[("", "Choose a judge"), *offered.items()])
    return type("Form", (forms.Form,), {"judge": field})


def _choice(member: Any) -> str:
    return orjson.dumps(member, option=orjson.OPT_SORT_KEYS).decode()


def _label(member: str | Definition) -> str:
    if isinstance(member, str):
        return member
    own = ", ".join(sorted(member.keys() - {"name", "kind"}))
    return f"{member.get('name') or member['kind']} (with its own {own or 'settings'})"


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


def _form_field(name: str, field: FieldInfo) -> forms.Field:
    kind, rows = _bare(field.annotation), _rows(field)
    options: dict[str, Any] = {
        "required": False,
        "label": field.title or name.replace("_", " ").capitalize(),
        "help_text": field.description or "",
    }
    if field.metadata == [*get_args(CheckedParameters)[1:]]:
        return ParametersField(**options)
    if kind is bool:
        return forms.BooleanField(**options)
    if kind in (int, float):
        return (forms.IntegerField if kind is int else forms.FloatField)(**options)
    if kind is str:
        widget = forms.Textarea({"rows": rows}) if rows else forms.TextInput()
        return TextField(widget=widget, strip=False, **options)
    if choices := _choices(kind):
        return forms.ChoiceField(choices=[("", "")] * _is_optional(field) + choices, **options)
    if get_args(kind) == (int, int):
        return PairField(**options)
    if choices := _choices(_item_type(field)):
        return forms.MultipleChoiceField(
            choices=choices, widget=forms.CheckboxSelectMultiple, **options
        )
    if _item_type(field) in (str, int, float):
        options["help_text"] += " One to a line."
        return LinesField(**options)
    return YamlField(**options)


def _is_optional(field: FieldInfo) -> bool:
    return NoneType in get_args(field.annotation)


def _item_type(field: FieldInfo) -> Any:
    """The type of a list's items, or None if the field is not a list."""
    kind = _bare(field.annotation)
    listed = get_origin(kind) is list or get_args(kind)[1:] == (...,)
    return _bare(get_args(kind)[0]) if listed else None


def _group_type(field: FieldInfo) -> type[BaseModel] | None:
    """The type of a list's items if each has fields of its own, and otherwise None."""
    item = _item_type(field)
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
