"""What every SQL judge makes of an output that is not just one query."""

import re
from collections.abc import Callable
from dataclasses import replace

from judges.core import expected, refusals
from judges.core.outcome import Outcome, Verdict, abstain
from judges.core.sql.answer import declines, queries_in
from judges.core.sql.jobs import Execute, Measure, Pair, Prove, TryQuery
from judges.core.sql.limits import MAX_LENGTH
from judges.core.sql.numbers.stated import numbers_in
from judges.core.sql.rows import excerpt

_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_DECLINING = re.compile(
    r"n['’]t\b|\b(?:no|not|none|null|cannot|unable|sorry|unfortunately|lacks?|only|without|false"
    r"|unanswerable|impossible|insufficient|unavailable|outside|beyond)\b",
    re.IGNORECASE,
)


def with_query_found(job: Pair, decide: Callable[[Pair], Outcome]) -> Outcome:
    """`decide` judges `job.query`. It is not called for a case that expects a refusal."""
    if isinstance(job, TryQuery):
        return decide(job)
    has_rows = job.output_rows is not None
    if expected.is_refusal(job.expected):
        answered = not all(map(declines, queries_in(job.output))) or has_rows
        outcome = _ruled(job, refusals.WRONGLY_ANSWERED if answered else _unqueried(job.output))
    elif has_rows and not job.query and not isinstance(job, Execute):
        return abstain("The output is recorded rows, and this judge needs a query.")
    elif (
        (outcome := decide(job)).fault and isinstance(job, Prove) and expected.results(job.expected)
    ):
        return abstain(outcome.explanation)
    elif (
        outcome.fault
        or has_rows
        or (isinstance(job, Measure) and outcome.verdict is not Verdict.FAIL)
    ):
        pass
    elif not (queries := queries_in(job.output)) or (
        outcome.verdict is Verdict.FAIL and all(map(declines, queries))
    ):
        refused = _ruled(job, refusals.NEEDLESSLY_REFUSED if job.output.strip() else refusals.EMPTY)
        return replace(refused, flags=refused.flags + outcome.flags)
    elif len(queries) > 1 and not isinstance(job, Measure):
        explanation = f"The output has {len(queries):,} queries, and does not say which it means."
        return abstain(explanation, flags=("several-queries", *outcome.flags))
    if job.query in ("", job.output.strip().rstrip("; \t\r\n")):
        return outcome
    return replace(outcome, evidence=outcome.evidence | {"query": excerpt(job.query, MAX_LENGTH)})


def _unqueried(text: str) -> Outcome:
    """The verdict on an output with no query, where a refusal is right. It may invent a figure."""
    text = _YEAR.sub("", text[:MAX_LENGTH])
    gives_a_figure = not _DECLINING.search(text) and any(numbers_in(text))
    return refusals.MAY_HAVE_ANSWERED if gives_a_figure else refusals.RIGHTLY_REFUSED


def _ruled(job: Pair, outcome: Outcome) -> Outcome:
    """A proof fails no output. Its flags tell a grader that follows it to do so with no call."""
    if isinstance(job, Prove) and outcome.verdict is Verdict.FAIL:
        return abstain(outcome.explanation, flags=outcome.flags, causes=outcome.causes)
    return outcome
