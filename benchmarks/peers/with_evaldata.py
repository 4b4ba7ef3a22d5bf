"""evaldata's structure-then-execution cascade on Spider: FOLDER PREDICTIONS...

This is the faster of its two: `observed_equivalence()` takes over twice as long. It prints
the number of cases that it scored.
"""

import sys
from pathlib import Path

import evaldata


def score(spider: str, predictions: str) -> int:
    cases = list(evaldata.load_spider(spider))
    lines = Path(predictions).read_text().splitlines()
    outputs = {case.id: line for case, line in zip(cases, lines, strict=True)}
    solver = evaldata.CallableSolver(lambda case: outputs[case.id])
    cascade = evaldata.FirstDecisive([evaldata.SemanticEquivalence(), evaldata.ExecutionAccuracy()])
    return int(evaldata.run_benchmark(cases, solver, scorers=[cascade]).total)


if __name__ == "__main__":
    print(sum(score(sys.argv[1], predictions) for predictions in sys.argv[2:]))
