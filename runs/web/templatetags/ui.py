"""The small parts that every page uses: badges, bars, figures and the sections of the site."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.template.context import RequestContext
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from judges.core.llm.parameters import as_lines
from judges.core.llm.prices import money
from judges.core.outcome import UNLABELLED, Verdict, verdict_word
from runs.accounts.models import Role
from runs.reports import rates
from runs.reports.summary import Bin
from runs.results.models import Result, Run
from runs.web import hints
from runs.web.runs.causes import with_code

register = template.Library()

# Label, address, the other paths that belong to the section, and the least role that can use it.
SECTIONS = (
    ("Runs", "/", ("/runs/", "/results/", "/compare/"), Role.VIEWER),
    ("Review", "/review/", (), Role.REVIEWER),
    ("Suites", "/suites/", (), Role.VIEWER),
    ("Prompts", "/prompts/", (), Role.VIEWER),
    ("Judges", "/judges/", ("/playground/",), Role.VIEWER),
    ("Status", "/status/", (), Role.VIEWER),
    ("Admin", "/admin/", (), Role.ADMIN),
)


@register.simple_tag(takes_context=True)
def sections(context: RequestContext) -> list[dict[str, Any]]:
    path = context.request.path
    return [
        {
            "label": label,
            "url": url,
            "current": path == url or path.startswith(others if url == "/" else (url, *others)),
        }
        for label, url, others, role in SECTIONS
        if context["user"].role >= role
    ]


@register.simple_tag
def verdict(value: str | None) -> SafeString:
    """A verdict as a sign, a word and a colour. No verdict yet reads "Pending"."""
    name = value or "pending"
    word = verdict_word(name).capitalize()
    return format_html('<span class="badge verdict {}">{}</span>', name, word)


register.filter("parameter_lines", as_lines)
register.filter(money)
register.filter(verdict_word)
register.filter(with_code)


def _hinted(text: str, hint: str, classes: str) -> SafeString:
    """Text that shows its hint to a pointer and, through site.js, to a tap or the keyboard."""
    return format_html('<span class="{}" tabindex="0" title="{}">{}</span>', classes, hint, text)


@register.filter
def term_hint(name: str) -> str:
    return hints.TERMS[name]


@register.simple_tag
def term(name: str, text: str = "") -> SafeString:
    """A word of `hints.TERMS` with its hint. `text` is how it is written here."""
    return _hinted(text or name, term_hint(name), "term")


@register.simple_tag
def basis(value: str | None, classes: str = "tag") -> str:
    return _hinted(value, hints.BASES[value], classes) if value else ""


@register.simple_tag
def fault(name: str) -> SafeString:
    return _hinted(name, f"{hints.FAULTS[name]} That is not counted as a fail.", "tag flag")


@register.filter
def flag_hint(name: str) -> str:
    return hints.FLAGS.get(name, hints.CUSTOM_FLAG)


@register.simple_tag
def flag(name: str, classes: str = "") -> SafeString:
    usual = "tag scripted" if name == "scripted" else "tag flag"
    return _hinted(name, flag_hint(name), classes or usual)


@register.simple_tag
def scripted(when: object = True) -> str:
    return flag("scripted") if when else ""


@register.simple_tag
def scripted_run(run: Run) -> str:
    return scripted(run.scripted_outputs or run.scripted_grader)


@register.simple_tag
def verdict_with_tags(result: Result) -> SafeString:
    """A result's verdict, its basis and its flags."""
    parts = (verdict(result.shown_verdict), basis(result.basis), *map(flag, result.flag_list))
    return format_html_join("", "{}", zip(parts))


@register.simple_tag
def headline(sentence: str) -> SafeString:
    """A rate's sentence, with its opening figure or words set large."""
    figure = re.split(r" pass| \(", sentence)[0]
    rest = sentence.removeprefix(figure).lstrip()
    return format_html('<span class="figure">{}</span> {}', figure, rest)


@register.simple_tag
def bar(counts: Mapping[str, int], total: int = 0, unlabelled: int = 0) -> SafeString:
    """Passes, undecided cases and failures in proportion; the rest of `total` stays empty."""
    order = (Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL)
    parts = [(name, counts.get(name, 0)) for name in order]
    whole = max(total, sum(count for _, count in parts), 1)
    words = {Verdict.INCONCLUSIVE: UNLABELLED} if unlabelled else {}
    rectangles, start = [], 0
    for name, count in parts:
        if count:
            rectangles.append((name, start, count))
        start += count
    return format_html(
        '<svg class="bar" viewBox="0 0 {} 1" preserveAspectRatio="none" role="img">'
        "<title>{}</title>{}</svg>",
        whole,
        ", ".join(f"{count:,} {words.get(name) or verdict_word(name)}" for name, count in parts),
        format_html_join("", '<rect class="fill-{}" x="{}" width="{}" height="1"/>', rectangles),
    )


@register.simple_tag
def meter(part: float, whole: float = 1) -> SafeString:
    """A plain bar to stand beside a figure that says the same."""
    return format_html(
        '<svg class="bar" aria-hidden="true"><rect class="fill-accent" width="{}%" height="100%"/>'
        "</svg>",
        f"{100 * part / whole if whole else 0:.1f}",
    )


@register.simple_tag
def histogram(bins: Sequence[Bin]) -> SafeString:
    tallest = max((each.count for each in bins), default=0)
    bars = []
    for place, each in enumerate(bins):
        # An empty bin keeps a sliver, and one with anything in it stands clear of that.
        fill, height = ("accent", 2 + 34 * each.count // tallest) if each.count else ("muted", 1)
        bars.append((fill, 10 * place, 36 - height, height, f"{each.label}: {each.count:,}"))
    return format_html(
        '<svg class="histogram" viewBox="0 0 {} 36" preserveAspectRatio="none" role="img" '
        'aria-label="{}">{}</svg>',
        10 * len(bins) - 1,
        "; ".join(label for fill, *_, label in bars if fill == "accent") or "No scores",
        format_html_join(
            "",
            '<rect class="fill-{}" x="{}" y="{}" width="9" height="{}"><title>{}</title></rect>',
            bars,
        ),
    )


@register.filter
def opening(value: object, length: int) -> str:
    """As `truncatechars`, which reads a text one character at a time."""
    text = str(value)
    return text if len(text) <= length else f"{text[: length - 1]}…"


@register.filter
def number(value: int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else "–"


@register.filter
def percent(share: float | None) -> str:
    return rates.percent(share) if isinstance(share, int | float) else "–"


@register.filter
def score(value: float | None) -> str:
    return f"{value:.2f}" if isinstance(value, int | float) else "–"


@register.filter
def duration(span: float | timedelta | None) -> str:
    if span is None:
        return "–"
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return "–"
    recent = timezone.now() - moment < timedelta(minutes=1)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        moment.isoformat(timespec="seconds"),
        f"{moment:%Y-%m-%d %H:%M %Z}",
        "just now" if recent else f"{timesince(moment, depth=1)} ago",
    )


@register.filter
def pairs(mapping: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """A template's `mapping.items` would find a key named "items" before the method."""
    return list(mapping.items()) if mapping else []
