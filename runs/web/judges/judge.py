"""The Judges list, and the Judge page: can I trust this judge?"""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from judges.core.outcome import Verdict, verdict_word
from judges.library import definitions
from judges.library.differences import differences
from judges.library.files import as_yaml
from judges.library.models import Judge, JudgeVersion
from runs.reports.agreement.calibration import Calibration, threshold_of
from runs.reports.agreement.gradings import NO_GRADING, Grading, Labelled, gradings, usage
from runs.reports.agreement.report import PARTS, table_of
from runs.reports.causes import cause_sentences
from runs.reports.preferences.agreement import vote_agreements
from runs.results.causes import diagnosis
from runs.results.models import Judgement
from runs.results.tally import BINS, bin_of
from runs.review.labelled import rulings
from runs.review.models import KeptVerdict
from runs.review.opinions import DECIDED
from runs.web import paging
from runs.web.judges import measure
from runs.web.parameters import whole_number

MOST_DISAGREEMENTS = 10
SAMPLES = {
    "random": (
        "Random labels",
        "Drawn by an audit, or from a run that was labelled whole or nearly so",
    ),
    "picked": ("Hand-picked labels", "People tend to pick hard cases, so these can mislead"),
}
WAYS = ("blind", "after_verdict")
# The chart of scores, in its SVG's units.
LEFT, STEP, AXIS, TALLEST = 20, 38, 84, 52


def index(request: HttpRequest) -> HttpResponse:
    runs, labels = usage()
    rows = [
        {"judge": judge, "runs": runs[judge.pk], "labels": labels[judge.pk]}
        for judge in Judge.objects.select_related("current").exclude(current=None)
        if not judge.archived or runs[judge.pk] or labels[judge.pk]
    ]
    rows.sort(key=lambda row: not (row["runs"] or row["labels"]))
    return render(request, "judges/judges.html", {"rows": rows})


def show(request: HttpRequest, pk: int) -> HttpResponse:
    context = _chosen(request, pk)
    version, grading, versions = context["version"], context["grading"], context["versions"]
    threshold = threshold_of(version.spec)
    wrong = _disagreeing(grading.random + grading.picked)
    earlier = next((each for each in versions if each.number < version.number), None)
    context |= {
        "samples": [_sample(name, grading, threshold, context["query"]) for name in SAMPLES],
        "disagreements": len(wrong),
        "cases": _in_full(wrong[:MOST_DISAGREEMENTS]),
        "earlier": earlier,
        "changes": earlier and differences(earlier, version),
        "definition": as_yaml(version.definition),
        "members": Judge.objects.filter(name__in=definitions.named(version.definition)),
    }
    if definitions.is_preference(version.spec):
        context |= {"is_preference": True, "vote_agreements": vote_agreements(version)}
        return render(request, "judges/judge.html", context)
    return render(request, "judges/judge.html", context | measure.card(request, version, grading))


def cases(request: HttpRequest, pk: int) -> HttpResponse:
    """The labelled cases behind a figure of the Judge page."""
    context = _chosen(request, pk)
    found, words = _narrowed(context["grading"], request)
    page = Paginator(found, paging.SIZE).get_page(request.GET.get("page"))
    context |= {"page": page, "cases": _in_full(page.object_list), "words": "; ".join(words)}  # type: ignore[arg-type]
    return render(request, "judges/cases.html", context)


def _chosen(request: HttpRequest, pk: int) -> dict[str, Any]:
    judge = get_object_or_404(Judge.objects.select_related("current").exclude(current=None), pk=pk)
    versions = list(judge.versions.select_related("author").order_by("-number"))
    version = _version(versions, request.GET.get("version", ""))
    found = gradings(version)
    by_id = {each.id: each for each in found}
    grading = by_id.get(request.GET.get("grader", ""), found[0] if found else NO_GRADING)
    return {
        "judge": judge,
        "versions": versions,
        "version": version,
        "gradings": found,
        "grading": grading,
        "query": urlencode({"version": version.number, "grader": grading.id}),
    }


def _version(newest_first: Sequence[JudgeVersion], number: str) -> JudgeVersion:
    for version in newest_first:
        if not number or version.number == whole_number("version", number):
            return version
    raise Http404


def _sample(name: str, grading: Grading, threshold: float | None, query: str) -> dict[str, Any]:
    (title, note), cases = SAMPLES[name], getattr(grading, name)
    calibration = Calibration(cases, threshold)
    said = [*DECIDED, Verdict.INCONCLUSIVE.value] if calibration.undecided else DECIDED
    return {
        "name": name,
        "title": title,
        "note": note,
        "calibration": calibration,
        "query": f"{query}&sample={name}",
        "matrix": [
            (machine, [(human, calibration.confusion[machine, human]) for human in DECIDED])
            for machine in said
        ],
        "given": [
            (way, PARTS[way], len(its), table_of(its))
            for way, its in zip(WAYS, grading.by_blindness(cases), strict=True)
            if its
        ],
        "chart": _score_chart(calibration),
    }


def _disagreeing(labelled: Sequence[Labelled]) -> list[Labelled]:
    return [case for case in labelled if case.machine != case.human and case.machine in DECIDED]


def _narrowed(grading: Grading, request: HttpRequest) -> tuple[list[Labelled], list[str]]:
    """The cases that the address asks for, and its conditions in words."""
    found, words = grading.random + grading.picked, []
    if (sample := request.GET.get("sample")) in SAMPLES:
        found, words = getattr(grading, sample), [SAMPLES[sample][0].lower()]
    if (way := request.GET.get("given")) in WAYS:
        found = grading.by_blindness(found)[WAYS.index(way)]
        words.append(PARTS[way].lower())
    for side, who in (("machine", "the judge"), ("human", "people")):
        if (verdict := request.GET.get(side)) in list(Verdict):
            found = [case for case in found if getattr(case, side) == verdict]
            words.append(f"{who} said {verdict_word(verdict)}")
    if "wrong" in request.GET:
        found = _disagreeing(found)
        words.append("the judge and people disagree")
    if "bin" in request.GET:
        place = whole_number("bin", request.GET["bin"])
        found = [c for c in found if c.basis == "judged" and bin_of(c.score or 0) == place]
        words.append(f"scored from {place / BINS:g} to {(place + 1) / BINS:g}")
    return found, words


def _in_full(labelled: Sequence[Labelled]) -> list[dict[str, Any]]:
    """The rows of judges/case_table.html: the judge's verdict on each case, and the person's."""
    shown = Judgement.objects.select_related("result__run", "result__case", "result__answer").only(
        "explanation", "result__key", "result__run__scripted_outputs", "result__case__input",
        "result__case__messages", "result__answer__text", "machine_verdict", "cause", "trail",
    )  # fmt: skip
    stored = shown.in_bulk([case.pk for case in labelled if case.result])
    kept = KeptVerdict.objects.in_bulk([case.pk for case in labelled if not case.result])
    prefetch_related_objects([each for each in stored.values() if each.cause], "trail")
    said = rulings([case.subject for case in labelled])
    return [
        {
            "labelled": case,
            "verdict": verdict,
            "why": _why(verdict),
            "decision": said.get(case.subject),
        }
        for case in labelled
        if (verdict := (stored if case.result else kept).get(case.pk))
    ]


def _why(verdict: Judgement | KeptVerdict) -> str:
    if isinstance(verdict, Judgement) and verdict.cause and verdict.machine_verdict == "fail":
        outcome = verdict.trail.outcome
        return cause_sentences(diagnosis(outcome) or outcome, verdict.machine_verdict)
    return verdict.explanation


def _score_chart(calibration: Calibration) -> dict[str, Any] | None:
    """What judges/scores.html draws: people's passes above the axis, and their fails below it.

    There is no chart of scores that are all 0 or 1, which say no more than the verdicts.
    """
    if all(score in (0, 1) for score, _ in calibration.scores):
        return None
    bins = calibration.bins
    most = max(max(each.passed, each.failed) for each in bins)
    bars = []
    for place, each in enumerate(bins):
        for human, count in (("pass", each.passed), ("fail", each.failed)):
            height = round(max(TALLEST * count / most, 2), 1)
            top = AXIS - height if human == "pass" else AXIS
            label = top - 4 if human == "pass" else top + height + 12
            bar = {"x": LEFT + place * STEP + 2, "y": top, "height": height, "label": label}
            if count:
                bars.append(bar | {"bin": each, "place": place, "human": human, "count": count})
    current, best = calibration.current, calibration.best
    return {
        "bars": bars,
        "ticks": [(_across(n / BINS), f"{n / BINS:g}") for n in range(0, BINS + 1, 2)],
        "current": current and _across(current.threshold),
        "best": best != current and best and _across(best.threshold),
    }


def _across(score: float) -> float:
    return round(LEFT + score * BINS * STEP, 1)
