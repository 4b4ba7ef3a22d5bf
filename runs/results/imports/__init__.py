"""Other tools' results as runs, ready to review, compare and re-score."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from judges.core.errors import BadInput
from judges.core.outcome import Fault, Outcome, abstain
from judges.core.output import Output
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.imports import inspect_ai, promptfoo
from runs.results.imports.log import Log, LoggedAnswer, LoggedRun
from runs.results.models import Run
from runs.results.record import NewJudgement, record
from runs.results.subjects import subject_of
from runs.results.writing import writing
from runs.solvers.answer import NewAnswer
from runs.suites import bulk
from runs.suites.databases.files import file_hash
from runs.suites.databases.opening import atomic_after_opening, check_databases
from runs.suites.models import SuiteVersion
from runs.suites.readers import JSON_SUFFIXES, InputFile, documents, file_stem
from runs.suites.readers.input_file import collected_notes
from runs.suites.store import store_cases
from runs.suites.targets import SqlTargets

ARCHIVE_SUFFIX = ".eval"


def read_log(path: str | Path) -> Log | None:
    """The results in an Inspect log or promptfoo's output; None if the file is neither."""
    source = InputFile.at(path, streamed=True)
    try:
        # If the file is not a log, its own reader says how it was read.
        with collected_notes():
            log = _read(source)
    except BadInput:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"a record lacks {error}" if isinstance(error, KeyError) else error
        raise source.refusal(f"the log is not in the form that its tool writes: {cause}.") from None
    if log and not log.cases:
        raise source.refusal("the log holds no samples.")
    return log


@atomic_after_opening
def import_log(
    log: Log, path: str | Path, *, name: str = "", author: Any = None, **binding: Any
) -> list[Run]:
    """Store the log's runs; `name` is their suite's.

    The same file again gives the same runs, and stores only those that have been deleted.
    """
    source = InputFile.at(path)
    tags = {"imported": log.tool, "log": file_hash(source.path)[:16]}
    with writing():
        version = store_cases(name, log.cases, fallback_name=log.suite, author=author, **binding)
        if any(binding.get(place) for place in ("database", "schema")):
            check_databases(version)
        # The other tool scored the log's own cases, not the dashboard's corrections to them.
        version = version.head.original or version
        known = list(version.runs.filter(tags__log=tags["log"], rescored_from=None).order_by("pk"))
        if len(known) >= len(log.runs):
            return known
        runs = []
        for number, logged in enumerate(log.runs, 1):
            own = {"log_run": str(number)} if len(log.runs) > 1 else {}
            if run := next((run for run in known if _is_from(run, logged, number)), None):
                known.remove(run)
            details = {"source": source.name[:200], "tags": tags | own, "author": author}
            runs.append(run or _store(logged, log.tool, version, details))
        return runs


def _is_from(run: Run, logged: LoggedRun, number: int) -> bool:
    """Whether a stored run is this one of its log's. Not every stored run has the tag."""
    tag = run.tags.get("log_run")
    return tag == str(number) if tag else run.name == logged.name[:200]


def _read(source: InputFile) -> Log | None:
    if source.suffix == ARCHIVE_SUFFIX:
        return inspect_ai.read_archive(source)
    if source.suffix not in JSON_SUFFIXES:
        return None
    values = (value for _, value in documents(source))
    if not isinstance(first := next(values, None), dict):
        return None
    if inspect_ai.is_log(first):
        return inspect_ai.read_document(first)
    if promptfoo.is_log(first):
        return promptfoo.read_document(first, file_stem(source.path))
    if promptfoo.is_result(first):
        replace(source, streamed=False).check_size()
        return promptfoo.read_results(chain([first], values), file_stem(source.path))
    return None


def _store(logged: LoggedRun, tool: str, version: SuiteVersion, details: dict[str, Any]) -> Run:
    uses = [
        JudgeUse(judge[:200], {"kind": "imported", "name": judge, "tool": tool}, required=not place)
        for place, judge in enumerate(logged.judges)
    ]
    trials = max(answer.trial for answer in logged.answers)
    run = create_run(logged.name, version, uses, trials=trials, **details)
    judges = list(zip(logged.judges, run.judges.all(), strict=True))
    rows = version.cases.values_list("key", "pk", "position", "digest", "database", named=True)
    cases = {case.key: case for case in rows}
    answers = sorted(logged.answers, key=lambda answer: (cases[answer.case].position, answer.trial))
    entries = (NewResult(cases[a.case].pk, _output(a), a.trial) for a in answers)
    targets = SqlTargets(version)
    for batch in bulk.batches(zip(add_results(run, entries), answers, strict=True), 5_000):
        scored = []
        for result, answer in batch:
            case = cases[answer.case]
            database = target.fingerprint if (target := targets.of(case.database)) else ""
            for name, judge in judges:
                subject = subject_of(case.digest, database, judge.name, _output(answer).output)
                scored.append(NewJudgement(result, judge, subject, _outcome(answer, name, tool)))
        record(scored)
    run.refresh_from_db()
    return run


def _output(answer: LoggedAnswer) -> NewAnswer:
    if answer.output is None:
        return NewAnswer.failed(
            Fault.NO_OUTPUT, answer.error or "The log holds no output for this case."
        )
    return NewAnswer(
        Output.stored(answer.output, answer.details), cost=answer.cost, seconds=answer.seconds
    )


def _outcome(answer: LoggedAnswer, judge: str, tool: str) -> Outcome:
    outcome = answer.outcomes.get(judge) or abstain(
        f"{tool} reported an error: {answer.error}" if answer.error else f"{tool} gave no score."
    )
    outcome = replace(outcome, step=(outcome.step or judge)[:200])
    return outcome if outcome.trail else replace(outcome, trail=(outcome,))
