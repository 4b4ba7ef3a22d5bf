"""The job that has a grader draft or improve a criteria judge, and tries it on labelled cases."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from judges.core.errors import BadInput, Halt
from judges.core.llm import drafting as prompt
from judges.core.llm.client import ModelClient
from judges.core.llm.reading import Unreadable
from judges.core.outcome import Verdict
from judges.core.stored import load_outcome
from judges.core.text import storable
from runs.execution.worker.calls import WorkerHost
from runs.execution.worker.resources import Resources
from runs.execution.worker.trials import stored_attempts, try_judge
from runs.review import drafting
from runs.review.drafting import MOST_TRIED, LabelledCase, Tried
from runs.review.models import Drafting

MOST_SHOWN, AGREED_SHOWN = 40, 10
LONGEST_REASON = 600


async def draft_judge(resources: Resources, host: WorkerHost, pk: int) -> dict[str, Any]:
    """Only the cases that are not held out reach the prompt. The draft is then tried on both."""
    round_, cases, messages = await resources.database(_prepared, pk)
    call = await ModelClient(host).complete(
        round_.grader, messages, schema=prompt.REPLY_SCHEMA, usable=prompt.is_readable
    )
    try:
        round_.criteria, round_.steps = prompt.read_standard(call)
    except Unreadable as why:
        raise Halt(f"The grader's draft could not be read, as {why}.") from None
    items = [{"result": case.result} for case in cases]
    request = {"spec": round_.definition, "grader": round_.grader, "items": items}
    outcomes = list(map(load_outcome, (await try_judge(resources, host, request))["outcomes"]))
    if all(outcome.fault for outcome in outcomes):
        raise Halt(f"The draft could not be tried on any case. {outcomes[0].explanation}")
    round_.tried = [
        list(Tried(*case, outcome.verdict, "" if case.held_out else reason[:LONGEST_REASON]))
        for case, outcome in zip(cases, outcomes, strict=True)
        for reason in [storable(outcome.explanation)]
    ]
    calls = [call, *(step.call for outcome in outcomes for step in outcome.trail if step.call)]
    costs = [each.cost for each in calls if not each.cached]
    round_.cost = None if None in costs else sum(filter(None, costs))
    written = ["questions", "criteria", "steps", "show", "tried", "cost"]
    await resources.database(lambda: round_.save(update_fields=written))
    return {}


def _prepared(pk: int) -> tuple[Drafting, list[LabelledCase], list[dict[str, str]]]:
    """The round with what it shows and is drafted from, the cases to try it on, and its prompt."""
    round_ = Drafting.objects.select_related("suite", "previous").get(pk=pk)
    split, previous = drafting.split_of(round_.suite), round_.previous
    if split.shortfall:
        raise BadInput(split.shortfall)
    cases = split.drafting[:MOST_TRIED]
    said = {each.entry: each for each in drafting.tried_in(previous)} if previous else {}
    if previous:
        # A case that was tried in an earlier round may since have fallen past `MOST_TRIED`.
        cases += [case for case in split.drafting[MOST_TRIED:] if case.entry in said]
    attempts = dict(stored_attempts([case.result for case in cases]))
    reasons = drafting.reasons_for(cases)
    chosen = _to_improve_on(cases, said) if previous else _balanced(cases, reasons)[:MOST_SHOWN]
    examples = [
        prompt.Example(
            attempts[case.result], case.human, reasons[case.entry], _in_words(said, case)
        )
        for case in chosen
        if case.result in attempts
    ]
    asked = [attempt.input for attempt in attempts.values()]
    round_.questions = sorted({*asked, *(previous.questions if previous else ())})
    round_.show = prompt.shown_parts(list(attempts.values()))
    current = prompt.Standard(previous.criteria, previous.steps) if previous else None
    return round_, split.to_try, prompt.messages(examples, round_.show, current)


def _balanced(cases: Sequence[LabelledCase], reasons: dict[int, str]) -> list[LabelledCase]:
    """Fails and passes in turn, and of each, those with a reason of several words first."""
    ordered = sorted(cases, key=lambda case: " " not in reasons[case.entry])
    sides = ([c for c in ordered if c.human == side] for side in (Verdict.FAIL, Verdict.PASS))
    return list(filter(None, chain(*zip_longest(*sides))))


def _to_improve_on(cases: Sequence[LabelledCase], said: dict[int, Tried]) -> list[LabelledCase]:
    """The disagreements whose labels still stand, and then a few agreements."""
    tried = [case for case in cases if case.entry in said]
    if not (wrong := [case for case in tried if said[case.entry].is_wrong]):
        raise BadInput("The labels that the draft disagreed with have changed. Draft it afresh.")
    agreed = [case for case in tried if said[case.entry].machine == case.human]
    return wrong[: MOST_SHOWN - AGREED_SHOWN] + agreed[:AGREED_SHOWN]


def _in_words(said: dict[int, Tried], case: LabelledCase) -> str:
    return f"{tried.machine}. {tried.reason}" if (tried := said.get(case.entry)) else ""
