"""A comparison in plain words."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

from judges.core import policy
from judges.core.llm.scripted import shown
from judges.core.outcome import NO_JUDGE, UNLABELLED, Basis, Verdict
from judges.core.text import counted
from runs.reports.compare.causes import cause_changes
from runs.reports.compare.comparison import Comparison
from runs.reports.statistics.intervals import Interval
from runs.reports.statistics.paired import FEWEST_UNITS, Difference
from runs.results.models import Run
from runs.results.policy import follows_policy


def points(share: float, sign: str = "-") -> str:
    """A difference of rates in percentage points, with enough decimals not to read as zero."""
    decimals = 2 if 0 < abs(share) < 0.0005 else 1
    return f"{share * 100:{sign}z.{decimals}f}"


def signed_span(interval: Interval) -> str:
    return f"{points(interval.low, '+')} to {points(interval.high, '+')}"


def change(difference: Difference) -> str:
    return f"{points(difference.value, '+')} points, {signed_span(difference.interval)}"


def p_value(difference: Difference) -> str:
    return "p < 0.001" if difference.p_value < 0.001 else f"p = {difference.p_value:.3f}"


def names(runs: Sequence[Run]) -> list[str]:
    """Each run's name, with its number where another has the same name."""
    taken = [run.name for run in runs]
    return [run.name if taken.count(run.name) == 1 else f"{run.name} #{run.pk}" for run in runs]


def sentence(comparison: Comparison) -> str:
    """The answer to "which is better?"."""
    found = comparison.difference
    base, other = names([comparison.base, comparison.other])
    if comparison.has_tryout:
        return "We cannot tell which is better from a tryout, as its cases were chosen."
    if not found.size:
        return "We cannot tell which is better: no case is decided in both runs."
    leader, (low, high) = other, found.interval
    if found.value < 0:
        leader, low, high = base, -high, -low
    lead = f"by {points(abs(found.value))} points, {points(low)} to {points(high)}"
    # The two pass rates, which count every case, can then point the other way.
    is_part = found.size < max(comparison.sizes)
    scope = f", on the {counted(found.size, 'case')} decided in both" * is_part
    lead += scope
    if comparison.significant:
        return f"{leader} is better {lead}."
    if found.significant:
        return (
            f"We cannot tell which is better, with this many runs compared. {leader} leads {lead}."
        )
    if needed := found.cases_needed:
        return (
            f"We cannot tell which is better. {leader} leads {lead}. {_to_tell(comparison, needed)}"
        )
    tie = f"they tie, {points(low)} to {points(high)} points{scope}"
    return f"We cannot tell which is better: {tie}."


def _to_tell(comparison: Comparison, cases: int) -> str:
    """What it would take to tell a lead of this size from chance."""
    if not comparison.cluster:
        return f"It would take about {cases:,} cases to tell."
    name, values = comparison.cluster.name, comparison.gains.total()
    if values < FEWEST_UNITS:
        return (
            f"With only {counted(values, 'value')} of {name}, no number of cases could tell: "
            f"that takes at least {FEWEST_UNITS} values."
        )
    wanted = ceil(values * cases / comparison.difference.size)
    return f"It would take about {wanted:,} values of {name} to tell, with as many cases in each."


def open_word(*runs: Run) -> str:
    """What to call the results of these runs that neither pass nor fail."""
    unlabelled = sum(run.unlabelled for run in runs)
    left_open = sum(run.counts[Verdict.INCONCLUSIVE] + run.pending for run in runs)
    if not unlabelled:
        return "undecided"
    return UNLABELLED if unlabelled == left_open else f"{UNLABELLED} or undecided"


def reversal(comparison: Comparison) -> str:
    """What the undecided cases could do to the answer. Empty if there are none."""
    if not comparison.undecided:
        return ""
    word = open_word(comparison.base, comparison.other)
    cases = counted(comparison.undecided.bit_count(), f"{word} case")
    worst, best = comparison.extremes
    base, other = names([comparison.base, comparison.other])
    ends = (
        f"{other} would end {signed_span(Interval(worst.value, best.value))} points against {base}"
    )
    if not comparison.could_reverse:
        return f"{cases} cannot reverse this: {ends}."
    effect = "reverse this" if comparison.difference.value else "put a run ahead"
    return f"{cases} could {effect}: {ends}."


def mismatches(comparison: Comparison) -> list[str]:
    """How the two runs differ in what they measured."""
    runs = [comparison.base, comparison.other]
    labels = names(runs)
    found = [*_suite_notes(comparison, *labels), *scored_unlike(*runs, advisory=True)]
    shared = comparison.pairing.cases.bit_count()
    for run, label, cases in zip(runs, labels, comparison.sizes, strict=True):
        if run.tryout_of:
            found.append(f"{label} is a tryout on chosen cases: its rate is not the suite's.")
        if cases > shared:
            found.append(f"Left out: {counted(cases - shared, 'case')} that only {label} has.")
        if run.pending:
            found.append(f"{label} is {run.state}: {counted(run.pending, 'result')} not scored.")
    return found


def notes(comparison: Comparison) -> list[str]:
    """All that was left out of the comparison, and all that qualifies it."""
    runs = [comparison.base, comparison.other]
    found = [*filter(None, [comparison.base_note]), *mismatches(comparison)]
    if unpaired := comparison.pairing.cases.bit_count() - comparison.difference.size:
        left = f"that one run or both left {open_word(*runs)}"
        found.append(f"Left out: {counted(unpaired, 'case')} {left}.")
    if any(run.trials > 1 for run in runs):
        found.append("Each case's decided trials are averaged first.")
    if cluster := comparison.cluster:
        found.append(related(cluster.name, comparison.gains.total()))
    if any(run.scripted_outputs or run.scripted_grader for run in runs):
        found.append("Some outputs or grades came from a script, not from a model.")
    return found


def related(field: str, groups: int) -> str:
    return f"Cases with the same {field} count as related ({counted(groups, 'group')})."


def details(comparison: Comparison) -> list[str]:
    """Everything that backs or qualifies the answer, a line each."""
    found = comparison.difference
    lines = [
        f"{comparison.fixed.bit_count():,} fixed and {comparison.regressed.bit_count():,} "
        f"regressed, of {counted(found.size, 'case')} decided in both ({p_value(found)})."
    ]
    lines += [
        f"Mean score from {score.judge}: {score.base:.3f} to {score.other:.3f} "
        f"({score.value:+z.3f}, {score.interval.low:+z.3f} to {score.interval.high:+z.3f})."
        for score in comparison.graded_scores
    ]
    lines.append(cause_changes([comparison.base, comparison.other]).sentence)
    return [line for line in (*lines, reversal(comparison), *notes(comparison)) if line]


def described(comparison: Comparison, by: str | None = None) -> dict[str, Any]:
    """The figures with the words that go with them, as the command and the API give them."""
    value = {**comparison.as_json(), "summary": sentence(comparison), "notes": notes(comparison)}
    value |= cause_changes([comparison.base, comparison.other]).as_json()
    if by:
        value["breakdown"] = [part.as_json() for part in comparison.by(by)]
    return value


def _suite_notes(comparison: Comparison, base: str, other: str) -> list[str]:
    ours, theirs = comparison.base.suite_version, comparison.other.suite_version
    if ours.pk == theirs.pk or (ours.head_id == theirs.head_id and ours.asks_the_same(theirs)):
        return []
    if ours.head_id != theirs.head_id:
        return [
            f"The suites differ: {base} ran {ours.head.name} and {other} ran {theirs.head.name}. "
            "Only cases with the same content are paired."
        ]
    edited = comparison.edited.bit_count()
    return [
        f"The suite versions differ: {base} ran version {ours.number} and {other} version "
        f"{theirs.number}. {counted(edited, 'shared case') if edited else 'No shared case'} "
        "changed between them."
    ]


def judges_edited(base: Run, other: Run, *, advisory: bool = False) -> list[str]:
    """The names of the judges that both runs have, in different versions."""
    ours, theirs = (
        {judge.name: judge.digest for judge in run.judges.all() if judge.required or advisory}
        for run in (base, other)
    )
    return [name for name, digest in ours.items() if theirs.get(name, digest) != digest]


def scored_unlike(base: Run, other: Run, *, advisory: bool = False) -> list[str]:
    """How the judging behind two runs' pass rates differs; with `advisory`, behind any figure."""
    runs = [base, other]
    found = [
        f"The versions of the judge {name} differ, so its verdicts may not be comparable."
        for name in judges_edited(base, other, advisory=advisory)
    ]
    if judged_by(base) != judged_by(other):
        first, second = names(runs)
        found.append(
            f"The judges differ: {first} is judged by {judged_by(base)} and {second} by "
            f"{judged_by(other)}, so the difference may be the judges' and not the outputs'."
        )
    # A run that is not scored yet may still ask its grader.
    graded = (run.grader and (run.pending or _shows_its_grader(run)) for run in runs)
    if base.grader != other.grader and (advisory or all(graded)):
        graders = " and ".join(shown(run.grader) or "none" for run in runs)
        found.append(f"The graders differ: {graders}.")
    if advisory and (edited := edited_graders(base, other)):
        found.append(f"The grader {' and '.join(map(shown, edited))} changed between the runs.")
    if databases_differ(base, other):
        found.append("The databases or schemas differ, so the same query may get another verdict.")
    return found + _policy_notes(runs, advisory)


def _shows_its_grader(run: Run) -> bool:
    return Basis.JUDGED in run.tally.get("bases", {}) or "disputed" in run.tally.get("flags", {})


def _policy_notes(runs: Sequence[Run], advisory: bool) -> list[str]:
    named = list(zip(names(runs), runs, strict=True))
    found = [
        f"A new policy is still being applied to {name}."
        for name, run in named
        if run.settling_from is not None
    ]
    if runs[0].policy != runs[1].policy and all(
        any(follows_policy(judge.spec) for judge in run.judges.all() if judge.required or advisory)
        for run in runs
    ):
        first, second = (f"{name} {policy.in_words(run.policy)}" for name, run in named)
        found.append(f"The policies differ: {first}; {second}.")
    return found


def edited_graders(base: Run, other: Run) -> list[str]:
    """The graders that both runs name, but whose script or model is not the same."""
    return _differing(base.grader_fingerprints, other.grader_fingerprints)


def databases_differ(base: Run, other: Run) -> bool:
    """By content. A run that was imported, or made by 0.1.0, tells only which ones it named."""
    if base.database_fingerprints and other.database_fingerprints:
        return bool(_differing(base.database_fingerprints, other.database_fingerprints))
    ours, theirs = base.suite_version, other.suite_version
    return (ours.database_id, ours.schema_id) != (theirs.database_id, theirs.schema_id)


def _differing(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    return sorted(name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name])


def judged_by(run: Run) -> str:
    return judges_in_words(judge.name for judge in run.judges.all() if judge.required)


def judges_in_words(required_names: Iterable[str]) -> str:
    required = ", ".join(sorted(required_names))
    return "people's labels" if required == NO_JUDGE else required
