"""The judge that compares an output's tool calls with the expected ones."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.errors import BadInput
from judges.core.fields import OneLine
from judges.core.judge import Judge, Services
from judges.core.outcome import (
    ArgumentDifference,
    Basis,
    ComparedCall,
    Fault,
    Outcome,
    abstain,
    decide,
    faulted,
)
from judges.core.output import expected_calls_in

# Expected calls times calls made, as any one of them may pair with any other.
MOST_PAIRS = 100_000
SHOWN_DIFFERENCES = 20
MENTIONED = 3

ToolCall = dict[str, Any]
# For each expected call, the places of the calls made that would do for it.
Fits = list[list[int]]
# The place of a call that was made, by the place of the expected one that it stands for.
Pairs = dict[int, int]


class ToolCalls(Judge):
    """The calls that were made are the expected ones. Their results do not count."""

    kind: Literal["tool-calls"] = "tool-calls"
    only: list[OneLine] = Field(
        default=[], description="The tools that count, on both sides. Empty: all of them."
    )
    order: Literal["any", "exact"] = Field(
        default="any", description="exact: the expected calls must come in their order."
    )
    extra: Literal["forbid", "allow"] = Field(
        default="forbid", description="Whether other calls may be made as well."
    )
    arguments: Literal["exact", "subset", "ignore"] = Field(
        default="exact",
        description="subset: a call may have more arguments. ignore: only its name counts.",
    )

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        if (listed := _expected_calls(attempt)) is None:
            return abstain("This judge needs the case's expected tool calls, and it has none.")
        wanted = list(filter(self._counts, listed))
        made = {n: call for n, call in enumerate(attempt.answer.tool_calls) if self._counts(call)}
        if len(wanted) * len(made) > MOST_PAIRS:
            sizes = f"{len(wanted):,} expected calls and {len(made):,} made"
            return faulted(Fault.LIMIT, f"{sizes} are too many to compare.")
        calls = self._compared(wanted, made)
        wrong = [call for call in calls if call["status"] not in ("same", "allowed")]
        explanation = _mistakes(wrong) if wrong else self._agreement(len(wanted), len(made))
        return decide(not wrong, Basis.OBSERVED, explanation, evidence={"tool_calls": calls})

    def _counts(self, call: ToolCall) -> bool:
        return not self.only or call["name"] in self.only

    def _differences(self, wanted: ToolCall, made: ToolCall) -> Iterator[ArgumentDifference]:
        if self.arguments != "ignore" and "arguments" in wanted:
            subset = self.arguments == "subset"
            yield from _differences(wanted["arguments"], made["arguments"], "", subset)

    def _compared(self, wanted: list[ToolCall], made: dict[int, ToolCall]) -> list[ComparedCall]:
        """Each expected call with its partner, in order, and then the calls that have none."""
        namesakes = [[n for n in made if made[n]["name"] == call["name"]] for call in wanted]
        fits = [
            [n for n in places if not any(self._differences(call, made[n]))]
            for call, places in zip(wanted, namesakes, strict=True)
        ]
        same = _longest_in_order(fits) if self.order == "exact" else _largest_matching(fits)
        moved = _largest_matching(_left_over(fits, same))
        pairs = same | moved
        distances = (
            (sum(1 for _ in self._differences(wanted[at], made[n])), at, n)
            for at, places in enumerate(_left_over(namesakes, pairs))
            for n in places
        )
        unpaired = made.keys() - pairs.values()
        for _, at, n in sorted(distances):
            if at not in pairs and n in unpaired:
                pairs[at] = n
                unpaired.remove(n)
        calls = []
        for at, call in enumerate(wanted):
            shown = ComparedCall(status="missing", name=call["name"])
            if "arguments" in call:
                shown["expected"] = call["arguments"]
            if at in pairs:
                shown["actual"], shown["number"] = made[pairs[at]]["arguments"], pairs[at] + 1
                shown["status"] = "same" if at in same else "out-of-order"
                if differences := list(self._differences(call, made[pairs[at]])):
                    shown["status"] = "different"
                    shown["differences"] = differences[:SHOWN_DIFFERENCES]
            calls.append(shown)
        return calls + [
            ComparedCall(
                status="allowed" if self.extra == "allow" else "extra",
                name=made[n]["name"],
                actual=made[n]["arguments"],
                number=n + 1,
            )
            for n in sorted(unpaired)
        ]

    def _agreement(self, wanted: int, made: int) -> str:
        others = f", with {made - wanted:,} more" if made > wanted else ""
        if wanted:
            calls = "call was" if wanted == 1 else f"{wanted:,} calls were"
            return f"The expected {calls} made{others}."
        call = f"call to {' or '.join(self.only)}" if self.only else "call"
        return f"No {call} was expected, and {'any is allowed' if made else 'none was made'}."


def _expected_calls(attempt: Attempt) -> list[ToolCall] | None:
    """A case whose expected answer is text may list its calls in its metadata."""
    if (calls := expected.tool_calls(attempt.expected)) is None:
        with suppress(BadInput):
            return expected_calls_in(attempt.metadata.get("expected_tools"))
    return calls


def _differences(wanted: Any, made: Any, path: str, subset: bool) -> Iterator[ArgumentDifference]:
    """As JSON values: 1 is 1.0 but not true or "1", and only a list's order counts."""
    if isinstance(wanted, list) and isinstance(made, list):
        wanted, made, may_add = dict(enumerate(wanted)), dict(enumerate(made)), False
    elif isinstance(wanted, dict) and isinstance(made, dict):
        may_add = subset
    else:
        if wanted != made or isinstance(wanted, bool) != isinstance(made, bool):
            yield {"path": path, "expected": wanted, "actual": made}
        return
    for key in wanted if may_add else wanted | made:
        inner = f"{path}.{key}" if path else str(key)
        if key not in made:
            yield {"path": inner, "expected": wanted[key]}
        elif key not in wanted:
            yield {"path": inner, "actual": made[key]}
        else:
            yield from _differences(wanted[key], made[key], inner, subset)


def _left_over(fits: Fits, pairs: Pairs) -> Fits:
    taken = set(pairs.values())
    return [[] if at in pairs else [n for n in ns if n not in taken] for at, ns in enumerate(fits)]


def _largest_matching(fits: Fits) -> Pairs:
    """As many pairs as there can be. A call gives up its partner if it can have another."""
    pairs: Pairs = {}
    holders: dict[int, int] = {}
    for start in range(len(fits)):
        wanted_by: dict[int, int] = {}
        waiting, free = deque([start]), None
        while waiting and free is None:
            at = waiting.popleft()
            reached = [n for n in fits[at] if n not in wanted_by]
            wanted_by |= dict.fromkeys(reached, at)
            free = next((n for n in reached if n not in holders), None)
            waiting.extend(holders[n] for n in reached if n in holders)
        while free is not None:
            holders[free] = at = wanted_by[free]
            pairs[at], free = free, pairs.get(at)
    return pairs


def _longest_in_order(fits: Fits) -> Pairs:
    """As many pairs as there can be with both sides in order."""
    # For each length, the run of pairs that ends with the earliest call.
    best: list[list[tuple[int, int]]] = [[]]
    for at, places in enumerate(fits):
        for n in reversed(places):
            length = bisect_left(best, n, lo=1, key=lambda run: run[-1][1])
            if length == len(best) or n < best[length][-1][1]:
                best[length : length + 1] = [[*best[length - 1], (at, n)]]
    return dict(best[-1])


def _mistakes(wrong: list[ComparedCall]) -> str:
    counted = Counter(map(_mistake, wrong))
    said = [text + (f" ({n} times)." if n > 1 else ".") for text, n in counted.items()]
    rest = sum(list(counted.values())[MENTIONED:])
    return " ".join(said[:MENTIONED]) + (f" And {rest:,} more." if rest else "")


def _mistake(call: ComparedCall) -> str:
    name = call["name"][:100]
    if call["status"] == "different":
        paths = [each["path"][:60] for each in call["differences"]]
        if not all(paths):
            return f"The arguments of {name} are not a JSON object like the expected one"
        listed = ", ".join(paths[:MENTIONED])
        return f"The call to {name} differs in {listed}{' and more' * (len(paths) > MENTIONED)}"
    return {
        "missing": f"An expected call to {name} was not made",
        "extra": f"A call to {name} was not expected",
        "out-of-order": f"The call to {name} is out of order",
    }[call["status"]]
