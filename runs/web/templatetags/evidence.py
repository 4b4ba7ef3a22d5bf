"""The texts and tables on a result."""

from typing import Any

import orjson
from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from judges.core.outcome import Outcome
from runs.web import highlight

register = template.Library()

CELL = 200


@register.filter
def plain(text: object) -> SafeString:
    return highlight.plain(as_text(text))


@register.filter
def as_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


@register.filter
def is_cut(text: str) -> bool:
    return len(text) > highlight.SHOWN


@register.filter
def steps(outcome: Outcome) -> tuple[Outcome, ...]:
    return outcome.trail or (outcome,)


@register.filter
def says_more_than_its_steps(outcome: Outcome) -> bool:
    rest = outcome.explanation
    for step in steps(outcome):
        rest = rest.replace(step.explanation, "")
    return bool(rest.strip())


@register.simple_tag
def cell(value: Any) -> SafeString:
    """A table cell in which NULL, an empty string, 1 and '1' all look different."""
    if value is None or value == "":
        return format_html('<td class="c">{}</td>', "NULL" if value is None else "empty")
    style = "n" if isinstance(value, int | float) else ""
    return format_html('<td class="{}">{}</td>', style, Truncator(as_text(value)).chars(CELL))
