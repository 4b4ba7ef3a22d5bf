"""Which run a baseline's name or number means."""

from collections.abc import Sequence
from itertools import takewhile

from django.db.models import QuerySet

from judges.core.errors import BadInput
from judges.core.text import counted
from runs.reports.case_verdicts import case_verdicts
from runs.reports.compare.findings import scored_unlike
from runs.reports.rates import Rate
from runs.results.index.masks import Mask, mask_of
from runs.results.lookup import run_named, runs_to_report
from runs.results.models import Run, State
from runs.results.models.run import LATEST_FIRST
from runs.suites.identity import pair_cases

PINNED = "pinned"


def baseline_for(reference: str, runs: Sequence[Run]) -> Run:
    """The run to gate these runs against: a number, a name or `pinned`.

    The runs have the same cases and need not be scored yet. Raises `BadInput` if the baseline is
    one of them, is not finished, or left out some of their cases.
    """
    if not reference.strip():
        raise BadInput("The baseline is empty. Give a run's name or number, or `pinned`.")
    chosen = _pinned(runs[0]) if reference == PINNED else run_named(reference)
    if is_name(reference, chosen):
        if found := _latest_fit(reference, runs):
            return found
        raise BadInput(_why_none_fits(chosen, runs))
    if defect := _defect(chosen, runs):
        raise BadInput(f"Run {chosen.pk} ({chosen.name}) cannot be the baseline: it {defect}.")
    return chosen


def base_for(reference: str, others: Sequence[Run]) -> tuple[Run, str]:
    """The base of a comparison, and a note if a later run of its name was passed over.

    It is the run that a gate would use. Where a gate would refuse, it is the latest so named.
    """
    chosen = _pinned(others[0]) if reference == PINNED else run_named(reference)
    base = chosen
    if is_name(reference, chosen):
        base = _latest_fit(reference, others) or _namesakes(reference, others).first() or chosen
    if base in others:
        raise BadInput(f"Run {base.pk} ({base.name}) cannot be compared with itself.")
    if base == chosen or chosen in others:
        return base, ""
    why = why_passed_over(chosen, others)
    return base, f"{base.name} means run {base.pk} here, as the later run {chosen.pk} {why}."


def passed_over(baseline: Run, run: Run) -> list[Run]:
    """The runs of the baseline's name that came between it and the run, latest first."""
    between = (
        each
        for each in _namesakes(baseline.name, [run]).iterator(20)
        if each.recency[0] < run.recency[0]
    )
    return list(takewhile(lambda each: each.recency > baseline.recency, between))


def why_passed_over(later: Run, runs: Sequence[Run]) -> str:
    """Why a name means an earlier run than this one, as a predicate of it."""
    if defect := _name_defect(later, runs):
        return defect
    if scored_unlike(later, runs[0]):
        return "was judged differently"
    return "lacks some of these cases" if _lacking(later, runs[0]) else "was not ready in time"


def cases_due(run: Run) -> Mask:
    """The cases of its own suite version that a run has or, if it is open, still expects."""
    return (1 << run.suite_version.size) - 1 if run.open else case_verdicts(run).cases


def is_name(reference: str, found: Run) -> bool:
    return reference != PINNED and reference.lstrip("0") != str(found.pk)


def _pinned(run: Run) -> Run:
    suite = run.suite_version.head_id
    if pinned := Run.objects.filter(suite_version__head=suite, baseline=True).first():
        return pinned
    raise BadInput("This suite has no pinned baseline. Pin a run on the suite's page.")


def _namesakes(name: str, runs: Sequence[Run]) -> QuerySet[Run]:
    """The suite's other runs of this name, latest first."""
    named = runs_to_report().filter(name=name, suite_version__head=runs[0].suite_version.head_id)
    others = named.listed().exclude(pk__in=[run.pk for run in runs])
    return others.order_by(*LATEST_FIRST)


def _latest_fit(name: str, runs: Sequence[Run]) -> Run | None:
    """The latest that can be the baseline. One that has every case and the same judges is best."""
    best: dict[tuple[bool, bool], Run] = {}
    for each in _namesakes(name, runs).filter(state=State.DONE).iterator(20):
        if not _name_defect(each, runs):
            flaws = (bool(_lacking(each, runs[0])), bool(scored_unlike(each, runs[0])))
            best.setdefault(flaws, each)
            if not any(flaws):
                break
    return best[min(best)] if best else None


def _why_none_fits(latest: Run, runs: Sequence[Run]) -> str:
    latest = _namesakes(latest.name, runs).first() or latest
    return (
        f"No run named {latest.name!r} can be the baseline. The latest, run {latest.pk}, "
        f"{_name_defect(latest, runs)}. A name means the latest finished run of the suite "
        f"{runs[0].suite_version.head.name} that covers these cases and failed no gate."
    )


def _name_defect(candidate: Run, runs: Sequence[Run]) -> str:
    """Why a name does not mean this run, as a predicate of it. Empty if it could."""
    if candidate.suite_version.head_id != runs[0].suite_version.head_id:
        return f"is of another suite, {candidate.suite_version.head.name}"
    if defect := _defect(candidate, runs):
        return defect
    if candidate.unmet_gates:
        return f"did not pass its gate ({', '.join(candidate.unmet_gates)})"
    return "" if Rate.of(candidate.counts, candidate.total).decided else "decided no case"


def _defect(candidate: Run, runs: Sequence[Run]) -> str:
    """Why not even its number makes this run a baseline, as a predicate of it. Empty if it does."""
    run = runs[0]
    if candidate in runs:
        return "is the run that is being checked"
    if candidate.tryout_of:
        return "is a tryout on chosen cases"
    if candidate.state != State.DONE:
        return f"is {'open' if candidate.open else candidate.state}, not finished"
    due, lacking = cases_due(run), _lacking(candidate, run)
    excused = 0
    if lacking and candidate.suite_version.head_id == run.suite_version.head_id:
        # It could not have run the cases that were added to the suite since.
        places = pair_cases(candidate.suite_version, run.suite_version).places
        excused = ~mask_of(place for place in places if place >= 0)
    if lacking & ~excused or (due and lacking == due):
        has = (due & ~lacking).bit_count()
        return f"has only {has:,} of these {counted(due.bit_count(), 'case')}"
    return ""


def _lacking(candidate: Run, run: Run) -> Mask:
    return cases_due(run) & ~case_verdicts(candidate, run.suite_version).cases
