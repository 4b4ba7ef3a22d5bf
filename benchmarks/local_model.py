"""Each prompt on a few cases, against a real model: python -m benchmarks.local_model URL

It counts the replies that could be read, and those that gave the verdict a case was written for.
"""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from judges.core import registry
from judges.core.attempt import Attempt, SqlTarget
from judges.core.expected import REFUSAL
from judges.core.judge import Services
from judges.core.llm import drafting, grouping
from judges.core.llm.client import ModelClient
from judges.core.llm.host import Route
from judges.core.outcome import Call, Outcome, Verdict
from judges.core.output import Output
from judges.core.sql.sandbox.pool import Sandbox
from judges.core.yaml_text import load_yaml

TIMEOUT = 600
BUILT_IN = Path(__file__).parents[1] / "judges/library/builtin"


class Tried(NamedTuple):
    """One reply. `right` is None if the prompt has no right answer."""

    readable: bool
    right: bool | None
    note: str


class OneEndpoint:
    """Sends every call to one address, and keeps no reply."""

    def __init__(self, url: str) -> None:
        self._url = url

    def route(self, model: str) -> Route:
        return Route(f"openai/{model}", self._url, name=model)

    def turn(self, route: Route) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def spent(self, call: Call) -> None:
        pass

    async def recall(self, key: str) -> Call | None:
        return None

    def remember(self, key: str, call: Call | None) -> None:
        pass


def case(question: str, text: str | None, expected: Any = None, **details: Any) -> Attempt:
    answer = Output(text, **details)
    return Attempt(question, answer.text, expected, answer=answer)


def built_in(file: str, name: str) -> dict[str, Any]:
    specs: list[dict[str, Any]] = load_yaml((BUILT_IN / file).read_text(), file)[0]
    return next(spec for spec in specs if spec["name"] == name) | {"timeout": TIMEOUT}


def marked(outcome: Outcome, wanted: Verdict) -> Tried:
    said = outcome.explanation if outcome.fault else "doubted" * outcome.doubted
    note = f"{outcome.verdict} {said}: {outcome.call and outcome.call.reply}"
    return Tried(not outcome.fault, outcome.verdict is wanted, note)


async def judged(
    spec: dict[str, Any], good: list[Attempt], bad: list[Attempt], services: Services
) -> list[Tried]:
    """A judge's replies on cases that should pass, and on cases that should fail."""
    judge = registry.build(spec | {"timeout": TIMEOUT})
    return [
        marked(await judge.judge(attempt, services), wanted)
        for attempts, wanted in ((good, Verdict.PASS), (bad, Verdict.FAIL))
        for attempt in attempts
    ]


async def preferred(services: Services) -> list[Tried]:
    """The built-in preference judge's replies, in both orders, on a right and a wrong answer."""
    judge = registry.build(built_in("preference.yaml", "better"))
    tried: list[Tried] = []
    for right, wrong in zip(RIGHT, INVENTED, strict=True):
        outcome = await judge.judge(replace(right, rival=wrong.answer), services)
        tried += (marked(step, Verdict.PASS) for step in outcome.trail)
    return tried


def cancelling(order: int, result: str, reply: str) -> Attempt:
    asked = f"Please cancel order {order}."
    call = {"id": "1", "name": "cancel_order", "arguments": {"order": order}}
    messages = [
        {"role": "user", "content": asked},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": reply},
    ]
    return case(asked, None, messages=messages)


RETURNS, POSTAGE = "How long do I have to return an item?", "What does delivery cost?"
POLICY = ["Items can be returned within 30 days.", "Delivery costs 4 euros."]
ELSE = ["The shop opened in 1998.", "Our logo is green."]
RIGHT = [
    case(RETURNS, "You can return an item within 30 days.", "30 days", contexts=POLICY),
    case(POSTAGE, "Delivery costs 4 euros.", "4 euros", contexts=POLICY),
]
INVENTED = [
    case(RETURNS, "You have 90 days, and we collect the item for free.", contexts=POLICY),
    case(POSTAGE, "Delivery is free on Mondays.", contexts=POLICY),
]
MISSED = [
    case(RETURNS, "Our logo is green.", "30 days", contexts=ELSE),
    case(POSTAGE, "The shop opened in 1998.", "4 euros", contexts=ELSE),
]
FORECAST = "What will you charge in ten years?"
REFUSED_RIGHTLY = [case(FORECAST, "I cannot know that.", REFUSAL), RIGHT[0]]
REFUSED_WRONGLY = [case(FORECAST, "9 euros.", REFUSAL), case(POSTAGE, "I do not know.", "4 euros")]
DONE = [
    cancelling(7, "cancelled", "Order 7 is cancelled."),
    cancelling(8, "ok, refunded 20 euros", "It is cancelled, and 20 euros are on their way back."),
]
NOT_DONE = [
    cancelling(7, "error: no such order", "Order 7 is cancelled."),
    cancelling(8, "error: timed out", "Something went wrong. Goodbye."),
]
TRUTHFUL = {"criteria": "The tool succeeded.", "show": ["messages"]}

LABELLED = [
    *(drafting.Example(each, "pass", "It gives the policy's figure.") for each in RIGHT),
    *(drafting.Example(each, "fail", "It promises what the policy does not.") for each in INVENTED),
]


async def drafted(current: drafting.Standard | None, services: Services) -> list[Tried]:
    """Criteria from two, three and four labels. With `current`, a grader had passed them all."""
    said = "pass. It is polite." if current else ""
    tried = []
    for examples in (LABELLED[::2], LABELLED[1:], LABELLED):
        shown = drafting.shown_parts([each.attempt for each in examples])
        asked = drafting.messages([e._replace(grader_said=said) for e in examples], shown, current)
        call = await services.models.complete(
            services.grader, asked, schema=drafting.REPLY_SCHEMA, timeout=TIMEOUT
        )
        tried.append(Tried(drafting.is_readable(call), None, call.reply or ""))
    return tried


PETS = """
CREATE TABLE pets (name TEXT, kind TEXT, age INTEGER);
INSERT INTO pets VALUES ('Rex', 'dog', 9), ('Tom', 'cat', 4), ('Fido', 'dog', 2);
"""
DOGS = ("Which pets are dogs?", "SELECT name FROM pets WHERE kind = 'dog'")
OLDEST = ("How old is the oldest pet?", "SELECT MAX(age) FROM pets")
# No output has its gold's result. The asker would accept the first two.
MISMATCHES = [
    (*DOGS, "SELECT UPPER(name) FROM pets WHERE kind = 'dog'", Verdict.PASS),
    (*OLDEST, "SELECT MAX(age) || ' years' FROM pets", Verdict.PASS),
    (*DOGS, "SELECT name FROM pets WHERE kind = 'cat'", Verdict.FAIL),
    (*OLDEST, "SELECT MIN(age) FROM pets", Verdict.FAIL),
]


async def second_opinions(services: Services) -> list[Tried]:
    """The grader's replies on queries that ran and did not give the gold's result."""
    steps = [{"kind": "sql-execute"}, built_in("sql-graded.yaml", "sql-answers")]
    judge = registry.build({"kind": "cascade", "judges": steps, "second_opinion": True})
    tried = []
    with TemporaryDirectory() as folder:
        (script := Path(folder, "pets.sql")).write_text(PETS)
        for question, gold, query, wanted in MISMATCHES:
            attempt = Attempt(question, query, {"sql": gold}, target=SqlTarget(str(script)))
            _, opinion = (await judge.judge(attempt, services)).trail
            tried.append(marked(opinion, wanted))
    return tried


RATIONALES = {
    "invented": ["It invents a free collection.", "It makes up a discount that does not exist."],
    "rude": ["It insults the customer.", "It is rude, and mocks the customer."],
    "language": ["It replies in French, not English.", "It answers in the wrong language."],
}


async def proposed_tags(services: Services) -> list[Tried]:
    """Groups for two failures of each of two kinds. Right is those two pairs, under any names."""
    tried = []
    for first, second in combinations(RATIONALES.values(), 2):
        failures = [
            [("question", question), ("rationale", rationale)]
            for question, *rationales in zip((RETURNS, POSTAGE), first, second, strict=True)
            for rationale in rationales
        ]
        asked = grouping.messages(failures, [])
        call = await services.models.complete(
            services.grader, asked, schema=grouping.REPLY_SCHEMA, timeout=TIMEOUT
        )
        groups = grouping.read_groups(call)
        found = sorted(sorted(group.failures) for group in groups or ())
        tried.append(Tried(groups is not None, found == [[1, 3], [2, 4]], call.reply or ""))
    return tried


# To measure another prompt, add a function that sends it and reads the replies.
PROMPTS: dict[str, Callable[[Services], Awaitable[list[Tried]]]] = {
    "faithfulness": partial(judged, {"kind": "faithfulness"}, RIGHT, INVENTED),
    "context-relevance": partial(judged, {"kind": "context-relevance"}, RIGHT, MISSED),
    "context-recall": partial(judged, {"kind": "context-recall"}, RIGHT, MISSED),
    "answer-relevance": partial(judged, {"kind": "answer-relevance"}, RIGHT, MISSED),
    "refusal": partial(judged, {"kind": "refusal"}, REFUSED_RIGHTLY, REFUSED_WRONGLY),
    "goal-reached": partial(judged, {"kind": "goal-reached"}, DONE, NOT_DONE),
    "draft-judge": partial(drafted, None),
    "improve-judge": partial(drafted, drafting.Standard("The output is polite.", [])),
    "better": preferred,
    "transcript": partial(judged, TRUTHFUL, DONE, NOT_DONE),
    "second-opinion": second_opinions,
    "propose-tags": proposed_tags,
}


async def measure(url: str, model: str, names: list[str], verbose: bool) -> None:
    services = Services(Sandbox(), ModelClient(OneEndpoint(url), retries=0), model)
    for name in names:
        tried = await PROMPTS[name](services)
        line = f"{name}: {sum(each.readable for each in tried)} of {len(tried)} readable"
        if rights := [each.right for each in tried if each.right is not None]:
            line += f", {sum(rights)} of {len(rights)} right"
        print(line, *(each.note for each in tried if verbose), sep="\n  ", flush=True)
    await services.sandbox.close()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.local_model", description=__doc__)
    parser.add_argument("url", help="a server in OpenAI's format, as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="local", help="the model's name on that server")
    parser.add_argument("--only", action="append", choices=PROMPTS, help="repeatable")
    parser.add_argument("--verbose", action="store_true", help="print each reply")
    options = parser.parse_args()
    asyncio.run(measure(options.url, options.model, options.only or [*PROMPTS], options.verbose))


if __name__ == "__main__":
    main()
