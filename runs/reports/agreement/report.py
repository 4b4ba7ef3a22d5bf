"""A judge against people's labels, as the command, the API and Python give it."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from judges.core.llm.scripted import shown
from judges.core.text import counted
from judges.library.definitions import is_preference
from judges.library.models import JudgeVersion
from runs.reports.agreement.gradings import NO_GRADING, Labelled, gradings
from runs.reports.agreement.kappa import AgreementTable
from runs.reports.preferences.agreement import vote_agreement_json
from runs.reports.rates import percent, span
from runs.results.models import Judgement, Run
from runs.review.labelled import subjects_measured_by
from runs.review.opinions import DECIDED
from runs.suites import bulk

PARTS = {
    "random": "Random labels",
    "picked": "Hand-picked labels",
    "blind": "Given blind",
    "after_verdict": "Given after seeing a verdict",
}
NO_LABELS = (
    "No label can measure it yet. Label a run's cases under Review, or with `evalsite label`."
)


def table_of(cases: Sequence[Labelled]) -> AgreementTable:
    return AgreementTable.of(map(attrgetter("machine", "human"), cases))


def agreement_json(
    version: JudgeVersion, grader: str, run: Run | None, unscored: int
) -> dict[str, Any]:
    """On the labels of one run's cases, or of all. `text` says the same in words."""
    if is_preference(version.spec):
        return vote_agreement_json(version, grader, run)
    found = gradings(version, subjects_measured_by(run) if run else None)
    grading = next((each for each in found if each.grader == grader), NO_GRADING)
    cases = grading.random + grading.picked
    blind, after_verdict = grading.by_blindness(cases)
    parts = (grading.random, grading.picked, blind, after_verdict)
    table, tables = table_of(cases), dict(zip(PARTS, map(table_of, parts), strict=True))
    stored = bulk.among(case.pk for case in cases if case.result and case.machine not in DECIDED)
    errors = Judgement.objects.filter(pk__in=stored, retryable=True).order_by("pk")
    reasons = list(errors.values_list("explanation", flat=True))
    undecided = len(cases) - table.size - len(reasons)
    left_out = grading.examples + grading.drafted

    lines = [_in_words(table)] if cases else [] if unscored or left_out else [NO_LABELS]
    lines += [f"{PARTS[n]}: {_in_words(t)}" for n, t in tables.items() if 0 < t.size < table.size]
    lines += [f"{PARTS[name]}: all" for name, t in tables.items() if 0 < t.size == table.size]
    if undecided:
        lines.append(f"Left out: {counted(undecided, 'case')} that the judge left undecided")
    if left_out:
        lines.append(f"Left out: {counted(left_out, 'case')} that it was drafted from or shows")
    if unscored:
        lines.append(f"Not scored yet: {counted(unscored, 'labelled case')}")
    if reasons:
        lines.append(f"{counted(len(reasons), 'error')}, to be measured again: {reasons[0]}")
    name, by = version.head.name, f", graded by {shown(grader)}" if grader else ""
    return {
        **_figures(table),
        "interval": list(table.agreement_interval) if table.size else None,
        "kappa_interval": list(table.kappa_interval) if table.kappa_interval else None,
        "undecided": undecided,
        "left_out": left_out,
        "unscored": unscored,
        **{part: _figures(its) for part, its in tables.items()},
        "judge": name,
        "version": version.number,
        "grader": shown(grader),
        "text": "\n  ".join([f"{name}, version {version.number}{by}", *lines]),
    }


def _figures(table: AgreementTable) -> dict[str, Any]:
    return {"labels": table.size, "agreement": table.agreement, "kappa": table.kappa}


def _in_words(table: AgreementTable) -> str:
    if table.agreement is None:
        return "It decided none of the labelled cases"
    kappa = "needs both passes and fails" if table.kappa is None else f"{table.kappa:.2f}"
    return (
        f"{percent(table.agreement)} agree ({table.agreed:,} of {counted(table.size, 'label')}; "
        f"{span(table.agreement_interval)}), kappa {kappa}"
    )
