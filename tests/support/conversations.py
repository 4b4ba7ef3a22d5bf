"""Runs whose outputs have conversations, passages and the evidence of their judges."""

from judges.core.outcome import Basis, decide
from tests.support.runs import make_run, make_suite

ANSWER = "Returns are **free** for 30 days.\n\n- Refunds take [one day](https://example.com/r)."


def chat(exchanges, result="Found"):
    """Each exchange is a question, a call with its result, and a reply."""
    messages = [{"role": "system", "content": "Be brief. " * 200 + "End of rules."}]
    for n in range(1, exchanges + 1):
        call = {"id": "c", "function": {"name": "get_order", "arguments": f'{{"order": {n}}}'}}
        messages += [
            {"role": "user", "content": f"Where is order {n}?"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": f"{result} end of {n}"},
            {"role": "assistant", "content": f"Order {n} has **shipped**."},
        ]
    return messages


def run_of(output, case=None, size=1, **evidence):
    outcome = decide(False, Basis.JUDGED, "It is wrong.", step="check", evidence=evidence)
    suite = make_suite([case or {}] * size)
    return make_run([outcome] * size, suite=suite, outputs=[output] * size)


def rag_run():
    start = ANSWER.index("Refunds")
    unsupported = {"claim": "Refunds take a day.", "source": "", "passage": None}
    return run_of(
        {"output": ANSWER, "contexts": ["Opening hours", "Free returns. " * 200 + "Last words."]}
        | {"cost": 0.002, "latency": 1.5, "tokens": 1200},
        claims=[
            {"claim": "Returns are free.", "source": "passage 2", "passage": 2},
            unsupported | {"start": start, "end": len(ANSWER)},
        ],
        passages=[{"passage": 1, "relevant": False, "reason": "It is about hours."}],
    )
