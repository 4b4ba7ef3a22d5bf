"""Inspect grading ready-made outputs with one call each: CASES.jsonl CONNECTIONS

Prints the number of cases that it scored.
"""

import json
import sys
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_fact
from inspect_ai.solver import solver


def ready_made() -> Any:
    async def solve(state: Any, generate: Any) -> Any:
        state.output = ModelOutput.from_content("none", state.metadata["output"])
        return state

    return solve


def main(cases: str, connections: int) -> None:
    samples = [
        Sample(input=case["input"], target=case["expected"], metadata={"output": case["output"]})
        for case in map(json.loads, Path(cases).read_text().splitlines())
    ]
    config = GenerateConfig(max_connections=connections)
    grader = get_model("openai/gpt-4o-mini", config=config, responses_api=False)
    # The loopback endpoint's one reply holds `"score": 1`.
    scorer = model_graded_fact(model=grader, grade_pattern=r'"score": (\d)')
    task = inspect_ai.Task(dataset=samples, solver=solver(ready_made)(), scorer=scorer)
    (log,) = inspect_ai.eval(
        task, model=grader, max_connections=connections, display="none", log_realtime=False
    )
    print(log.results.completed_samples)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
