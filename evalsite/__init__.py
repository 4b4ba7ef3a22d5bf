"""Evalsite's Python API. Each name is imported on first use, so that commands start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from judges import __version__ as __version__

if TYPE_CHECKING:
    from evalsite.python.api import EvalGrid as EvalGrid
    from evalsite.python.api import EvalRun as EvalRun
    from evalsite.python.api import Unfinished as Unfinished
    from evalsite.python.api import assert_eval as assert_eval
    from evalsite.python.api import estimate as estimate
    from evalsite.python.api import evaluate as evaluate
    from evalsite.python.api import evaluate_grid as evaluate_grid
    from evalsite.python.api import export as export
    from evalsite.python.api import list_runs as list_runs
    from evalsite.python.labels import agreement as agreement
    from evalsite.python.preferences import EvalPreference as EvalPreference
    from evalsite.python.preferences import prefer as prefer
    from judges.core.attempt import Attempt as Attempt
    from judges.core.errors import BadInput as BadInput
    from judges.core.judge import Judge as Judge
    from judges.core.judge import Services as Services
    from judges.core.outcome import Basis as Basis
    from judges.core.outcome import Outcome as Outcome
    from judges.core.outcome import abstain as abstain
    from judges.core.outcome import decide as decide
    from judges.core.output import Output as Output
    from judges.core.scorers.check import Check as Check
    from judges.core.scorers.combination import Cascade as Cascade
    from judges.core.scorers.combination import Panel as Panel
    from judges.core.scorers.criteria import Criteria as Criteria
    from judges.core.scorers.template import Template as Template

_MODULES = {
    "evalsite.python.api": [
        "EvalGrid",
        "EvalRun",
        "Unfinished",
        "assert_eval",
        "estimate",
        "evaluate",
        "export",
        "list_runs",
        "evaluate_grid",
    ],
    "evalsite.python.labels": ["agreement"],
    "evalsite.python.preferences": ["EvalPreference", "prefer"],
    "judges.core.attempt": ["Attempt"],
    "judges.core.errors": ["BadInput"],
    "judges.core.judge": ["Judge", "Services"],
    "judges.core.outcome": ["Basis", "Outcome", "abstain", "decide"],
    "judges.core.output": ["Output"],
    "judges.core.scorers.check": ["Check"],
    "judges.core.scorers.combination": ["Cascade", "Panel"],
    "judges.core.scorers.criteria": ["Criteria"],
    "judges.core.scorers.template": ["Template"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalsite' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
