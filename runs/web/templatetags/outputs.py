"""An output and a chat input, wherever a page shows one."""

from typing import Any

import orjson
from django import template
from django.utils.html import format_html

from judges.core.conversation import content_text
from judges.core.outcome import ComparedCall
from judges.core.output import Output
from runs.results.models import Result
from runs.suites.models import Case
from runs.web import highlight, outputs
from runs.web.outputs import Conversation, Findings, Text
from runs.web.templatetags.ui import opening

register = template.Library()
register.filter(outputs.laid_out)


@register.inclusion_tag("outputs/input.html")
def case_input(case: Case) -> dict[str, Any]:
    """A case's question, or its chat with the last turn in view."""
    return {"conversation": Conversation.of(case, Output())}


@register.inclusion_tag("outputs/output.html")
def output_of(result: Result, sql: bool = False) -> dict[str, Any]:
    """A result's output whole, with nothing of its run, its cost or its verdicts."""
    output = result.answer.output if result.answer else Output()
    is_query = sql and not output.output_sql
    has_steps = output.messages or output.tool_calls
    return {
        "result": result,
        "conversation": Conversation.of(result.case, output) if has_steps else None,
        "text": Text(highlight.one(output.text)) if is_query else Text.of(output.text),
        "is_query": is_query,
        "query": highlight.one(output.output_sql),
        "passages": outputs.passages(output, Findings()),
        "unlisted": max(len(output.contexts) - outputs.PASSAGES, 0),
    }


@register.inclusion_tag("outputs/entries.html")
def entries(
    conversation: Conversation, result: Result | None = None, end: int | None = None
) -> dict[str, Any]:
    """The last entries before `end`. Without a result there is no address for earlier ones."""
    start, shown = conversation.before(end if result else len(conversation.entries))
    return {"entries": shown, "earlier": start, "result": result}


@register.inclusion_tag("outputs/folded.html")
def folded(text: str, result: Result | None, part: str, number: int) -> dict[str, Any]:
    """The opening of a text within a `details`. Opening that fetches the rest."""
    is_cut = len(text) > outputs.FOLDED and result is not None
    text = f"{text[: outputs.FOLDED]}…" if is_cut else text
    return {"text": text, "result": result if is_cut else None, "part": part, "number": number}


@register.filter
def in_brief(value: Any) -> str:
    """Arguments or a result on one line."""
    if isinstance(value, dict):
        value = ", ".join(f"{name}: {content_text(each)[:80]}" for name, each in value.items())
    return highlight.line(content_text(value), sql=False, length=160)


@register.filter
def differing_first(calls: list[ComparedCall]) -> list[ComparedCall]:
    return sorted(calls, key=lambda call: not outputs.differs(call))[:50]


@register.simple_tag
def argument(difference: dict[str, Any], side: str) -> str:
    """A table cell with one side's value as JSON, so that 1 and "1" look different."""
    if side not in difference:
        return format_html('<td class="c">{}</td>', "absent")
    return format_html("<td>{}</td>", opening(orjson.dumps(difference[side]).decode(), 300))
