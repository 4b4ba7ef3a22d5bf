"""The controls with which other pages let people decide."""

from secrets import token_hex
from typing import Any

from django import template
from django.template.context import RequestContext

from runs.results.models import Result, Run
from runs.review import history
from runs.web.review.decisions import bars

register = template.Library()


@register.inclusion_tag("review/bar_on_page.html", takes_context=True)
def review_bar(context: RequestContext, result: Result) -> dict[str, Any]:
    """The override bar. If the page was reached by filtering on a judge, that one is chosen."""
    typed = {"judge": context["filter"].judge}
    return {"bar": bars([result])[0], "user": context["user"], "typed": typed}


@register.inclusion_tag("review/bulk.html", takes_context=True)
def bulk_bar(context: RequestContext, run: Run) -> dict[str, Any]:
    return {
        "run": run,
        "judges": sorted(run.tally.get("judges", {})),
        "chosen": context["filter"].judge,
        "user": context["user"],
        "seen": history.latest(),
        "token": token_hex(16),
    }
