"""Gates for CI. Incomplete or unlike evidence never passes one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Verdict
from judges.core.text import counted
from runs.reports.case_verdicts import CaseVerdicts, case_verdicts
from runs.reports.compare.baselines import (
    baseline_for,
    cases_due,
    is_name,
    passed_over,
    why_passed_over,
)
from runs.reports.compare.comparison import Comparison, compare
from runs.reports.compare.findings import (
    change,
    databases_differ,
    edited_graders,
    judges_edited,
    open_word,
    scored_unlike,
)
from runs.reports.rates import Rate, percent
from runs.reports.statistics.paired import FEWEST_UNITS, Difference
from runs.results.index.cases import edited_cases
from runs.results.index.masks import Mask, mask_of
from runs.results.lookup import note_gates
from runs.results.models import Judgement, Run, State
from runs.suites.identity import pair_cases

FAIL_UNDER, BASELINE, FINISHED = "fail-under", "baseline", "finished"


class Status(IntEnum):
    """The values are exit statuses."""

    PASSED = 0
    FAILED = 1
    UNDECIDED = 3
    UNFINISHED = 4


class GateCheck(NamedTuple):
    """How a run did on one condition of its gate."""

    name: str
    status: Status
    reason: str


@dataclass(frozen=True, slots=True)
class Gate:
    """What was asked of one run, and how it did. If nothing was asked, it passes."""

    run: Run
    checks: list[GateCheck]
    baseline: Run | None = None
    comparison: Comparison | None = None

    @property
    def status(self) -> Status:
        return _worst(check.status for check in self.checks)

    @property
    def reasons(self) -> list[str]:
        return [
            f"Unfinished: {reason}" if name == FINISHED else f"Gate {status.name.lower()}: {reason}"
            for name, status, reason in self.checks
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run.pk,
            "status": self.status.name.lower(),
            "exit_status": int(self.status),
            "checks": [
                {"name": name, "status": status.name.lower(), "reason": reason}
                for name, status, reason in self.checks
            ],
            "baseline": self.baseline and self.baseline.pk,
            "paired": self.comparison and self.comparison.difference.size,
        }


def exit_status(gates: Iterable[Gate]) -> int:
    return int(_worst(gate.status for gate in gates))


def _worst(statuses: Iterable[Status]) -> Status:
    order = [Status.PASSED, Status.UNDECIDED, Status.UNFINISHED, Status.FAILED]
    return max(statuses, key=order.index, default=Status.PASSED)


def read_rate(text: str | float) -> float:
    """A rate as a user writes it: 0.8 or 80%."""
    written = str(text).strip()
    try:
        rate = float(written[:-1]) / 100 if written.endswith("%") else float(written)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise BadInput(f"{written!r} is not a rate. Write it like 0.8 or 80%.")
    return rate


def set_gates(runs: Sequence[Run], fail_under: float | None, baseline: str | None) -> Run | None:
    """Settle the baseline of runs that are about to be scored, and return it.

    Call this in the transaction that starts them. Their gates count as unmet until `check` passes
    them, so a job that is killed leaves no baseline behind.
    """
    found = None if baseline is None else baseline_for(baseline, runs)
    for run in runs:
        note_gates(run, dict.fromkeys(_labels(fail_under, found).values(), False))
        if found and is_name(baseline or "", found):
            run.named_baseline = found.pk
            run.save(update_fields=["named_baseline"])
    return found


def check(
    run: Run,
    fail_under: float | None = None,
    baseline: Run | None = None,
    *,
    named: str | None = None,
    waited: bool = False,
    record: bool = True,
) -> Gate:
    """Check the run as it stands and, if `record`, note on it which gates it has not passed.

    `named` is how the user gave the baseline, which need not be said again after `set_gates`.
    If the caller `waited` for the run, one that stopped early does not pass even with no gate.
    """
    checks, comparison = [], None
    if fail_under is not None:
        checks.append(_floor(run, fail_under := read_rate(fail_under)))
    if baseline:
        comparison = compare(baseline, run) if run.total else None
        checked = _regression(run, baseline, comparison)
        by_name = run.named_baseline == baseline.pk or (named and is_name(named, baseline))
        checks.append(_against_later(run, baseline, checked) if by_name else checked)
    if run.settling_from is not None:
        why = "a new policy is still being applied to the run."
        checks = [GateCheck(each.name, Status.UNDECIDED, why) for each in checks]
    if run.open or run.state == State.RUNNING or not run.total:
        checks = [_not_yet(run, each) for each in checks]
    if (checks or waited) and (stop := _stop(run, checks)):
        checks.append(GateCheck(FINISHED, Status.UNFINISHED, stop))
    if record:
        labels = _labels(fail_under, baseline)
        final = [c for c in checks if run.state == State.DONE or c.status is Status.FAILED]
        passed = {labels[c.name]: not c.status for c in final if c.name in labels}
        if passed and not any(c.status for c in checks) and run.rescored_from:
            # A re-scored run starts with its original's unmet gates, and passing its own ends that.
            passed |= dict.fromkeys(run.rescored_from.unmet_gates, True)
        note_gates(run, passed)
    return Gate(run, checks, baseline, comparison)


def _labels(fail_under: float | None, baseline: Run | None) -> dict[str, str]:
    """Each gate as `Run.unmet_gates` lists it."""
    labels = {} if fail_under is None else {FAIL_UNDER: f"{FAIL_UNDER} {fail_under * 100:g}%"}
    return labels | ({BASELINE: f"{BASELINE} {baseline.pk}"} if baseline else {})


def _not_yet(run: Run, checked: GateCheck) -> GateCheck:
    if checked.status is not Status.PASSED:
        return checked
    why = "is still open" if run.open else "is still running" if run.total else "has no results"
    return GateCheck(checked.name, Status.UNDECIDED, f"the run {why}. So far, {checked.reason}")


def _stop(run: Run, checks: Sequence[GateCheck]) -> str:
    """Why the run gave no result to go by, unless its gates already say so. Else empty."""
    if run.state in (State.PAUSED, State.CANCELLED):
        return "" if any(each.status for each in checks) else f"the run is {run.state}."
    if run.state != State.DONE or run.unlabelled or Rate.of(run.counts, run.total).decided:
        return ""
    faults = Judgement.objects.filter(result__run=run, judge__required=True).exclude(fault="")
    return "faults left every case undecided." if faults.exists() else ""


def _floor(run: Run, floor: float) -> GateCheck:
    due = run.suite_version.size if run.open or run.only_answered else 0
    rate = Rate.of(run.counts, max(run.total, due), run.unlabelled)
    # 7.1% read as a float is a little under 71 in 1,000, or a little over.
    wanted, shown = floor - 1e-12, f"{floor * 100:g}%"
    if rate.value >= wanted:
        status, reason = Status.PASSED, f"{percent(rate.value)} pass, which meets {shown}."
    elif rate.most < wanted and rate.total:
        status, reason = Status.FAILED, f"{rate.sentence}, which is under {shown}."
    else:
        status, reason = Status.UNDECIDED, f"{rate.sentence}: {shown} is still within reach."
    return GateCheck(FAIL_UNDER, status, reason)


def _regression(run: Run, baseline: Run, comparison: Comparison | None) -> GateCheck:
    base = f"{baseline.name}, run {baseline.pk}"
    if comparison is None or not comparison.difference.size:
        reason = f"no case is decided both here and in {base} (0 cases paired)."
        return GateCheck(BASELINE, Status.UNDECIDED, reason)
    found, due = comparison.difference, cases_due(run)
    frame, own = run.suite_version, case_verdicts(run)
    theirs, size = case_verdicts(baseline, frame), comparison.sizes[0]
    pairs = pair_cases(baseline.suite_version, frame)
    other_gold = due & theirs.cases & mask_of(pairs.places[at] for at in pairs.other_gold)
    changed = due & (~theirs.cases | edited_cases(baseline.suite_version, frame))
    regraded = _passed_by_edited_grader(run, baseline) & ~changed
    # Those that a limit or a sample left out are not missing: the rest stand for them.
    shared = (theirs.cases & due).bit_count()
    missing = size - (shared if run.only_answered else theirs.cases.bit_count())

    figures = [change(found), f"{found.size:,} of {counted(due.bit_count(), 'case')} paired"]
    if shared < size:
        figures.append(f"it has {shared:,} of the baseline's {size:,}")
    if other_gold:
        figures.append(f"{other_gold.bit_count():,} with an edited gold")
    seen, unlike = f"({'; '.join(figures)})", " ".join(scored_unlike(baseline, run))

    # These comparisons are the other way round, so that they are over the cases of the gated run.
    # Missing cases take the places past its last.
    own = own.with_undecided(due & ~own.cases)
    unedited = CaseVerdicts({trials: mask & ~other_gold for trials, mask in theirs.groups.items()})
    lead = Comparison(run, baseline, own, unedited)
    beyond = ((1 << missing) - 1) << frame.size
    own = own.with_undecided(other_gold | regraded | beyond)
    greatest_lead = Comparison(run, baseline, own, theirs.with_undecided(changed | beyond))

    if _is_lead(lead.extremes[0]):
        status, reason = Status.FAILED, f"significantly worse than {base} {seen}. {unlike}"
    elif unlike:
        status = Status.UNDECIDED
        where = ", on the suite as it is now" * databases_differ(baseline, run)
        advice = f"Re-score run {baseline.pk} the same way{where}."
        if names := judges_edited(baseline, run):
            options = " ".join(f"--judge {name}" for name in names)
            advice += f" It keeps its old judges unless you name them, as in {options}."
        if baseline.policy != run.policy:
            advice += " A choice on the suite's page gives all of its runs the same policy."
        reason = f"the baseline, {base}, was scored differently {seen}. {unlike} {advice}"
    elif _is_lead(greatest_lead.extremes[1]):
        status = Status.UNDECIDED
        causes = {
            f"{open_word(run, baseline)} case": (lead.undecided & ~changed).bit_count(),
            "new or edited case": changed.bit_count(),
            "missing case": missing,
            "edited grader's verdict": regraded.bit_count(),
        }
        cases = " and ".join(counted(count, noun) for noun, count in causes.items() if count)
        reason = f"whether it is significantly worse than {base} {seen} depends on {cases}."
        if regraded or other_gold or (missing and not run.only_answered):
            reason += f" If that is meant, re-score run {baseline.pk} on the suite as it is now."
    elif found.value < 0 and found.size < FEWEST_UNITS and shared < size:
        status = Status.UNDECIDED
        reason = f"worse than {base} {seen}, on too few of its cases for any test to fail."
    else:
        status, reason = Status.PASSED, f"not significantly worse than {base} {seen}."
    return GateCheck(BASELINE, status, reason.strip())


def _passed_by_edited_grader(run: Run, baseline: Run) -> Mask:
    """If a grader has changed under its name: the cases that it passes and did not pass before."""
    if not edited_graders(baseline, run):
        return 0
    passes = Judgement.objects.filter(judge__required=True, verdict=Verdict.PASS)
    before = passes.filter(judge__run=baseline).values("subject")
    new = passes.filter(judge__run=run, basis=Basis.JUDGED, result__verdict=Verdict.PASS)
    return mask_of(new.exclude(subject__in=before).values_list("result__case__position", flat=True))


def _against_later(run: Run, baseline: Run, checked: GateCheck) -> GateCheck:
    """Say if a name passed over later runs, and do not pass a run that is worse than they are."""
    if not (later := passed_over(baseline, run)):
        return checked
    why = why_passed_over(later[0], [run])
    said = (
        f"{checked.reason} A later {baseline.name}, run {later[0].pk}, was passed over: it {why}."
    )
    for each in later if checked.status is Status.PASSED else ():
        whole = each.state == State.DONE and each.total >= each.suite_version.size * each.trials
        if not whole or scored_unlike(each, run):
            continue
        lead = Comparison(run, each, case_verdicts(run), case_verdicts(each, run.suite_version))
        if _is_lead(lead.difference):
            shared = counted(lead.difference.size, "shared case")
            said += (
                f" This run is significantly worse than run {each.pk}, on {shared}. To be gated on "
                "one run alone, give its number."
            )
            return GateCheck(BASELINE, Status.UNDECIDED, said)
        # One that may itself be a regression, or that says little, does not lower the bar.
        regressed = any(gate.startswith(BASELINE) for gate in each.unmet_gates)
        if not (regressed or Rate.of(each.counts, each.total).mostly_undecided):
            break
    return checked._replace(reason=said)


def _is_lead(difference: Difference) -> bool:
    return difference.significant and difference.value > 0
