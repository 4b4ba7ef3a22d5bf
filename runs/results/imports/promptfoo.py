"""The JSON or JSON Lines that `promptfoo eval --output` writes: a run for each provider and
prompt, in which a test's repeats are trials."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from judges.core.digest import digest
from judges.core.outcome import Basis, Outcome, Verdict, abstain, decide
from runs.results.imports.log import Log, LoggedAnswer, LoggedRun, grader_error
from runs.suites.columns import ALIASES
from runs.suites.readers.values import as_plain, as_text, column_key, is_blank

JUDGE = "assertions"

# The place, provider and prompt of one column of promptfoo's table.
_Column = tuple[int, str, str]

_ERROR = 2
_MODEL_GRADED = re.compile(
    "llm-rubric|model-graded|factuality|g-eval|relevance|context-|select-best|moderation|redteam"
)
_WITH_REFERENCE = ("equals", "contains", "icontains", "factuality", "similar")
# Releases that do not mark a grader's error fail the assertion with one of these reasons.
_GRADER_ERROR = re.compile(
    r"Could not extract JSON from|[\w-]+ produced malformed response|No output$"
    r"|API (call |response )?error|Could not perform remote grading|Error parsing output"
    r"|Webhook error|Moderation API error|Unknown error fetching"
)
_CALLS_A_SERVICE = re.compile("similar|classifier|webhook")
# A similarity that could be measured is in its reason. Any other reason is the provider's error.
_MEASURED = re.compile(r"(Similarity|Distance|Dot product) -?\d", re.IGNORECASE)


def is_log(document: dict[str, Any]) -> bool:
    rows = _rows(document)
    return bool(rows) and isinstance(rows[0], dict) and "success" in rows[0]


def is_result(record: dict[str, Any]) -> bool:
    """Whether this is a line of promptfoo's JSON Lines."""
    return record.keys() >= {"success", "testCase"}


def read_document(document: dict[str, Any], name: str) -> Log:
    title = as_text((document.get("config") or {}).get("description"))
    return read_results(_rows(document), title or name)


def read_results(rows: Iterable[dict[str, Any]], title: str) -> Log:
    runs: dict[_Column, LoggedRun] = {}
    cases: dict[int, dict[str, Any]] = {}
    tests: dict[int, str] = {}
    for row in rows:
        provider, prompt = row.get("provider") or {}, row.get("prompt") or {}
        model = as_text(provider.get("label") or provider.get("id")) or "promptfoo"
        label = as_text(prompt.get("label") or prompt.get("display"))
        run = runs.setdefault((row.get("promptIdx", 0), model, label), LoggedRun(model, [JUDGE]))
        place = int(row.get("testIdx", len(run.answers)))
        if place not in cases:
            cases[place], tests[place] = _case(row, place), _test_of(row)
        run.answers.append(_answer(row, place))
    _merge_repeats(runs.values(), cases, tests)
    prompts = list(dict.fromkeys(prompt for _, _, prompt in sorted(runs)))
    for (_, _, prompt), run in runs.items():
        if len(prompts) > 1:
            short = len(prompt) <= 40 and prompt.isprintable()
            run.name += f" · {prompt if short else f'prompt {prompts.index(prompt) + 1}'}"
    ordered = [runs[column] for column in sorted(runs)]
    return Log("promptfoo", title, [cases[place] for place in sorted(cases)], ordered)


def _test_of(row: dict[str, Any]) -> str:
    """What a test's repeats share. Releases that do not name their group repeat it unchanged."""
    test = {"vars": row.get("vars"), **(row.get("testCase") or {})}
    return as_text(row.get("repeatGroupId")) or digest(as_plain(test))


def _merge_repeats(
    runs: Iterable[LoggedRun], cases: dict[int, dict[str, Any]], tests: dict[int, str]
) -> None:
    """promptfoo gives each repeat a place of its own. Keep one case, and number its trials."""
    keys: dict[str, int] = {}
    has_repeats = len(set(tests.values())) < len(tests)
    for place in sorted(cases):
        if tests[place] in keys:
            del cases[place]
        else:
            cases[place]["id"] = keys[tests[place]] = (len(keys) if has_repeats else place) + 1
    for run in runs:
        trials: Counter[int] = Counter()
        answers, run.answers = sorted(run.answers, key=lambda answer: int(answer.case)), []
        for answer in answers:
            key = keys[tests[int(answer.case)]]
            trials[key] += 1
            run.answers.append(replace(answer, case=str(key), trial=trials[key]))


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


def _answer(row: dict[str, Any], place: int) -> LoggedAnswer:
    """The row's answer, with the test's place for its case until repeats are merged."""
    response = row.get("response") or {}
    output = response.get("output")
    broke = row.get("failureReason") == _ERROR or (
        row.get("error") and not row.get("gradingResult")
    )
    error = as_text(row.get("error") or response.get("error") or "An error.") if broke else ""
    return LoggedAnswer(
        case=str(place),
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
    components = grading.get("componentResults") or []
    parts = [part for part in components if "componentResults" not in part] or [grading]
    trail = tuple(map(_step, parts))
    excused = [member for part in components for member in _excused_members(part)]
    counted = [step for part, step in zip(parts, trail, strict=True) if part not in excused]
    faults = [step for step in counted if not step.decided]
    failures = [step for step in counted if step.verdict is Verdict.FAIL]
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


def _excused_members(part: dict[str, Any]) -> list[dict[str, Any]]:
    """The members of an assert-set that do not count against the test: all if the set passed, and
    those that were graded if a lost grade could have taken it over its threshold."""
    members: list[dict[str, Any]] = part.get("componentResults") or []
    if part.get("pass"):
        return members
    graded = [member for member in members if _step(member).decided]
    threshold = ((part.get("metadata") or {}).get("assertionSet") or {}).get("threshold")
    return graded if threshold is not None and len(graded) < len(members) else []


def _step(part: dict[str, Any]) -> Outcome:
    assertion = part.get("assertion") or {}
    kind = as_text(assertion.get("type"))
    name = as_text(assertion.get("metric")) or kind or JUDGE
    reason = as_text(part.get("reason"))
    judged = bool(_MODEL_GRADED.search(kind))
    passed = bool(part.get("pass"))
    unmarked = (judged or not kind or _CALLS_A_SERVICE.search(kind)) and _GRADER_ERROR.match(reason)
    unmeasured = "similar" in kind and not passed and not _MEASURED.search(reason)
    if (part.get("metadata") or {}).get("graderError") or unmarked or unmeasured:
        return grader_error(reason, step=name)
    basis = Basis.JUDGED if judged else Basis.OBSERVED
    return decide(passed, basis, reason, score=_score(part, passed), step=name)


def _score(graded: dict[str, Any], passed: bool) -> float:
    score = graded.get("score")
    return float(score) if isinstance(score, int | float) and 0 <= score <= 1 else float(passed)
