"""The demo's suites, each with its scripted outputs and the stand-in grader's replies to them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from judges.core.conversation import Turn, in_openai_form
from judges.core.output import Output

_FOLDER = Path(__file__).parent
_THREE_SYSTEMS = ("scripted-careful", "scripted-wordy", "scripted-hasty")
_TWO_SYSTEMS = ("scripted-careful", "scripted-hasty")

Record = dict[str, Any]


@dataclass
class DemoSuite:
    """`outputs` has, for each case, one from each system. `rules` are for the grader's script."""

    name: str
    systems: tuple[str, ...]
    judges: list[str] = field(default_factory=list)
    advisory: list[str] = field(default_factory=list)
    database: Path | None = None
    cases: list[Record] = field(default_factory=list)
    outputs: list[list[Output]] = field(default_factory=list)
    rules: list[Record] = field(default_factory=list)

    def add_rule(self, when: str, case: Record, shown: list[str], **reply: Any) -> None:
        """The reply to a prompt that asks for `when`, and shows this case and these texts."""
        self.rules.append({"when": when, "input": case["input"], "output": shown, "reply": reply})


def demo_suites() -> list[DemoSuite]:
    text = DemoSuite("Demo: shop help desk", _THREE_SYSTEMS)
    sql = DemoSuite("Demo: shop SQL", _THREE_SYSTEMS, database=_FOLDER / "shop.sql")
    return [_with_answers(text, "text"), _with_answers(sql, "sql"), _rag(), _agent()]


def _read(name: str) -> Any:
    return yaml.safe_load((_FOLDER / f"{name}.yaml").read_bytes())


def _with_answers(suite: DemoSuite, file: str) -> DemoSuite:
    """A grade with no score shows what an unreadable reply does."""
    for group in _read(file):
        for case in group.pop("cases"):
            suite.outputs.append([])
            for output in case.pop("outputs"):
                if isinstance(output, list):
                    output, score, reason = output
                    grade = {} if score is None else {"score": score}
                    suite.add_rule("", case, [f"\n{output}\n"], reason=reason, **grade)
                suite.outputs[-1].append(
                    Output(str(case["expected"] if output is None else output))
                )
            suite.cases.append(case | group)
    return suite


def _rag() -> DemoSuite:
    suite = DemoSuite(
        "Demo: shop RAG",
        _TWO_SYSTEMS,
        judges=["faithfulness", "refusal"],
        advisory=["context-relevance", "context-recall"],
    )
    script = _read("rag")
    for case in script["cases"]:
        relevant, outputs = case.pop("relevant"), case.pop("outputs")
        suite.cases.append(case)
        suite.outputs.append(
            [_answer(suite, case, each, script["passages"], relevant) for each in outputs]
        )
    return suite


def _answer(
    suite: DemoSuite, case: Record, script: Record, passages: Record, relevant: list[str]
) -> Output:
    """A RAG system's output. Each judge's reply to it is added to the suite's rules."""
    numbers = {name: number for number, name in enumerate(script["found"], 1)}
    contexts, says = [passages[name] for name in numbers], script.get("says", {})
    text = script.get("declines") or " ".join(says)
    claims = [{"quote": s, "claim": s, "passage": numbers.get(name)} for s, name in says.items()]
    suite.add_rule("makes_claims", case, [text], makes_claims=bool(claims), claims=claims)
    reason = "It answers." if says else "It says that it does not know."
    declining = {"declines": not says, "expected_declines": not relevant}
    suite.add_rule('"declines"', case, [text], reason=reason, **declining)
    rated = [
        {"passage": number, "reason": f"It is about {name}.", "relevant": name in relevant}
        for name, number in numbers.items()
    ]
    in_order = [f'"{number}">\n{passage}' for number, passage in enumerate(contexts, 1)]
    suite.add_rule('"relevant"', case, in_order, passages=rated)
    if relevant:
        fact = {"fact": case["expected"], "passage": numbers.get(relevant[0])}
        suite.add_rule('"facts"', case, in_order, facts=[fact])
    return Output(text, contexts=contexts)


def _agent() -> DemoSuite:
    suite = DemoSuite("Demo: shop agent", _TWO_SYSTEMS, judges=["tool-calls", "goal-reached"])
    for case in _read("agent"):
        calls = [{"name": name, "arguments": arguments} for name, arguments in case["calls"]]
        suite.cases.append({"input": case["input"], "expected": {"tool_calls": calls}})
        suite.outputs.append([])
        for script in case["outputs"]:
            turns = [Turn("user", case["input"]), *map(_turn, script["steps"])]
            reached, reason = script["goal"]
            suite.add_rule('"reached"', case, [turns[-1].text], reason=reason, reached=reached)
            suite.outputs[-1].append(Output(messages=in_openai_form(turns)))
    return suite


def _turn(step: Any) -> Turn:
    if isinstance(step, dict):
        return Turn(*step.popitem())
    return Turn("assistant", "", [dict(zip(("name", "arguments", "result"), step, strict=True))])
