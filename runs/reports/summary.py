"""A run's headline figures, as commands and the API report them."""

from typing import Any

from runs.reports.audit import audited
from runs.reports.breakdown import clustered_rate
from runs.reports.judges import judge_reports
from runs.reports.rates import Rate, counted, percent, span
from runs.reports.sheets import pooled, sheet
from runs.reports.trials import trial_report
from runs.results.index.cases import Field, fields
from runs.results.models import Run


def rate_within(run: Run, cluster: Field | None) -> Rate:
    """The run's rate, clustered as a comparison is if its own suite version has the field."""
    if cluster and cluster.name in fields(run):
        return clustered_rate(run, cluster.name)
    return run_rate(run)


def run_rate(run: Run, *, machine: bool = False) -> Rate:
    """The pass rate after review, or the machine's own. Trials of a case count as one unit."""
    if run.trials > 1:
        return pooled(sheet(run, machine=machine).counted())
    return Rate.of(run.machine_counts if machine else run.counts, run.total)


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
        "judges": {report.name: report.as_json() for report in judge_reports(run)},
        "audited": audit and audit.as_json(),
        "reused_replies": run.reused_replies,
    }
    if trials := trial_report(run):
        summary["trials"] = trials.as_json()
    return summary


def summary_lines(run: Run) -> list[str]:
    """The same in words: the rate first, then whatever else there is to say."""
    rate = run_rate(run)
    lines = [rate.sentence]
    if rate.decided:
        lines.append(f"95% interval: {span(rate.interval)}")
    if run.pending:
        lines.append(f"{counted(run.pending, 'result')} not scored: the run is {run.state}")
    if run.counts != run.machine_counts:
        lines.append(f"Before review: {Rate.of(run.machine_counts, run.total).sentence}")
    if audit := audited(run):
        lines.append(audit.sentence)
    if trials := trial_report(run):
        figures = ", ".join(f"pass@{k} {percent(share)}" for k, share in trials.pass_at.items())
        lines.append(f"{figures}; {counted(trials.flaky, 'flaky case')}")
    reports = judge_reports(run)
    lines += [report.sentence for report in reports if len(reports) > 1 or report.graded]
    if reused := run.reused_replies:
        replies = "1 grader reply was" if reused == 1 else f"{reused:,} grader replies were"
        lines.append(f"{replies} reused from the cache")
    if run.scripted_outputs or run.scripted_grader:
        what = "outputs" if run.scripted_outputs else "grader's replies"
        lines.append(f"The {what} came from a script, not from a model")
    return lines
