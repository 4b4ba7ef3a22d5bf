"""Comparisons and gates as Markdown, for a pull request or a CI summary."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from judges.core.llm.prices import money
from judges.core.outcome import Verdict
from judges.core.text import counted
from runs.reports.causes import after_review
from runs.reports.compare import findings
from runs.reports.compare.cases import CaseInRun, case_page, changes, of_deciding_judgement
from runs.reports.compare.comparison import Comparison
from runs.reports.compare.grid import cell_lines, grid_of
from runs.reports.compare.leaderboard import LeaderboardRow, runs_of
from runs.reports.compare.setups import setup_differences
from runs.reports.gate import Gate, Status
from runs.reports.rates import Rate, span
from runs.reports.summary import rate_within, summary_lines, usage
from runs.results.causes import diagnoses
from runs.results.index.cases import field_of
from runs.results.index.masks import Mask
from runs.results.models import Run

MOST_CASES = 10
LONGEST_TEXT = 600


def comparison_markdown(
    comparisons: Sequence[Comparison],
    board: Sequence[LeaderboardRow] = (),
    by: str | None = None,
    only: str | None = None,
) -> str:
    """`by` is a field to break down by, and `only` the one value of it whose cases to list."""
    blocks = []
    if board:
        rows = ([e.place, e.name, *_rate(e.rate), e.standing.value] for e in board)
        headers = ["Rank", "Run", "Pass rate", "95% interval", "Standing"]
        blocks += ["## Leaderboard", _table(headers, rows)]
    if grid := grid_of(board):
        cells = ([model, *map(_cell, row)] for model, row in grid.rows)
        blocks += ["## Models by prompts", _table(["Model", *map(_text, grid.prompts)], cells)]
    for comparison in comparisons:
        blocks += _comparison(comparison, "##", by, only)
    blocks += _differed(runs_of(comparisons), "##")
    return "\n\n".join(blocks) + "\n"


def gate_markdown(gates: Iterable[Gate]) -> str:
    blocks = []
    for gate in gates:
        word = gate.status.name.lower()
        outcome = f": {word}" if gate.status is Status.UNFINISHED else f": gate {word}"
        blocks.append(f"## {_text(gate.run.name)}{outcome if gate.checks else ''}")
        blocks.append(_list([*gate.reasons, *summary_lines(gate.run)]))
        blocks += _failures(gate.run)
        if gate.comparison:
            blocks += _comparison(gate.comparison, "###")
            blocks += _differed(runs_of([gate.comparison]), "###")
    return "\n\n".join(blocks) + "\n"


def _comparison(
    comparison: Comparison, heading: str, by: str | None = None, only: str | None = None
) -> list[str]:
    runs = [comparison.base, comparison.other]
    base, other = labels = findings.names(runs)
    rows = [_row(label, run, comparison) for label, run in zip(labels, runs, strict=True)]
    blocks = [
        f"{heading} {_text(other)} against {_text(base)}",
        f"**{_text(findings.sentence(comparison))}**",
        _table(["Run", "Pass rate", "95% interval", "Cost per 1,000", "Tokens", "Latency"], rows),
        _list(findings.details(comparison)),
    ]
    if by:
        slices = (
            [
                value or "(none)",
                f"{found.size:,}",
                f"{wins:,}",
                f"{losses:,}",
                findings.change(found),
            ]
            for value, wins, losses, found in comparison.by(by)
        )
        blocks.append(_table([_text(by), "Paired", "Fixed", "Regressed", "Difference"], slices))
    listed = comparison.pairing.cases
    if by and only is not None:
        listed &= field_of(comparison.base, by).cases_with(only)
        blocks.append(_text(f"Only cases whose {by} is {only or 'empty'} are listed."))
    for noun, mask in (("regression", comparison.regressed), ("fixed case", comparison.fixed)):
        if mask & listed:
            blocks += _cases(comparison, labels, noun, mask & listed)
    return blocks


def _cell(cell: LeaderboardRow | None) -> str:
    return "; ".join(filter(None, cell_lines(cell)))


def _differed(runs: Sequence[Run], heading: str) -> list[str]:
    blocks = []
    for difference in setup_differences(runs):
        blocks.append(_list([_cut(difference.sentence)]))
        blocks += [_code(each.diff) for each in difference.variants if each.changes]
    return [f"{heading} What differed", *blocks] if blocks else []


def _row(label: str, run: Run, comparison: Comparison) -> list[str]:
    rate, used = rate_within(run, comparison.cluster), usage(run)
    latency = "unknown" if used.seconds is None else f"{used.seconds:.2f} s"
    tokens = "unknown" if used.tokens is None else f"{used.tokens:,.0f}"
    return [label, *_rate(rate), money(used.cost_per_thousand), tokens, latency]


def _rate(rate: Rate) -> list[str]:
    return [rate.sentence, span(rate.interval) if rate.decided else "–"]


def _cases(comparison: Comparison, labels: list[str], noun: str, mask: Mask) -> list[str]:
    page = case_page(mask, 0, MOST_CASES)
    cut = f" (the first {MOST_CASES})" if page.next is not None else ""
    blocks = [f"<details><summary>{counted(page.total, noun)}{cut}</summary>"]
    for change in changes(comparison, page.places):
        case = change.other.result.case
        blocks.append(f"**Case {_text(case.key)}:** {_text(_cut(case.input))}")
        for label, side in zip(labels, (change.base, change.other), strict=True):
            blocks += _side(label, side)
    return [*blocks, "</details>"]


def _side(label: str, side: CaseInRun) -> list[str]:
    said = f"{label}: {side.result.verdict}. {_cut(side.explanation)}"
    repair = side.diagnosed and side.diagnosed.repair
    return [_list([said]), _code(side.output), *(["Repair:", _code(repair)] if repair else [])]


def _failures(run: Run) -> list[str]:
    """The first failures, each with its causes and repair, or else its reason and output."""
    if not (total := run.counts[Verdict.FAIL]):
        return []
    failed = run.results.filter(verdict=Verdict.FAIL).order_by("position")
    explained = failed.annotate(why=of_deciding_judgement("explanation"))
    results = list(explained.select_related("case", "answer")[:MOST_CASES])
    cut = f" (the first {MOST_CASES})" if total > MOST_CASES else ""
    blocks = [f"<details><summary>{counted(total, 'failure')}{cut}</summary>"]
    diagnosed = diagnoses(results)
    for result in results:
        trial = f", trial {result.trial}" if run.trials > 1 else ""
        blocks.append(f"**Case {_text(result.key)}{trial}:** {_text(_cut(result.case.input))}")
        if found := diagnosed.get(result.pk):
            blocks.append(_list(f"{cause.kind}: {_cut(cause.text)}" for cause in found.causes))
            blocks += ["Repair:", _code(found.repair)] if found.repair else []
        else:
            blocks.append(_list([_cut(after_review(result, result.why) or "No reason was given.")]))
            blocks += [_code(result.answer.text)] if result.answer and result.answer.text else []
    return [*blocks, "</details>"]


def _code(text: str) -> str:
    shown = _cut(text)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", shown))])
    return f"{fence}\n{shown}\n{fence}"


def _table(headers: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"


def _text(text: str) -> str:
    """On one line, with nothing that Markdown or a code host would act on."""
    plain = escape(" ".join(text.split()), quote=False)
    plain = re.sub(r"[\\`*_\[\]|~$]|^[-+#]", r"\\\g<0>", plain)
    # A zero-width space keeps @name from notifying someone, and #12 from linking to an issue.
    return re.sub(r"[@#](?=\w)", r"\g<0>&#8203;", plain)
