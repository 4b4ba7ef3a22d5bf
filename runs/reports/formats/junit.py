"""JUnit XML, which most CI systems show as test results."""

import re
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape, quoteattr

from django.db.models.functions import Left

from judges.core.outcome import Verdict
from runs.reports.compare.cases import of_deciding_judgement
from runs.reports.gate import Gate, Status
from runs.results.models import Run

LONGEST_TEXT = 2000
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
    rows = run.results.order_by("position").values_list(
        "key",
        "trial",
        "verdict",
        "machine_verdict",
        "retryable",
        Left("case__input", LONGEST_TEXT),
        Left("answer__text", LONGEST_TEXT),
        Left(of_deciding_judgement("explanation"), LONGEST_TEXT),
    )
    counts = run.counts
    errors = run.results.filter(retryable=True, verdict=Verdict.INCONCLUSIVE).count()
    skipped = counts[Verdict.INCONCLUSIVE] + run.pending - errors
    yield _opening(run.name, run.total, counts[Verdict.FAIL], errors, skipped)
    for key, trial, verdict, machine, retryable, question, output, why in rows.iterator():
        name = f"{key} (trial {trial})" if run.trials > 1 else key
        undecided = "error" if retryable else "skipped"
        kind = {Verdict.PASS: "", Verdict.FAIL: "failure"}.get(verdict, undecided)
        if verdict != machine:
            why = f"A reviewer decided this. The judge had said: {why}"
        details = f"Input: {question}\nOutput: {output or ''}"
        yield _test(run.name, name, kind, why or "Not scored.", details)
    yield "</testsuite>\n"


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
