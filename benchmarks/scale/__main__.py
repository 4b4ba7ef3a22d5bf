"""Time every page at a million results."""

import argparse
from pathlib import Path

from benchmarks.scale.measuring import KEPT_DATABASE, ROUNDS, SETUPS, measure

parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
add = parser.add_argument
add("--only", choices=SETUPS)
add("--keep", type=Path, help=f"a folder to build in once; on PostgreSQL, also {KEPT_DATABASE}")
add("--rounds", type=int, default=ROUNDS, help="views of each page after its first")
add("--each", action="store_true", help="list every page, not only those over the target")
options = parser.parse_args()
setups = [options.only] if options.only else list(SETUPS)
for figure in measure(setups, options.keep, options.rounds, options.each):
    print(figure, flush=True)
