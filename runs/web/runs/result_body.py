"""What results/body.html shows of one result, on its own page and in the review queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Prefetch, prefetch_related_objects
from django.utils.safestring import SafeString

from judges.core import expected as expected_parts
from judges.core.outcome import ComparedCall, Grid
from judges.core.output import Output
from judges.core.recorded import first_rows
from judges.core.sql.answer import extract_sql, fenced_sql
from runs.results.models import Judgement, Result
from runs.web import highlight, outputs
from runs.web.outputs import Conversation, Findings, Passage, Text
from runs.web.runs.causes import CauseCard, cause_card

# What `body` reads through a result, for `select_related`.
RELATED = ("run__suite_version__head", "case", "answer")
MOST_LISTED = 20


@dataclass(frozen=True, slots=True)
class Body:
    """In a SQL suite `output` is the query. `prose` is then the text that goes with a query given
    apart from it, and `written` the reply from within which the query was taken."""

    result: Result
    blind: bool
    sql: bool
    expected: SafeString | None
    also_accepted: list[SafeString]
    unlisted: int
    expected_rows: list[Grid]
    output_rows: Grid | None
    whole: Output
    differing_calls: list[ComparedCall]
    conversation: Conversation
    output: Text
    prose: Text | None
    written: str
    passages: list[Passage]
    unlisted_passages: int
    judgements: list[Judgement]
    causes: CauseCard | None


def body(result: Result, blind: bool = False) -> dict[str, Body]:
    """The template's context. A `blind` one holds nothing that a judge said."""
    sql = result.run.suite_version.is_sql
    output = result.answer.output if result.answer else Output()
    text = output.text if output.query_text else ""
    judgements = [] if blind else _judgements(result)
    scored = _query(output, judgements) if sql and result.answer else text
    expected = result.case.expected
    accepted = expected_parts.accepted(expected)
    if accepted:
        left, right = highlight.side_by_side(accepted[0], scored, sql)
    else:
        left, right = _expectations(expected), highlight.one(scored, sql)
    findings = _findings(judgements)
    is_exact = accepted and outputs.is_brief(text)
    marked = Text.of(output.text, findings.marks)
    has_prose = sql and bool(output.text) and bool(output.output_sql or findings.marks)
    is_compared = sql or not (findings.marks or (marked.source and not is_exact))
    if accepted and not is_compared:
        left = highlight.plain(accepted[0])
    return {
        "body": Body(
            result=result,
            blind=blind,
            sql=sql,
            expected=left or None,
            also_accepted=[highlight.one(other, sql) for other in accepted[1:MOST_LISTED]],
            unlisted=max(len(accepted) - MOST_LISTED, 0),
            expected_rows=_expected_rows(expected),
            output_rows=first_rows(output.output_rows) if output.output_rows else None,
            whole=output,
            differing_calls=findings.differing_calls,
            conversation=Conversation.of(result.case, output, findings),
            output=Text(right) if is_compared else marked,
            prose=marked if has_prose else None,
            written=text if sql and not has_prose and _trimmed(scored) != _trimmed(text) else "",
            passages=outputs.passages(output, findings),
            unlisted_passages=max(len(output.contexts) - outputs.PASSAGES, 0),
            judgements=judgements,
            causes=cause_card(result, judgements, scored),
        )
    }


def _findings(judgements: list[Judgement]) -> Findings:
    outcomes = (each.trail.outcome for each in judgements)
    return Findings(step for outcome in outcomes for step in outcome.trail or (outcome,))


def _query(output: Output, judgements: list[Judgement]) -> str:
    """What the judges took from the output, or what they would take."""
    steps = (step for each in judgements if each.trail for step in each.trail.outcome.trail)
    if taken := next((step.evidence["query"] for step in steps if "query" in step.evidence), ""):
        return str(taken)
    by_benchmark = judgements and judgements[0].judge.spec.get("kind") == "sql-benchmark"
    return (fenced_sql if by_benchmark else extract_sql)(output.query_text)


def _trimmed(text: str) -> str:
    return text.strip().rstrip("; \t\r\n")


def with_judgements(results: Sequence[Result]) -> None:
    """Read the verdicts and trails of all these results at once, unless that is done."""
    found = Judgement.objects.select_related("judge__version", "trail", "decision__author")
    prefetch_related_objects(results, Prefetch("judgements", found))


def _judgements(result: Result) -> list[Judgement]:
    """The one that speaks for the case comes first."""
    with_judgements([result])
    found = result.judgements.all()
    return sorted(found, key=lambda each: (each.judge_id != result.judge_id, each.judge_id))


def _expectations(expected: Any) -> SafeString:
    if expected_parts.is_refusal(expected) or expected_parts.tool_calls(expected) is not None:
        return highlight.plain(expected_parts.display(expected))
    lines = [
        ", ".join(f"{name}: {value}" for name, value in each.items())
        if isinstance(each, dict)
        else str(each)
        for each in expected_parts.expectations(expected) or []
    ]
    return highlight.plain("\n".join(lines))


def _expected_rows(expected: Any) -> list[Grid]:
    rows = expected_parts.rows(expected)
    if rows is None:
        return list(map(first_rows, expected_parts.results(expected)[:MOST_LISTED]))
    shown = rows[:MOST_LISTED]
    if all(isinstance(row, dict) for row in shown):
        names = list(dict.fromkeys(name for row in shown for name in row))
        cells = [[row.get(name) for name in names] for row in shown]
    else:
        cells = [row if isinstance(row, list) else [row] for row in shown]
        names = [f"Column {number}" for number in range(1, max(map(len, cells)) + 1)]
    return [{"columns": names, "rows": cells, "count": len(rows)}]
