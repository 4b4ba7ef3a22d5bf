"""A run or a comparison as one HTML file, made of the parts of the Run and Compare pages."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, QueryDict
from django.template.loader import render_to_string
from django.utils import timezone

from judges import __version__
from judges.core.errors import BadInput
from runs.reports.case_verdicts import case_verdicts
from runs.reports.compare.findings import names, open_word
from runs.reports.preferences.figures import Figures
from runs.results.index.cases import case_positions
from runs.results.index.filters import ResultFilter
from runs.results.index.masks import Mask, mask_of, union
from runs.results.index.search import matching
from runs.results.lookup import runs_to_report
from runs.results.models import Preference, Run
from runs.suites.identity import NOWHERE
from runs.web.compare import many_runs, two_runs
from runs.web.report.cases import case_records, chosen
from runs.web.report.document import detached, document
from runs.web.report.filters import Filters, selection_label
from runs.web.report.redaction import Redaction, hide_restricted_parameters
from runs.web.runs.run import overview_context


def download(runs: Sequence[Run], **options: Any) -> HttpResponse:
    """`html_report` as an attachment, named by the runs' numbers: a run's name may be a path."""
    name = "-".join(["report", *(str(run.pk) for run in runs[:10])])
    headers = {"Content-Disposition": f'attachment; filename="{name}.html"'}
    return HttpResponse(html_report(runs, **options), headers=headers)


def html_report(
    of: Sequence[Run], *, by: str = "", cluster: str = "", only: ResultFilter | None = None
) -> bytes:
    """The report of one run, or of the others against the first.

    `by` and `cluster` are as on Compare. `only` narrows the cases that are listed, not the figures.
    """
    runs = _fresh(of)
    redaction = Redaction(runs)
    hide_restricted_parameters(runs)
    context = _of_one(*runs) if len(runs) == 1 else _of_several(runs, by, cluster)
    for difference in context.get("setups", ()):
        # A judge's definition can hold code, and parameters that only an admin may set.
        for variant in difference.variants if difference.setting != "Prompt" else ():
            variant.changes.clear()
    selections: dict[str, Mask] = context["selections"]
    wanted = _matching(runs, only) if only else selections["all"]
    places = chosen((selections[name] & wanted for name in context["first"]), len(runs))
    filters = Filters(runs, places, selections, by)
    for name, count in context["tabs"]:
        if count and name != "all":
            filters.add(selection_label(name), selections[name], tab=True)
    context |= {
        "runs": runs,
        "unfinished_runs": [run for run in runs if run.state != "done"],
        "made": timezone.now(),
        "version": __version__,
    }
    # The pages' parts read a request, here one with no query and nobody signed in.
    rendered = render_to_string(context["template"], context, HttpRequest())
    summary = detached(rendered, filters.address, redaction.in_ours)
    data = {
        "sql": runs[0].suite_version.is_sql,
        "runs": list(map(redaction.in_ours, names(runs))),
        "filters": [each | {"label": redaction.in_ours(each["label"])} for each in filters.listed],
        "cases": case_records(runs, places, redaction),
    }
    about = {
        "title": redaction.in_ours(context["title"]),
        "summary": summary,
        "order": context["order"],
        "held": len(places),
        "left_out": (wanted & selections["all"]).bit_count() - len(places),
        "only": redaction.in_ours(only.describe()) if only else "",
    }
    return document(about, data)


def _fresh(runs: Sequence[Run]) -> list[Run]:
    """Copies that can be changed, each once."""
    numbers = list(dict.fromkeys(run.pk for run in runs))
    found = runs_to_report().in_bulk(numbers)
    if not numbers or len(found) < len(numbers):
        raise BadInput("A report needs runs that exist. One may have been deleted.")
    return [found[number] for number in numbers]


def _of_one(run: Run) -> dict[str, Any]:
    verdicts, left_open = case_verdicts(run), open_word(run)
    selections = {
        "pass": verdicts.where(lambda trials: trials.passed),
        "fail": verdicts.where(lambda trials: trials.failed),
        left_open: verdicts.where(lambda trials: trials.undecided),
        "all": verdicts.cases,
    }
    return overview_context(run) | {
        "template": "report/run.html",
        "title": run.name,
        "selections": selections,
        "tabs": list(selections.items()),
        "first": ("fail", left_open, "all"),
        "order": "Failures come first.",
    }


def _of_several(runs: list[Run], by: str, cluster: str) -> dict[str, Any]:
    query = QueryDict(urlencode({"by": by, "cluster": cluster}))
    if len(runs) == 2:
        return two_runs.context(query, *runs) | {
            "preferred": _preferred(*runs),
            "template": "report/two.html",
            "title": " against ".join(reversed(names(runs))),
            "first": ("regressed", "fixed", "undecided", "fail-fail", "all"),
            "order": "Regressions come first, then fixes.",
        }
    return many_runs.context(query, runs) | {
        "template": "report/many.html",
        "title": f"{len(runs)} runs on {runs[0].suite_version.head.name}",
        "first": ("disagree", "undecided", "all-fail", "all"),
        "order": "Those on which the runs disagree come first.",
    }


def _preferred(base: Run, other: Run) -> Figures | None:
    preference = Preference.between(base, other).first()
    figures = preference and Figures(preference, swapped=preference.base_id != base.pk)
    return figures if figures and figures.decided else None


def _matching(runs: Sequence[Run], only: ResultFilter) -> Mask:
    """The cases that the filter lets through in any of the runs."""
    found = []
    for run in runs:
        laid = case_positions(run, runs[0].suite_version)
        results = matching(run, only).filter(position__lt=len(laid))
        places = map(laid.__getitem__, results.values_list("position", flat=True))
        found.append(mask_of(place for place in places if place != NOWHERE))
    return union(found)
