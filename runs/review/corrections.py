"""Correcting what made a verdict wrong: the case's gold, or the judge's examples."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from django.db import transaction

from judges.core import expected
from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from judges.core.output import Output
from judges.core.recorded import Recorded
from judges.core.sql.answer import extract_sql
from judges.library import catalog, definitions
from judges.library.models import Judge, JudgeVersion
from runs.accounts.models import User
from runs.results.models import Judgement, Result
from runs.review import overrides
from runs.review.models import Origin
from runs.review.submission import FormState, clean_reason
from runs.suites import editing
from runs.suites.identity import same_case
from runs.suites.models import Case, Suite, SuiteVersion


class Learner(NamedTuple):
    """A judge that takes examples: the part at this place in a library judge's definition."""

    owner: str
    place: int
    name: str


def as_answer(result: Result) -> str:
    """The result's output in the form that an accepted answer has."""
    output = result.answer.output if result.answer else Output()
    return answer_in(output, is_sql=result.run.suite_version.is_sql)


def answer_in(output: Output, *, is_sql: bool) -> str:
    return extract_sql(output.query_text) if is_sql else output.text.strip()


def current_case(result: Result) -> Case:
    """The result's case in its suite's current version, whatever its id has become."""
    suite = Suite.objects.get(pk=result.run.suite_version.head_id)
    suite.refuse_if_archived()
    if case := same_case(result.case, suite.current or result.case.version):
        return case
    raise BadInput(
        f"This question has been edited or removed since the run, so the current version of "
        f"{suite.name} has no gold for this output."
    )


def set_gold(
    result: Result,
    answers: Sequence[str],
    author: User,
    *,
    reason: str = "",
    seen: str | None = None,
) -> SuiteVersion:
    """Give the case these accepted answers, in a new version of its suite, and record that here.

    If the output is now one of them, the result passes. `seen` is the case's stamp.
    """
    case = current_case(result)
    draft = editing.draft_of(case)
    if seen not in (None, draft.stamp):
        raise editing.CaseChanged(case.key)
    before = expected.accepted(case.expected)
    answers = list(dict.fromkeys(answer.strip() for answer in answers if answer.strip()))
    if not answers:
        raise BadInput("Give at least one right answer.")
    if answers == [answer.strip() for answer in before]:
        raise BadInput("The case already has these answers.")
    outputs = [result.answer.output] if result.answer else []
    changes = {"expected": gold_with(case, answers, outputs, is_sql=case.version.is_sql)}
    editing.check_queries(case.version, draft, changes)
    with transaction.atomic():
        suite = case.version.head
        version = editing.edit_case(suite, case.key, changes, author=author, seen=draft.stamp)
        if result.verdict:
            _record_gold(result, before, answers, version, author, reason)
    return version


def gold_with(case: Case, answers: list[str], outputs: Sequence[Output], *, is_sql: bool) -> Any:
    """The case's `expected` with these accepted answers, of which the outputs may be some."""
    # Alone, an answer that is itself written as a list or a mapping would be read as one.
    gold = answers if len(answers) > 1 or answers[0][0] in "[{" else answers[0]
    accepted = [each for each in outputs if answer_in(each, is_sql=is_sql) in answers]
    rows = _recorded_rows(case, accepted, answers)
    return case.expected | {"sql": gold, "results": rows} if rows else gold


def _recorded_rows(
    case: Case, accepted: Sequence[Output], answers: Sequence[str]
) -> list[Recorded]:
    """The case's own, unless the gold that gave them is gone, and the accepted outputs'."""
    if not (rows := expected.results(case.expected)):
        return []
    kept = all(gold.strip() in answers for gold in expected.accepted(case.expected)[:1])
    rows = list(rows) if kept else []
    for output in accepted:
        if output.output_rows and output.output_rows not in rows:
            rows.append(output.output_rows)
    return rows


def _record_gold(
    result: Result,
    before: Sequence[str],
    answers: Sequence[str],
    version: SuiteVersion,
    author: User,
    reason: str,
) -> None:
    kept = all(answer.strip() in answers for answer in before)
    what = "Another right answer was added" if kept else "The gold was wrong, and is corrected"
    text = f"{what} in version {version.number} of {version.head.name}. {reason}"
    form = FormState(Origin.PAGE)
    only_judge = result.run.judges.filter(required=True).count() == 1
    if only_judge and as_answer(result) in answers and result.verdict != Verdict.PASS:
        with suppress(overrides.Settled):
            overrides.override(result, Verdict.PASS, author, reason=text, form=form)
            return
    overrides.note(result, text, author, form=form)


def learners(name: str) -> list[Learner]:
    """The criteria judges that the library's judge of this name is, or is made of."""
    return list(dict.fromkeys(_learners(name))) if Judge.objects.filter(name=name).exists() else []


def _learners(name: str) -> Iterator[Learner]:
    parts = list(definitions.parts(catalog.find(name).latest.definition))
    # Under a negation, a person's verdict is not the grade that the model should have given.
    if any(part.get("negate") for part in parts):
        return
    for place, part in enumerate(parts):
        if part["kind"] == "criteria":
            yield Learner(name, place, part.get("name") or f"{name}, step {place}")
        for member in definitions.members(part):
            if isinstance(member, str):
                yield from _learners(member)


@transaction.atomic
def add_example(
    judgement: Judgement, learner: Learner, score: float, reason: str, author: User
) -> JudgeVersion:
    """Publish the learner with this case as a graded example, in place of any earlier one of it."""
    if not (reason := clean_reason(reason)):
        raise BadInput("An example needs a reason: that is what the grader learns from.")
    head = Judge.objects.select_for_update().get(name=learner.owner)
    definition = deepcopy(head.latest.definition)
    part = list(definitions.parts(definition))[learner.place]
    if (score >= part.get("threshold", 0.5)) != (judgement.verdict == Verdict.PASS):
        raise BadInput(
            f"{learner.name} would not read a score of {score:g} as a {judgement.verdict}."
        )
    example = _example(judgement.result) | {"reason": reason, "score": score}
    others = [each for each in part.get("examples", []) if not _same_example(each, example)]
    part["examples"] = [*others, example]
    return catalog.save(definition, author)


def _example(result: Result) -> dict[str, Any]:
    return {
        "input": result.case.input,
        "expected_output": expected.display(result.case.expected) or None,
        "actual_output": result.answer.text if result.answer else "",
    }


def _same_example(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(one.get(field) == other.get(field) for field in ("input", "actual_output"))
