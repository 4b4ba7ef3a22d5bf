"""Scored runs made directly, for tests of what reads them."""

from judges.core.digest import digest
from judges.core.outcome import Basis, Outcome, abstain, decide
from judges.core.output import Output
from judges.library.versioned import publish
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.record import NewJudgement, record
from runs.results.subjects import subject_of
from runs.solvers.answer import NewAnswer
from runs.suites.models import Case, Suite


def make_suite(cases, name="suite", **fields):
    """A new version of a suite. `cases` is a number, or a list of columns of `Case`."""
    cases = [{}] * cases if isinstance(cases, int) else cases
    rows = [
        {"key": str(n), "input": f"Question {n}", "expected": f"Answer {n}", **case}
        for n, case in enumerate(cases, 1)
    ]
    suite, _ = Suite.objects.get_or_create(name=name)
    names = sorted({field for row in rows for field in row.get("metadata", {})})
    if publish(suite, digest(rows, fields), size=len(rows), metadata_fields=names, **fields):
        Case.objects.bulk_create(
            Case(version=suite.current, position=n, digest=digest(r["input"], r["expected"]), **r)
            for n, r in enumerate(rows)
        )
    return suite.current


def outcome_of(verdict):
    """An `Outcome` as it is, or one from "p", "f" or "i", or from a judged score."""
    if isinstance(verdict, Outcome):
        return verdict
    if isinstance(verdict, float):
        return decide(verdict >= 0.5, Basis.JUDGED, "Graded.", score=verdict, step="grader")
    if verdict[0] == "i":
        return abstain("Nothing could decide.", step="check")
    return decide(verdict[0] == "p", Basis.OBSERVED, "Checked.", step="check")


def make_run(verdicts, *, name="run", suite=None, outputs=None, advisory=(), trials=1, **fields):
    """A finished run.

    `verdicts` is a sequence such as "ppfi" with one entry a result (case by case, then trial by
    trial), or a dict of those by judge: a name or a `JudgeVersion`. Outputs differ between run
    names unless they are given, each as its text or as a dict of its fields.
    """
    by_judge = verdicts if isinstance(verdicts, dict) else {"answer": verdicts}
    size = len(next(iter(by_judge.values())))
    suite = suite or make_suite(size // trials)
    cases = [case for case in suite.cases.order_by("position") for _ in range(trials)][:size]
    outputs = outputs or [f"Output {n} of {name}" for n in range(1, size + 1)]
    outputs = [Output(**each) if isinstance(each, dict) else Output(each) for each in outputs]
    uses = [
        JudgeUse(judge, {"kind": "exact"}, required=judge not in advisory)
        if isinstance(judge, str)
        else JudgeUse(judge.head.name, judge.spec, judge, judge.head.name not in advisory)
        for judge in by_judge
    ]
    run = create_run(name, suite, uses, trials=trials, **fields)
    results = add_results(
        run,
        [NewResult(case.pk, NewAnswer(outputs[n]), n % trials + 1) for n, case in enumerate(cases)],
    )
    record(
        [
            NewJudgement(
                result,
                judge,
                subject_of(case.digest, "", judge.name, output),
                outcome_of(said),
            )
            for judge, column in zip(run.judges.all(), by_judge.values(), strict=True)
            for result, case, output, said in zip(results, cases, outputs, column, strict=True)
        ]
    )
    run.refresh_from_db()
    return run
