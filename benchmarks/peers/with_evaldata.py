"""evaldata's structure-then-execution cascade on Spider: FOLDER PREDICTIONS...

Prints the number of cases that it scored.
"""

import sys
from pathlib import Path

from evaldata import CallableSolver, load_spider, observed_equivalence, run_benchmark


def score(spider: str, predictions: str) -> int:
    cases = list(load_spider(spider))
    lines = Path(predictions).read_text().splitlines()
    outputs = {case.id: line for case, line in zip(cases, lines, strict=True)}
    solver = CallableSolver(lambda case: outputs[case.id])
    return int(run_benchmark(cases, solver, scorers=[observed_equivalence()]).total)


if __name__ == "__main__":
    print(sum(score(sys.argv[1], predictions) for predictions in sys.argv[2:]))
