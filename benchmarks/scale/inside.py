"""Calling a function inside an installation, since a process can open only one."""

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.harness import timed
from tests.support.installation import Installation

_PROGRAM = """
import json, pkgutil, sys
from evalsite.start import prepare
prepare()
print(json.dumps(pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))))
"""


def call(installation: Installation, function: str, *arguments: object) -> Any:
    """What a function of this package, named as in `build:million`, returns there."""
    command = [sys.executable, "-c", _PROGRAM, f"{__package__}.{function}", json.dumps(arguments)]
    return json.loads(timed(command, Path(__file__).parents[2], installation.env).output)
