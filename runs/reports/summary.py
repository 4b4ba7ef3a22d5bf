"""A run's figures: its rate, its judges' scores, its trials, and what its outputs took to write."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from judges.core import policy
from judges.core.llm.prices import money
from judges.core.outcome import NO_JUDGE
from judges.core.text import counted
from runs.reports.audit import audited
from runs.reports.case_verdicts import case_verdicts, clustered_rate, pooled
from runs.reports.causes import by_field, reason_lines, reasons
from runs.reports.rates import Rate, percent, span
from runs.reports.refusals import refusals
from runs.reports.statistics.intervals import pass_at
from runs.results.index.cases import Field, fields
from runs.results.models import Run, RunJudge
from runs.results.models.run import by_verdict
from runs.results.tally import BINS, Tally


def rate_within(run: Run, cluster: Field | None) -> Rate:
    """The run's rate, clustered as a comparison is if its own suite version has the field."""
    if cluster and cluster.name in fields(run):
        return replace(clustered_rate(run, cluster.name), unlabelled=run.unlabelled)
    return run_rate(run)


def run_rate(run: Run, *, machine: bool = False) -> Rate:
    """The pass rate after review, or the machine's own. Trials of a case count as one unit."""
    if run.trials > 1:
        rate = pooled(case_verdicts(run, machine=machine).counted())
    else:
        rate = Rate.of(run.machine_counts if machine else run.counts, run.total)
    return rate if machine else replace(rate, unlabelled=run.unlabelled)


def before_review(run: Run) -> Rate | None:
    """The machine's own rate, if the run has a judge and review has changed the counts."""
    if run.counts == run.machine_counts or run.has_no_judge:
        return None
    return Rate.of(run.machine_counts, run.total)


def summarize(run: Run) -> dict[str, Any]:
    rate, audit = run_rate(run), audited(run)
    summary = {
        "id": run.pk,
        "name": run.name,
        "state": str(run.state),
        "total": run.total,
        "counts": run.counts,
        "pass_rate": rate.value,
        "pass_rate_max": rate.most,
        "interval": list(rate.interval),
        "judges": {
            report.name: report.as_json()
            for report in judge_reports(run)
            if report.name != NO_JUDGE
        },
        "audited": audit and audit.as_json(),
        "reused_replies": run.reused_replies,
        "policy": run.policy,
        **by_field(reasons(run).items()),
    }
    if run.has_no_judge:
        summary["unlabelled"] = run.unlabelled
    if (used := usage(run)).phrases:
        means = {"cost": used.cost, "tokens": used.tokens, "latency": used.seconds}
        summary["usage"] = {name: mean and round(mean, 12) for name, mean in means.items()}
    if scanned := run.scanned:
        summary["scanned"] = asdict(scanned)
    if trials := trial_report(run):
        summary["trials"] = trials.as_json()
    if refused := refusals(run):
        summary["refusals"] = refused._asdict()
    return summary


def summary_lines(run: Run) -> list[str]:
    """The same in words: the rate first, then whatever else there is to say."""
    rate = run_rate(run)
    lines = [rate.sentence]
    if rate.decided:
        lines.append(f"95% interval: {span(rate.interval)}")
    if run.tryout_of:
        lines.append(f"A tryout on chosen cases of run {run.tryout_of}: not the suite's rate")
    if run.pending:
        lines.append(f"{counted(run.pending, 'result')} not scored: the run is {run.state}")
    if run.has_no_judge:
        how = f". Label its cases under Review, or with: evalsite label {run.pk} FILE"
        lines.append(f"The run has no judge{how if run.unlabelled else ': people labelled it'}")
    if before := before_review(run):
        lines.append(f"Before review: {before.sentence}")
    if audit := audited(run):
        lines.append(audit.sentence)
    if trials := trial_report(run):
        figures = ", ".join(f"pass@{k} {percent(share)}" for k, share in trials.pass_at.items())
        lines.append(f"{figures}; {counted(trials.flaky, 'flaky case')}")
    reports = judge_reports(run)
    lines += [report.sentence for report in reports if len(reports) > 1 or report.graded]
    if refused := refusals(run):
        lines += refused.sentences.values()
    lines += reason_lines(run)
    if run.policy:
        lines.append(f"Its policy {policy.in_words(run.policy)}")
    if reused := run.reused_replies:
        replies = "1 grader reply was" if reused == 1 else f"{reused:,} grader replies were"
        lines.append(f"{replies} reused from the cache")
    if took := usage(run).phrases:
        lines.append(f"An output took, on average: {', '.join(took)}")
    if scanned := run.scanned:
        lines.append(str(scanned))
    if run.scripted_outputs or run.scripted_grader:
        what = "outputs" if run.scripted_outputs else "grader's replies"
        lines.append(f"The {what} came from a script, not from a model")
    return lines


@dataclass(frozen=True, slots=True)
class TrialReport:
    """`pass_at` counts an undecided trial as no pass, and `pass_at_most` as a pass."""

    trials: int
    pass_at: dict[int, float]
    pass_at_most: dict[int, float]
    flaky: int

    def as_json(self) -> dict[str, Any]:
        return {
            "count": self.trials,
            "pass_at": {str(k): share for k, share in self.pass_at.items()},
            "pass_at_max": {str(k): share for k, share in self.pass_at_most.items()},
            "flaky": self.flaky,
        }


def is_flaky(trials: Rate) -> bool:
    return bool(trials.passed and trials.failed)


def trial_report(run: Run) -> TrialReport | None:
    """pass@k over the cases with k or more trials, and flaky cases. None without trials."""
    if run.trials == 1:
        return None
    cases = case_verdicts(run).counted()
    least, most = {}, {}
    for k in sorted({1, 2, 3, 5, 10, run.trials}):
        if able := [(case, times) for case, times in cases.items() if case.total >= k]:
            size = sum(times for _, times in able)
            least[k] = sum(pass_at(k, c.passed, c.total) * n for c, n in able) / size
            most[k] = sum(pass_at(k, c.total - c.failed, c.total) * n for c, n in able) / size
    flaky = sum(times for case, times in cases.items() if is_flaky(case))
    return TrialReport(run.trials, least, most, flaky)


class Usage(NamedTuple):
    """The mean US dollars, seconds and tokens for one output. None is unknown, never zero."""

    cost: float | None
    seconds: float | None
    tokens: float | None

    @property
    def cost_per_thousand(self) -> float | None:
        return None if self.cost is None else self.cost * 1000

    @property
    def phrases(self) -> list[str]:
        """Each figure that is known, in words."""
        said = (money(self.cost), f"{self.tokens or 0:,.0f} tokens", f"{self.seconds or 0:.2f} s")
        figures = (self.cost, self.tokens, self.seconds)
        return [words for words, figure in zip(said, figures, strict=True) if figure is not None]


def usage(run: Run) -> Usage:
    solver = run.tally.get("solver", {})
    timed, priced = solver.get("calls", 0), solver.get("priced", 0)
    with_tokens = solver.get("with_tokens", 0)
    return Usage(
        cost=solver.get("cost", 0) / priced if priced else None,
        seconds=solver.get("seconds", 0) / timed if timed else None,
        tokens=solver.get("tokens", 0) / with_tokens if with_tokens else None,
    )


def total_cost(run: Run) -> float:
    """US dollars for the run's model calls and, unless it only re-scored them, for its outputs."""
    solver = run.solver_version
    # What a model's outputs cost is among the run's calls already.
    if run.rescored_from_id or (solver and solver.spec["kind"] == "prompt"):
        return run.spent
    # A ready-made output was written once, however many trials it has.
    copies = 1 if solver or "imported" in run.tags else run.trials
    return run.spent + float(run.tally.get("solver", {}).get("cost", 0)) / copies


@dataclass(frozen=True, slots=True)
class Bin:
    label: str
    count: int


@dataclass(frozen=True, slots=True)
class JudgeReport:
    """One judge's figures in a run.

    `mean` is over the results that have a score. It is `graded` unless each score is just a pass's
    1 or a fail's 0.
    """

    name: str
    required: bool
    rate: Rate
    counts: dict[str, int]
    mean: float | None
    distribution: list[Bin]
    graded: bool

    @property
    def sentence(self) -> str:
        name = self.name if self.required else f"{self.name} (advisory)"
        mean = "" if self.mean is None else f"; mean score {self.mean:.2f}"
        return f"{name}: {self.rate.sentence}{mean}"

    def as_json(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "counts": self.counts,
            "pass_rate": self.rate.value,
            "required": self.required,
            "distribution": {part.label: part.count for part in self.distribution},
        }


def judge_reports(run: Run) -> list[JudgeReport]:
    tallies = run.tally.get("judges", {})
    return [
        _judge_report(judge, tallies.get(judge.name, {}), run.total) for judge in run.judges.all()
    ]


def _judge_report(judge: RunJudge, tally: Tally, total: int) -> JudgeReport:
    counts, scored = by_verdict(tally.get("counts", {})), tally.get("scored", 0)
    return JudgeReport(
        name=judge.name,
        required=judge.required,
        rate=Rate.of(counts, total),
        counts=counts,
        mean=tally.get("sum", 0) / scored if scored else None,
        distribution=_distribution(judge, tally),
        graded=is_graded(tally),
    )


def is_graded(tally: Tally) -> bool:
    """Whether a judge's scores say more than its passes and fails do."""
    between = tally.get("bins", {}).keys() - {"0", str(BINS - 1)}
    return bool(between or tally.get("sum", 0) != tally.get("counts", {}).get("pass", 0))


def _distribution(judge: RunJudge, tally: Tally) -> list[Bin]:
    """By category, worst first, where the judge has categories; otherwise by tenths of score."""
    if seen := tally.get("categories"):
        names = dict.fromkeys([*(judge.spec.get("categories") or ()), *sorted(seen)])
        return [Bin(name, seen.get(name, 0)) for name in names]
    bins = tally.get("bins", {})
    return [Bin(f"{n / BINS:g}–{(n + 1) / BINS:g}", bins.get(str(n), 0)) for n in range(BINS)]
