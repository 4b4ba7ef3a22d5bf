"""JUnit XML, which most CI systems show as test results."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from django.db.models.functions import Left

from judges.core.outcome import Outcome, Verdict
from runs.reports.causes import after_review, cause_lines, cause_sentences, tag_lines
from runs.reports.compare.cases import of_deciding_judgement
from runs.reports.gate import Gate, Status
from runs.results.causes import diagnoses
from runs.results.models import Run
from runs.suites import bulk

LONGEST_TEXT = 2000
_COLUMNS = (
    "pk", "key", "trial", "verdict", "machine_verdict", "retryable", "cause", "pattern", "tags",
    "step", "attention", "question", "output", "why",
)  # fmt: skip
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(gates: Iterable[Gate]) -> Iterator[str]:
    """The document in pieces: a test suite for each run, and another for its gate's checks.

    An inconclusive result is skipped, or an error if trying again could mend it.
    """
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="evalsite">\n'
    for gate in gates:
        yield from _results(gate.run)
        if gate.checks:
            yield from _checks(gate)
    yield "</testsuites>\n"


def _results(run: Run) -> Iterator[str]:
    rows = run.results.order_by("position").annotate(
        question=Left("case__input", LONGEST_TEXT),
        output=Left("answer__text", LONGEST_TEXT),
        why=Left(of_deciding_judgement("explanation"), LONGEST_TEXT),
    )
    counts = run.counts
    errors = run.results.filter(retryable=True, verdict=Verdict.INCONCLUSIVE).count()
    skipped = counts[Verdict.INCONCLUSIVE] + run.pending - errors
    yield _opening(run.name, run.total, counts[Verdict.FAIL], errors, skipped)
    for batch in bulk.batches(rows.values_list(*_COLUMNS, named=True).iterator()):
        diagnosed = diagnoses(batch)
        yield from (_result(run, row, diagnosed.get(row.pk)) for row in batch)
    yield "</testsuite>\n"


def _result(run: Run, row: Any, diagnosed: Outcome | None) -> str:
    name = f"{row.key} (trial {row.trial})" if run.trials > 1 else row.key
    undecided = "error" if row.retryable else "skipped"
    kind = {Verdict.PASS: "", Verdict.FAIL: "failure"}.get(row.verdict, undecided)
    why, details = row.why, [f"Input: {row.question}", f"Output: {row.output or ''}"]
    if diagnosed:
        causes = cause_sentences(diagnosed, row.verdict)[:LONGEST_TEXT]
        if not why.startswith(causes):
            why = causes if causes.startswith(why) else f"{causes} {why}"
        details += [line[:LONGEST_TEXT] for line in cause_lines(diagnosed, row.verdict)]
    why = after_review(row, why)
    details += tag_lines(row.tags)
    return _test(run.name, name, kind, why or "Not scored.", "\n".join(details))


def _checks(gate: Gate) -> Iterator[str]:
    name = f"{gate.run.name} gate"
    settled = {Status.PASSED: "", Status.FAILED: "failure"}
    kinds = [settled.get(check.status, "error") for check in gate.checks]
    yield _opening(name, len(kinds), kinds.count("failure"), kinds.count("error"), 0)
    for check, kind in zip(gate.checks, kinds, strict=True):
        yield _test(name, check.name, kind, check.reason, "")
    yield "</testsuite>\n"


def _opening(name: str, tests: int, failures: int, errors: int, skipped: int) -> str:
    return (
        f'<testsuite name={_quoted(name)} tests="{tests}" failures="{failures}" '
        f'errors="{errors}" skipped="{skipped}">\n'
    )


def _test(suite: str, name: str, kind: str, message: str, details: str) -> str:
    start = f"<testcase classname={_quoted(suite)} name={_quoted(name)}"
    if not kind:
        return f"{start}/>\n"
    body = escape(_NOT_XML.sub("\ufffd", details))
    return f"{start}><{kind} message={_quoted(message)}>{body}</{kind}></testcase>\n"


def _quoted(text: str) -> str:
    return quoteattr(_NOT_XML.sub("\ufffd", text))
