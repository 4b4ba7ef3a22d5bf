"""Intervals drawn in a table's rows, and the figures that go beside them."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from runs.reports import rates
from runs.reports.compare import findings
from runs.reports.rates import Rate
from runs.reports.statistics.paired import Difference
from runs.reports.summary import before_review, total_cost, usage
from runs.web.charts import Scale

register = template.Library()

register.filter("span", rates.span)
register.filter("signed_span", findings.signed_span)
register.filter("p_value", findings.p_value)
register.filter("before_review", before_review)
register.filter("total_cost", total_cost)
register.filter("usage", usage)


@register.filter
def any_usage(entries: Iterable[Any]) -> bool:
    """Whether the cost, the tokens or the latency of any of these runs is known."""
    return any(figure is not None for entry in entries for figure in entry.usage)


@register.filter
def points(share: float) -> str:
    return findings.points(share, "+")


@register.filter
def signed(score: float) -> str:
    return f"{score:+z.3f}"


@register.simple_tag
def rate_bar(rate: Rate, scale: Scale) -> SafeString:
    """A rate as a dot, its interval as a line, and its undecided range as a band."""
    start, end = scale.place(rate.value), scale.place(rate.most)
    band = format_html(
        '<rect x="{}%" y="4" width="{}%" height="12"/>', start, round(end - start, 1)
    )
    label = f"{rate.sentence}. 95% interval {rates.span(rate.interval)}"
    return _bar(rate.value, *rate.interval, scale, label, behind=band)


@register.simple_tag
def difference_bar(difference: Difference, scale: Scale) -> SafeString:
    """A difference and its interval, against a line at zero."""
    zero = format_html('<line class="zero" x1="{0}%" x2="{0}%" y2="100%"/>', scale.place(0))
    tone = ""
    if difference.significant:
        tone = "text-pass" if difference.value > 0 else "text-fail"
    label = findings.change(difference)
    return _bar(difference.value, *difference.interval, scale, label, behind=zero, tone=tone)


@register.simple_tag
def bar_axis(scale: Scale, unit: str = "") -> SafeString:
    """The labels for a column of bars."""
    ticks = ((scale.place(tick), f"{tick * 100:g}", unit) for tick in scale.ticks)
    labels = format_html_join("", '<text x="{}%" y="14">{}{}</text>', ticks)
    return format_html('<svg class="interval" aria-hidden="true">{}</svg>', labels)


def _bar(
    value: float, low: float, high: float, scale: Scale, label: str, behind: str, tone: str = ""
) -> SafeString:
    ticks = ((scale.place(tick),) for tick in scale.ticks)
    return format_html(
        '<svg class="interval {}" role="img"><title>{}</title>{}{}'
        '<line class="whisker" x1="{}%" x2="{}%" y1="10" y2="10"/><circle cx="{}%" cy="10" r="4"/>'
        "</svg>",
        tone,
        label,
        format_html_join("", '<line class="tick" x1="{0}%" x2="{0}%" y2="100%"/>', ticks),
        behind,
        scale.place(low),
        scale.place(high),
        scale.place(value),
    )
