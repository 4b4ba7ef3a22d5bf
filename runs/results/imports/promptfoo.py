"""The JSON that `promptfoo eval --output` writes: a run for each provider and prompt."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from judges.core.outcome import Basis, Outcome, Verdict, abstain, decide
from runs.results.imports.log import Answer, Log, LoggedRun, grader_error
from runs.suites.columns import ALIASES
from runs.suites.readers.values import as_text, column_key, is_blank

JUDGE = "assertions"

_ERROR = 2
_MODEL_GRADED = re.compile(
    "llm-rubric|model-graded|factuality|g-eval|relevance|context-|select-best|moderation|redteam"
)
_WITH_REFERENCE = ("equals", "contains", "icontains", "factuality", "similar")
# Releases that do not mark a grader's error fail the assertion with one of these reasons.
_GRADER_ERROR = re.compile(
    r"Could not extract JSON from|[\w-]+ produced malformed response|No output$"
    r"|API (call |response )?error|Could not perform remote grading|Error parsing output"
)


def is_log(document: dict[str, Any]) -> bool:
    rows = _rows(document)
    return bool(rows) and isinstance(rows[0], dict) and "success" in rows[0]


def read_document(document: dict[str, Any], name: str) -> Log:
    cases: dict[int, dict[str, Any]] = {}
    runs: dict[tuple[int, str, str], LoggedRun] = {}
    trials: Counter[object] = Counter()
    for row in _rows(document):
        provider, prompt = row.get("provider") or {}, row.get("prompt") or {}
        model = as_text(provider.get("label") or provider.get("id")) or "promptfoo"
        column = (
            row.get("promptIdx", 0),
            model,
            as_text(prompt.get("label") or prompt.get("display")),
        )
        run = runs.setdefault(column, LoggedRun(model, [JUDGE]))
        place = int(row.get("testIdx", len(run.answers)))
        cases.setdefault(place, _case(row, place))
        trials[column, place] += 1
        run.answers.append(_answer(row, place, trials[column, place]))
    prompts = list(dict.fromkeys(prompt for _, _, prompt in sorted(runs)))
    for (_, _, prompt), run in runs.items():
        if len(prompts) > 1:
            short = len(prompt) <= 40 and prompt.isprintable()
            run.name += f" · {prompt if short else f'prompt {prompts.index(prompt) + 1}'}"
    title = as_text((document.get("config") or {}).get("description")) or name
    ordered = [runs[column] for column in sorted(runs)]
    return Log("promptfoo", title, [cases[place] for place in sorted(cases)], ordered)


def _rows(document: dict[str, Any]) -> list[Any]:
    rows = document.get("results")
    rows = rows.get("results") if isinstance(rows, dict) else rows
    return rows if isinstance(rows, list) else []


def _case(row: dict[str, Any], place: int) -> dict[str, Any]:
    test = row.get("testCase") or {}
    variables = dict(test.get("vars") or row.get("vars") or {})
    expected = _take(variables, "expected", "reference", *ALIASES["expected"])
    context = _take(variables, "context", *ALIASES["context"])
    question = _take(variables, "input", *ALIASES["input"], "query")
    if question is None:
        question = "\n".join(f"{name}: {as_text(value)}" for name, value in variables.items())
    references = [
        check["value"]
        for check in test.get("assert") or []
        if check.get("type") in _WITH_REFERENCE and "{{" not in as_text(check.get("value", "{{"))
    ]
    if expected is None and len(references) == 1:
        expected = references[0]
    return {
        "id": place + 1,
        "input": question or (row.get("prompt") or {}).get("raw") or f"Test {place + 1}",
        "expected": expected,
        "context": context,
        "metadata": {**variables, **(test.get("metadata") or {})},
        "description": test.get("description"),
    }


def _take(variables: dict[str, Any], field: str, *aliases: str) -> Any:
    names = {column_key(name): name for name, value in variables.items() if not is_blank(value)}
    # Among a prompt's variables, `query` is what the user asks and never the answer.
    wanted = (key for key in (field, *aliases) if key != "query" or field == "input")
    return next((variables.pop(names[key]) for key in wanted if key in names), None)


def _answer(row: dict[str, Any], place: int, trial: int) -> Answer:
    response = row.get("response") or {}
    output = response.get("output")
    broke = row.get("failureReason") == _ERROR or (
        row.get("error") and not row.get("gradingResult")
    )
    error = as_text(row.get("error") or response.get("error") or "An error.") if broke else ""
    return Answer(
        case=str(place + 1),
        trial=trial,
        output=None if output is None else as_text(output),
        error=error,
        outcomes={} if broke else {JUDGE: _outcome(row)},
        cost=row.get("cost") or None,
        seconds=row["latencyMs"] / 1000 if row.get("latencyMs") else None,
    )


def _outcome(row: dict[str, Any]) -> Outcome:
    grading = row.get("gradingResult") or {}
    if not grading or grading.get("reason") == "No assertions":
        return abstain("promptfoo had no assertion for this test.")
    # An assert-set is listed both as a whole and by its members.
    parts = [
        part for part in grading.get("componentResults") or [] if "componentResults" not in part
    ]
    trail = tuple(map(_step, parts or [grading]))
    faults = [step for step in trail if not step.decided]
    failures = [step for step in trail if step.verdict is Verdict.FAIL]
    passed = bool(row["success"])
    # Under a threshold a lost grade counts as nothing: a pass stands, but a failure may not.
    weighed = (row.get("testCase") or {}).get("threshold") is not None
    if faults and (not passed if weighed else not failures):
        return replace(faults[0], trail=trail)
    deciding = [step for step in trail if step.verdict is Verdict.PASS] if passed else failures
    judged = any(step.basis is Basis.JUDGED for step in deciding)
    reasons = dict.fromkeys(step.explanation for step in deciding if step.explanation)
    explanation = "\n".join(reasons) if reasons and not weighed else as_text(grading.get("reason"))
    basis = Basis.JUDGED if judged else Basis.OBSERVED
    step = deciding[0].step if len(deciding) == 1 else JUDGE
    return decide(passed, basis, explanation, score=_score(row, passed), step=step, trail=trail)


def _step(part: dict[str, Any]) -> Outcome:
    assertion = part.get("assertion") or {}
    kind = as_text(assertion.get("type"))
    name = as_text(assertion.get("metric")) or kind or JUDGE
    reason = as_text(part.get("reason"))
    judged = bool(_MODEL_GRADED.search(kind))
    unmarked = (judged or not kind) and _GRADER_ERROR.match(reason)
    if (part.get("metadata") or {}).get("graderError") or unmarked:
        return grader_error(reason, step=name)
    passed = bool(part.get("pass"))
    basis = Basis.JUDGED if judged else Basis.OBSERVED
    return decide(passed, basis, reason, score=_score(part, passed), step=name)


def _score(graded: dict[str, Any], passed: bool) -> float:
    score = graded.get("score")
    return float(score) if isinstance(score, int | float) and 0 <= score <= 1 else float(passed)
