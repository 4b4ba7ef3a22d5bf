"""The OpenAPI document as a page. It is plain HTML, so the site's CSP and themes hold."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import orjson
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from runs.api.http import PREFIX, absolute
from runs.api.site import openapi

Schema = dict[str, Any]


class FieldRow(NamedTuple):
    name: str
    type: str
    required: bool
    default: str
    description: str


def show(request: HttpRequest) -> HttpResponse:
    groups = defaultdict(list)
    for path, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append(_operation(method, path, operation))
    context = {"groups": list(groups.items()), "base": absolute(request, PREFIX)}
    return render(request, "api/reference.html", context)


def _operation(method: str, path: str, operation: Schema) -> dict[str, Any]:
    parameters = [
        _field_row(each["name"], {**each["schema"], **each}, each["required"])
        for each in operation["parameters"]
        if each["in"] != "path"
    ]
    tables = [("Query and headers", parameters)]
    for kind, body in operation.get("requestBody", {}).get("content", {}).items():
        tables.append((f"Body, as {kind}", _fields(body["schema"])))
    status, response = next(iter(operation["responses"].items()))
    for body in response.get("content", {}).values():
        tables.append((f"Answer, with status {status}", _fields(body["schema"], answer=True)))
    return {
        "id": operation["operationId"],
        "method": method.upper(),
        "path": path.removeprefix(PREFIX[:-1]),
        "summary": operation["summary"].capitalize(),
        "description": _prose(operation.get("description", "")),
        "role": operation["x-role"],
        "tables": [(title, rows) for title, rows in tables if rows],
    }


def _resolved(schema: Schema) -> Schema:
    found: Schema = schema.get("allOf", [schema])[0]
    if "$ref" in found:
        found = openapi()["components"]["schemas"][found["$ref"].rpartition("/")[2]]
    return found


def _fields(schema: Schema, prefix: str = "", answer: bool = False) -> list[FieldRow]:
    """An object's fields, each followed by those that it holds."""
    schema = _resolved(schema)
    rows = []
    for name, field in schema.get("properties", {}).items():
        required = not answer and name in schema.get("required", ())
        rows.append(_field_row(prefix + name, field, required))
        for inner, step in (
            (field, "."),
            (field.get("items"), "[]."),
            (field.get("additionalProperties"), ".NAME."),
        ):
            if isinstance(inner, dict):
                rows += _fields(inner, f"{prefix}{name}{step}", answer)
    return rows


def _field_row(name: str, field: Schema, required: bool) -> FieldRow:
    default = field.get("default")
    shown = orjson.dumps(default).decode() if isinstance(default, int | str) and default else ""
    return FieldRow(name, _type(field), required, shown, _prose(field.get("description", "")))


def _prose(text: str) -> SafeString:
    """Backticks mark code."""
    return mark_safe(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


def _type(field: Schema) -> str:
    field = _resolved(field)
    if "enum" in field:
        return " | ".join(field["enum"])
    if "anyOf" in field:
        return " | ".join(map(_type, field["anyOf"]))
    if field.get("format") == "binary":
        return "file"
    if "items" in field:
        return f"list of {_type(field['items'])}"
    return str(field.get("type", "any"))
