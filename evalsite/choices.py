"""Judges and outputs as a local user names them, in a command or a script."""

from pathlib import Path
from typing import Any

from judges.library.files import read_judge_file
from runs.execution.launch import Source
from runs.suites.models import SuiteVersion
from runs.suites.outputs import read_outputs


def judge_named(choice: Any) -> Any:
    """A file's definition if this names a file; anything else as it is."""
    is_file = isinstance(choice, Path | str) and Path(choice).suffix in (".yaml", ".yml", ".json")
    return read_judge_file(choice) if is_file else choice


def outputs_source(path: str | Path, version: SuiteVersion) -> Source:
    return Source(Path(path).stem, outputs=read_outputs(path, version))
