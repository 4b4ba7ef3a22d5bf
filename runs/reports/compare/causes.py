"""How the count of each cause and tag differs between runs, on the cases that all have scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any

from judges.core.outcome import Verdict
from judges.core.text import counted
from runs.reports.case_verdicts import case_verdicts
from runs.reports.causes import PARTS, UNEXPLAINED, Reason, by_field, reasons
from runs.results.index import verdicts
from runs.results.index.cache import cached, identity
from runs.results.index.cases import case_positions
from runs.results.index.masks import Mask, mask_of, mask_where, picked, positions
from runs.results.models import Run
from runs.results.models.result import TAGGED
from runs.results.models.tag import split_tags
from runs.suites.bulk import columns
from runs.suites.identity import NOWHERE
from runs.suites.models import SuiteVersion


@dataclass(frozen=True, slots=True)
class CauseChanges:
    """For each cause and tag, its count in each of the runs. It is empty if they have none.

    A count is None for a cause in a run whose judges gave no causes. If the runs differ in their
    number of trials, counts are `per_trial`.
    """

    rows: dict[Reason, list[float | None]]
    cases: int = 0
    per_trial: bool = False

    @property
    def scope(self) -> str:
        cases = f"on the {counted(self.cases, 'case')} in common"
        return f"{cases}, per trial" if self.per_trial else cases

    @property
    def has_unknown(self) -> bool:
        return any(None in counts for counts in self.rows.values())

    @property
    def sentence(self) -> str:
        if not self.rows:
            return ""
        known = {reason: counts for reason, counts in self.rows.items() if None not in counts}
        if self.has_unknown:
            # With no causes, a run's failures are all unexplained, which is no change either.
            known.pop(UNEXPLAINED, None)
        changes = ", ".join(
            f"{reason.words} {' to '.join(f'{n:,}' for n in counts)}"
            for reason, counts in known.items()
        )
        said = [f"Why they fail, {self.scope}: {changes}."] if known else []
        if self.has_unknown:
            said.append("One run's judges gave no causes, so causes are not compared.")
        return " ".join(said)

    def as_json(self) -> dict[str, Any]:
        """For two runs."""
        return by_field(
            (r, {"base": ours, "other": theirs}) for r, (ours, theirs) in self.rows.items()
        )


def cause_changes(runs: Sequence[Run]) -> CauseChanges:
    """The first run is the base."""
    if not any(part in run.tally for run in runs for part, _ in PARTS.values()):
        return CauseChanges({})
    frame = runs[0].suite_version
    common = reduce(and_, (_scored_cases(run, frame) for run in runs))
    counts = [_within(run, frame, common) for run in runs]
    totals = sum(counts, Counter())
    if not totals.keys() - {UNEXPLAINED}:
        return CauseChanges({})
    per_trial = len({run.trials for run in runs}) > 1

    def cell(reason: Reason, run: Run, own: Counter[Reason]) -> float | None:
        if reason.parameter == "cause" and reason != UNEXPLAINED and _lacks_causes(run):
            return None
        whole, rest = divmod(own[reason], run.trials if per_trial else 1)
        return round(own[reason] / run.trials, 2) if rest else whole

    order = sorted(
        totals, key=lambda r: (r == UNEXPLAINED, list(PARTS).index(r.parameter), -totals[r], r)
    )
    rows = {r: [cell(r, *each) for each in zip(runs, counts, strict=True)] for r in order}
    return CauseChanges(rows, common.bit_count(), per_trial)


def _lacks_causes(run: Run) -> bool:
    """Whether its judges failed cases and never said why, as those of 0.1.0 did."""
    failed = run.counts[Verdict.FAIL] and run.machine_counts[Verdict.FAIL]
    return bool(failed) and "causes" not in run.tally


def _scored_cases(run: Run, frame: SuiteVersion) -> Mask:
    cases = case_verdicts(run, frame).cases
    if not run.pending:
        return cases
    unscored = mask_where(verdicts.letters(run), verdicts.UNSCORED)
    places = picked(case_positions(run, frame), unscored)
    return cases & ~mask_of(place for place in places if place != NOWHERE)


def _within(run: Run, frame: SuiteVersion, cases: Mask) -> Counter[Reason]:
    groups = case_verdicts(run, frame).groups.items()
    if sum(trials.total * (mask & cases).bit_count() for trials, mask in groups) == run.scored:
        return Counter(reasons(run))
    key = ("reasons", identity(run), identity(frame))
    return cached(key, lambda: _count(run, frame, cases), (run.revision, cases))


def _count(run: Run, frame: SuiteVersion, cases: Mask) -> Counter[Reason]:
    """From the indexes of causes and of tags, for a run that has other cases too."""
    wanted = set(positions(cases))
    own = {at for at, place in enumerate(case_positions(run, frame)) if place in wanted}
    unexplained = own.intersection(positions(mask_where(verdicts.letters(run), "f")))
    caused = run.results.filter(cause__in=list(run.tally.get("causes", {})), verdict=Verdict.FAIL)
    ats, kinds = columns(caused, "position", "cause")
    by_kind = Counter(kind for at, kind in zip(ats, kinds, strict=True) if at in own)
    counts = Counter({Reason("cause", kind): n for kind, n in by_kind.items()})
    unexplained.difference_update(ats)
    tagged = run.results.filter(TAGGED).exclude(verdict=Verdict.PASS)
    for at, stored in tagged.order_by("position").values_list("position", "tags"):
        if at in own:
            unexplained.discard(at)
            for parameter, names in zip(("tag", "proposed"), split_tags(stored), strict=True):
                counts.update(Reason(parameter, name) for name in names)
    return counts + Counter({UNEXPLAINED: len(unexplained)})
