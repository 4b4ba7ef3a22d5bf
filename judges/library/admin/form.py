"""The form for one kind of judge, built from that kind's fields."""

from dataclasses import dataclass
from typing import Any

import orjson
from django import forms
from django.http import QueryDict
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from judges.core import registry
from judges.core.errors import BadInput
from judges.core.judge import Judge
from judges.library import catalog, definitions, models
from judges.library.admin.inputs import form_field, group_type, is_optional
from judges.library.definitions import Definition

SETTINGS = ("model", "threshold", "temperature", "timeout", "max_rows", "otherwise", "negate")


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
        self._fields = {name: f for name, f in fields.items() if not group_type(f)}
        initial = _defaults(self._fields) | start
        self.plain = _form_class(self._fields)(data, initial=initial, label_suffix="")
        self.groups = [
            self._group(name, field, item, data)
            for name, field in fields.items()
            if (item := group_type(field))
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
    return type("Form", (forms.Form,), {name: form_field(name, f) for name, f in fields.items()})


def _values(fields: dict[str, FieldInfo], form: forms.Form) -> dict[str, Any]:
    """The values entered. An empty input is None where allowed, and otherwise left out."""
    values: dict[str, Any] = {}
    for name, field in fields.items():
        value = form.cleaned_data[name]
        if value in (None, "") and is_optional(field):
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
