"""From the steps of a trace, whichever tool recorded them, to one case with its output."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from judges.core.conversation import Message
from runs.suites.other_tools.messages import linked
from runs.suites.other_tools.payloads import after_question, as_input, question_of, spoken
from runs.suites.other_tools.steps import CUT_SHORT, Kind, Step, passages_in

TRACE_ID = "trace_id"

_SEARCHES = re.compile(r"search|retriev|knowledge|docs|documents", re.IGNORECASE)


def is_whole(steps: list[Step]) -> bool:
    """Whether every step's parent is among them, or in another process."""
    known = {"", *(step.id for step in steps)}
    return all(step.parent in known or step.has_remote_parent for step in steps)


def record_of(steps: Iterable[Step]) -> dict[str, Any]:
    """The trace as a record with a suite's columns. Its `input` is empty if nothing was asked.

    The question and the answer are the application's own where it recorded them, and otherwise
    those of its first and last calls to a model. A trace that failed has an `error` and no output.
    """
    tree = _Tree(steps)
    trace = tree.steps[0].trace
    record: dict[str, Any] = {"id": trace, "input": ""}
    if asked := _asked(tree):
        record["input"] = as_input([turn for turn in asked if turn["role"] != "system"])
        record |= _answered(tree, asked)
    for step in reversed(tree.steps):
        record |= step.fields
    # These two mark the record as a trace's, and come last among the metadata.
    return record | {"messages": record.get("messages"), TRACE_ID: trace}


def _answered(tree: "_Tree", asked: list[Message]) -> dict[str, Any]:
    """The columns of the output, or the `error`, or nothing if the trace has neither."""
    answering = tree.around(tree.models[-1]) if tree.models else tree.around(tree.asker())
    answerer = next((step for step in answering if step.error or _reply(step)), None)
    answer = _reply(answerer) if answerer else None
    if answerer and answerer.error and not (answer and answerer.kind == Kind.OTHER):
        return {"error": answerer.error}
    if answering[-1].error == CUT_SHORT and answer == _reply(answering[-1]):
        return {"error": CUT_SHORT}
    if answer is None:
        return {}
    turns = _activity(tree, answering)
    text = answer["content"] or ""
    if text and not (turns and turns[-1]["role"] == "assistant" and turns[-1]["content"] == text):
        turns.append({"role": "assistant", "content": text})
    start = min((step.start for step in tree.steps if step.start), default=0)
    measured = {
        "tokens": sum(step.tokens for step in tree.innermost_models()),
        "cost": round(sum(step.cost for step in tree.steps), 10),
        "latency": start and round(max(step.end for step in tree.steps) - start, 3),
    }
    found = {
        "output": text,
        "messages": _as_the_model_saw(tree, asked) + turns,
        "contexts": _passages(tree, turns),
    }
    return found | {name: value for name, value in measured.items() if value > 0}


class _Tree:
    """A trace's steps, each once, parents before their children and otherwise by their start."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._by_id = {step.id: step for step in sorted(steps, key=lambda step: step.start)}
        children: defaultdict[str | None, list[Step]] = defaultdict(list)
        for step in self._by_id.values():
            has_parent = step.parent in self._by_id and step.parent != step.id
            if step.kind == Kind.EVENT and (holder := self._by_id.get(step.parent)):
                holder.asked, holder.replied = (
                    holder.asked + step.asked,
                    holder.replied + step.replied,
                )
                holder.error = holder.error or step.error
            else:
                children[step.parent if has_parent else None].append(step)
        self.steps: list[Step] = []
        self._in_tools: set[str] = set()
        self._above: dict[str, Step] = {}
        if None not in children:
            # Steps that are each other's parents have no top, so all are taken to be at it.
            children = defaultdict(list, {None: list(self._by_id.values())})
        waiting = children[None][::-1]
        while waiting:
            self.steps.append(step := waiting.pop())
            below = children[step.id]
            self._above |= {child.id: step for child in below}
            if step.kind in (Kind.TOOL, Kind.ASIDE) or step.id in self._in_tools:
                self._in_tools.update(child.id for child in below)
            waiting += reversed(below)
        self.models = [
            step for step in self.own(Kind.MODEL) if step.asked or step.replied or step.error
        ]
        self.models.sort(key=lambda step: step.start)

    def own(self, kind: Kind) -> list[Step]:
        """The steps of this kind, but for those that a tool or a guardrail took for itself."""
        return [step for step in self.steps if step.kind == kind and step.id not in self._in_tools]

    def around(self, step: Step | None) -> list[Step]:
        """The steps that enclose this one, outermost first, and then itself."""
        found = []
        while step:
            found.append(step)
            step = self._above.get(step.id)
        return found[::-1]

    def asker(self) -> Step | None:
        """The outermost step that holds the question."""
        others = [*self.own(Kind.OTHER), *self.own(Kind.EVENT)]
        likely = others
        if self.models:
            top, *inner = self.around(self.models[0])
            # A step on the way may take something else, such as the id of a thread.
            prompt = " ".join(turn["content"] or "" for turn in self.models[0].asked)
            likely = [top, *(s for s in inner if question_of(s.asked) in prompt), *self.models]
        return next((step for step in likely + others if question_of(step.asked)), None)

    def innermost_models(self) -> list[Step]:
        """A framework's span for a call may enclose the client's own, with the same tokens."""
        models = [step for step in self.steps if step.kind == Kind.MODEL]
        enclosing = {step.parent for step in models if step.tokens}
        return [step for step in models if step.id not in enclosing]


def _asked(tree: _Tree) -> list[Message]:
    """What was said up to the question. Earlier turns' tool calls are not this trace's."""
    if (asker := tree.asker()) is None:
        return []
    asked, question = asker.asked, question_of(asker.asked)
    if asker.kind == Kind.MODEL:
        # A pipeline that retrieves first wraps the user's words in a prompt with the passages.
        queries = (step.asked for step in tree.own(Kind.RETRIEVER) if step.start <= asker.start)
        query = question_of(next(queries, []))
        passages = [text for step in tree.own(Kind.RETRIEVER) for text in step.passages]
        if query and query in question and any(text in question for text in passages):
            asked = [{"role": "user", "content": query}]
    return spoken(asked)


def _as_the_model_saw(tree: _Tree, asked: list[Message]) -> list[Message]:
    """The turns that ask, with any system prompt and history that only the model was given."""
    seen = spoken(tree.models[-1].asked) if tree.models else []
    if question_of(seen) == question_of(asked) and len(seen) > len(asked):
        return seen
    system = [turn for turn in seen if turn["role"] == "system"]
    return asked if asked[0]["role"] == "system" else system + asked


def _reply(step: Step) -> Message | None:
    """The step's last turn as the assistant, if that says or calls something."""
    turns = (turn for turn in reversed(after_question(step.replied)) if turn["role"] == "assistant")
    turn = next(turns, None)
    return turn if turn and (turn["content"] or turn.get("tool_calls")) else None


def _activity(tree: _Tree, answering: list[Step]) -> list[Message]:
    """The turns after the question: the fullest account of them, with what tools' steps add."""
    accounts = [after_question(step.asked + step.replied) for step in reversed(answering)]
    enclosing = {step.parent for step in tree.models if step.replied}
    replies = [turn for step in tree.models if step.id not in enclosing for turn in step.replied]
    accounts.append([turn for turn in replies if turn.get("tool_calls")])
    turns = max(accounts, key=lambda turns: sum(len(t.get("tool_calls", ())) for t in turns))
    turns = linked(deepcopy([turn for turn in turns if turn["role"] != "system"]))
    if turns and turns[-1]["role"] == "assistant" and not turns[-1].get("tool_calls"):
        turns.pop()
    return list(_with_results(turns, tree))


def _with_results(turns: list[Message], tree: _Tree) -> Iterator[Message]:
    """Each call followed by its result, and then the tools that ran with no call on record."""
    told = (turn for step in tree.steps for turn in step.asked + step.replied)
    results = {turn["tool_call_id"]: turn for turn in (*told, *turns) if turn["role"] == "tool"}
    called = {call["id"] for turn in turns for call in turn.get("tool_calls", ())}
    unclaimed: defaultdict[str, deque[Step]] = defaultdict(deque)
    ran = set()
    for step in sorted(tree.own(Kind.TOOL), key=lambda step: step.start):
        [call] = step.asked[0]["tool_calls"]
        ran.add(call["id"])
        if call["id"] not in called:
            unclaimed[call["function"]["name"]].append(step)
    for turn in turns:
        if turn["role"] != "tool":
            yield turn
        for call in turn.get("tool_calls", ()):
            result = results.get(call["id"])
            if call["id"] not in ran and (steps := unclaimed[call["function"]["name"]]):
                [own] = steps.popleft().replied
                result = result or own
            if result:
                yield result | {"tool_call_id": call["id"]}
    left = sorted((step for steps in unclaimed.values() for step in steps), key=lambda s: s.start)
    for step in left:
        [call], call_id = step.asked[0]["tool_calls"], f"call_{step.id}"
        yield step.asked[0] | {"tool_calls": [call | {"id": call_id}]}
        yield step.replied[0] | {"tool_call_id": call_id}


def _passages(tree: _Tree, turns: list[Message]) -> list[str]:
    """What was reranked, or else retrieved, or else returned as a list by a tool that searches."""
    for kind in (Kind.RERANKER, Kind.RETRIEVER):
        if texts := [text for step in tree.steps if step.kind == kind for text in step.passages]:
            return list(dict.fromkeys(texts))
    calls = (call for turn in turns for call in turn.get("tool_calls", ()))
    searches = {call["id"] for call in calls if _SEARCHES.search(call["function"]["name"])}
    results = (turn["content"] for turn in turns if turn.get("tool_call_id") in searches)
    return list(dict.fromkeys(text for result in results for text in passages_in(result)))
