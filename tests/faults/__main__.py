"""The whole fault harness: python -m tests.faults [--team]"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tests.faults.harness import storm
from tests.support.installation import Installation

parser = argparse.ArgumentParser(prog="python -m tests.faults", description=storm.__doc__)
parser.add_argument(
    "--team", action="store_true", help="on EVALSITE_TEST_POSTGRES and a Redis of its own"
)
parser.add_argument("--cases", type=int, default=5000)
parser.add_argument("--kills", type=int, default=20)
parser.add_argument("--workers", type=int, default=2, help="besides the server's own")
parser.add_argument("--seed", type=int, default=0)
options = vars(parser.parse_args())

with tempfile.TemporaryDirectory() as folder:
    with Installation(Path(folder), options.pop("team")) as installation:
        figures = storm(installation, **options)
    figures.require(not figures.kills_after_the_end, "The run ended too soon. Give more --cases.")
    print(json.dumps(vars(figures), indent=2))
sys.exit(bool(figures.faults))
