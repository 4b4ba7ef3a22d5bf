"""What the Compare page shows for two runs."""

from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import QueryDict

from judges.core.expected import alternatives
from judges.core.outcome import Basis, Verdict
from judges.core.sql.answer import extract_sql
from runs.execution import presence
from runs.health.stalls import stall
from runs.reports.audit import Audited, audited
from runs.reports.case_verdicts import MOST_SLICES, case_verdicts
from runs.reports.compare import findings
from runs.reports.compare.cases import CaseInRun, Change, changes
from runs.reports.compare.comparison import Comparison, compare
from runs.reports.compare.setups import setup_differences
from runs.reports.rates import Rate
from runs.reports.statistics.paired import Difference
from runs.reports.summary import Usage, rate_within, usage
from runs.results.index.cases import field_of, fields
from runs.results.index.filters import METADATA
from runs.results.index.masks import Mask
from runs.results.models import Run, State
from runs.web import highlight
from runs.web.charts import Scale
from runs.web.compare.causes import cause_table
from runs.web.outputs import Text, is_brief
from runs.web.paging import selected_page

PAGE = 15
# Characters of an output to show; the result's own page has the rest.
OPENING = 3000
VERDICTS = (Verdict.PASS, Verdict.FAIL, Verdict.INCONCLUSIVE)


class RunFigures(NamedTuple):
    run: Run
    name: str
    rate: Rate
    usage: Usage
    audit: Audited | None


def context(query: QueryDict, base: Run, other: Run) -> dict[str, Any]:
    comparison = compare(base, other, query.get("cluster", ""))
    base_name, other_name = findings.names([base, other])
    sides = [_side(base, base_name, comparison), _side(other, other_name, comparison)]
    by, before = query.get("by", ""), _before_review(comparison)
    slices = comparison.by(by) if by else []
    return {
        "comparison": comparison,
        "base": sides[0],
        "other": sides[1],
        "sides": sides,
        "swapped": _swapped(query, base, other),
        "sentence": findings.sentence(comparison),
        "undecided_queue": _queue(comparison, "undecided"),
        "reversal": findings.reversal(comparison),
        "notes": findings.notes(comparison),
        "rate_scale": Scale.of_rates(side.rate for side in sides if side.rate.decided),
        "before": before,
        "scale": Scale.over(
            [0, *comparison.difference.interval, *(before.interval if before else ())]
        ),
        "causes": cause_table([base, other]),
        "fields": fields(base),
        "by": by,
        "slices": slices,
        "most_slices": MOST_SLICES,
        "slice_scale": Scale.over([0, *(end for s in slices for end in s.difference.interval)]),
        **setups_and_progress([base, other]),
        **_cases(query, comparison),
    }


def setups_and_progress(runs: list[Run]) -> dict[str, Any]:
    """What any comparison shows of how its runs differ, and of those that are not finished."""
    unfinished = [run for run in runs if run.state in (State.RUNNING, State.PAUSED)]
    live = presence.live_workers() if unfinished else []
    return {
        "setups": setup_differences(runs),
        "unfinished": unfinished,
        "to_score": sum(run.pending for run in unfinished),
        "stopped": [(run, why) for run in unfinished if (why := stall(run, live))],
    }


def narrowing(query: QueryDict, base: Run) -> tuple[Mask, str]:
    """The cases whose field `by` has the `value`, or else all; and that for a queue's address."""
    if (by := query.get("by")) and (value := query.get("value")) is not None:
        return field_of(base, by).cases_with(value), f"&{urlencode({METADATA + by: value})}"
    return -1, ""


def _swapped(query: QueryDict, base: Run, other: Run) -> str:
    """The query string of this view with the runs exchanged. It lists the same cases."""
    kept = {name: query[name] for name in ("cluster", "by") if query.get(name) in fields(other)}
    if "by" in kept and "value" in query:
        kept["value"] = query["value"]
    if show := query.get("show"):
        opposite = {"fixed": "regressed", "regressed": "fixed"}
        kept["show"] = opposite.get(show) or "-".join(reversed(show.split("-")))
    return urlencode({"run": [other.pk, base.pk], **kept}, doseq=True)


def _side(run: Run, name: str, comparison: Comparison) -> RunFigures:
    return RunFigures(run, name, rate_within(run, comparison.cluster), usage(run), audited(run))


def _before_review(comparison: Comparison) -> Difference | None:
    """The difference by the machine's own verdicts, if review has changed it."""
    runs = comparison.base, comparison.other
    if any(run.has_no_judge for run in runs) or all(
        run.counts == run.machine_counts and Basis.HUMAN not in run.tally.get("bases", {})
        for run in runs
    ):
        return None
    ours, theirs = (case_verdicts(run, comparison.base.suite_version, machine=True) for run in runs)
    before = replace(comparison, base_verdicts=ours, other_verdicts=theirs).difference
    return before if before.size and before != comparison.difference else None


def _cases(query: QueryDict, comparison: Comparison) -> dict[str, Any]:
    """The table of verdict changes, the tabs, and the page of cases that they select."""
    within, narrowed = narrowing(query, comparison.base)
    within &= comparison.pairing.cases
    tabs = {
        "changed": comparison.regressed | comparison.fixed,
        "regressed": comparison.regressed,
        "fixed": comparison.fixed,
        "undecided": comparison.undecided,
        **({"edited": comparison.edited} if comparison.edited else {}),
        "all": comparison.pairing.cases,
    }
    cells = {
        f"{before}-{after}": _cell(comparison, before, after)
        for before in VERDICTS
        for after in VERDICTS
    }
    selections = {name: mask & within for name, mask in (tabs | cells).items()}
    show, page = selected_page(query, selections, ["changed"], PAGE)
    counts = {name: mask.bit_count() for name, mask in selections.items()}
    sql = comparison.base.suite_version.is_sql
    return {
        "show": show,
        "selections": selections,
        "tabs": [(name, counts[name]) for name in tabs],
        "verdicts": VERDICTS,
        "table": [
            (
                before,
                [(f"{before}-{after}", after, counts[f"{before}-{after}"]) for after in VERDICTS],
            )
            for before in VERDICTS
        ],
        "fixed": comparison.fixed.bit_count(),
        "regressed": comparison.regressed.bit_count(),
        "page": page,
        "queue": "" if show == "edited" else _queue(comparison, show) + narrowed,
        "sql": sql,
        "cases": [case_row(change, sql) for change in changes(comparison, page.places)],
    }


def _queue(comparison: Comparison, show: str) -> str:
    """The review queue's query string for the cases on show."""
    base, other = comparison.base.pk, comparison.other.pk
    if show == "undecided":
        return f"run={base}&run={other}&verdict=inconclusive&paired=yes"
    changes = {"regressed": "pass-fail", "fixed": "fail-pass", "changed": "opposite", "all": ""}
    was, _, now = changes.get(show, show).partition("-")
    return f"run={other}&verdict={now}&base={base}&was={was}"


def _cell(comparison: Comparison, before: Verdict, after: Verdict) -> Mask:
    return comparison.pairing.where(lambda p: (p.base.verdict, p.other.verdict) == (before, after))


def _scored(side: CaseInRun, sql: bool) -> str:
    answer = side.result.answer
    return extract_sql(answer.output.output_sql or answer.text) if sql and answer else side.output


def case_row(change: Change, sql: bool) -> dict[str, Any]:
    sides = (change.base, change.other)
    before, after = (_scored(side, sql)[:OPENING] for side in sides)
    outputs = (
        [] if sql or (is_brief(before) and is_brief(after)) else [*map(Text.of, (before, after))]
    )
    if not any(text.source for text in outputs):
        outputs = list(map(Text, highlight.side_by_side(before, after, sql)))
    case, asked = change.other.result.case, change.base.result.case.question
    return {
        "case": case,
        "edited": change.edited,
        "base_question": asked if asked != case.question else "",
        "expected": [text[:OPENING] for text in alternatives(case.expected)],
        "sides": [
            {"side": side, "output": output, "cut": len(side.output) > OPENING}
            for side, output in zip(sides, outputs, strict=True)
        ],
    }
