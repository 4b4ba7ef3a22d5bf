"""Each prompt on a few cases, against a real model: python -m benchmarks.local_model URL

It counts the replies that could be read, and those that gave the verdict a case was written for.
"""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.expected import REFUSAL
from judges.core.judge import Services
from judges.core.llm import drafting
from judges.core.llm.client import ModelClient
from judges.core.llm.host import Route
from judges.core.outcome import Call, Verdict
from judges.core.output import Output
from judges.core.sql.sandbox.pool import Sandbox
from judges.core.yaml_text import load_yaml

TIMEOUT = 600
BETTER = Path(__file__).parents[1] / "judges/library/builtin/preference.yaml"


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


async def judged(
    spec: dict[str, Any], good: list[Attempt], bad: list[Attempt], services: Services
) -> list[Tried]:
    """A judge's replies on cases that should pass, and on cases that should fail."""
    judge = registry.build(spec | {"timeout": TIMEOUT})
    tried = []
    for attempts, wanted in ((good, Verdict.PASS), (bad, Verdict.FAIL)):
        for attempt in attempts:
            outcome = await judge.judge(attempt, services)
            note = f"{outcome.verdict}: {outcome.explanation} {outcome.call and outcome.call.reply}"
            tried.append(Tried(not outcome.fault, outcome.verdict is wanted, note))
    return tried


async def preferred(services: Services) -> list[Tried]:
    """The built-in preference judge's replies, in both orders, on a right and a wrong answer."""
    [spec] = load_yaml(BETTER.read_text(), BETTER.name)[0]
    judge = registry.build(spec | {"timeout": TIMEOUT})
    tried = []
    for right, wrong in zip(RIGHT, INVENTED, strict=True):
        outcome = await judge.judge(replace(right, rival=wrong.answer), services)
        for step in outcome.trail:
            note = f"{step.category}: {step.call and step.call.reply}"
            tried.append(Tried(not step.fault, step.verdict is Verdict.PASS, note))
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
}


async def measure(url: str, model: str, names: list[str], verbose: bool) -> None:
    services = Services(Sandbox(), ModelClient(OneEndpoint(url), retries=0), model)
    for name in names:
        tried = await PROMPTS[name](services)
        line = f"{name}: {sum(each.readable for each in tried)} of {len(tried)} readable"
        if marked := [each.right for each in tried if each.right is not None]:
            line += f", {sum(marked)} of {len(marked)} right"
        print(line, *(each.note for each in tried if verbose), sep="\n  ", flush=True)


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
