"""Choosing each new run's prompt and parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from judges.core.errors import BadInput
from judges.core.llm.parameters import merged, restricted
from judges.library.endpoints import check_may_set
from runs.execution.request import OutputSource, RunRequest
from runs.execution.variables import check_variables
from runs.solvers import catalog, prompts
from runs.solvers.models import SolverVersion
from runs.solvers.prompt import PromptSolver
from runs.solvers.prompts import PromptUse
from runs.solvers.template import DEFAULT
from runs.suites.models import SuiteVersion


class Asking(NamedTuple):
    """How a run asks its model: the run's `fields`, and what its name says of its prompt."""

    fields: dict[str, Any]
    name_ending: str = ""


def for_runs(
    request: RunRequest,
    sources: Sequence[OutputSource],
    solvers: Sequence[SolverVersion | None],
    version: SuiteVersion,
) -> list[Asking]:
    """One for each source, whose solver is given. Refuses a prompt that cannot be used."""
    uses = [_prompt(each, solver, request) for each, solver in zip(sources, solvers, strict=True)]
    if request.parameters and not any(uses):
        raise BadInput("Parameters are for a model, and none of these solvers is one.")
    # A solver's own prompt serves every suite, so only the columns that it uses need checking.
    to_check = {
        use.spec.as_text(): use
        for source, use in zip(sources, uses, strict=True)
        if use and (source.prompt or use.spec.columns(version.is_sql))
    }
    for each in to_check.values():
        check_variables(each.spec, version, f"The {each.name} prompt")
    askings = []
    for source, solver, use in zip(sources, solvers, uses, strict=True):
        if not (use and solver and isinstance(built := catalog.build(solver.spec), PromptSolver)):
            askings.append(Asking({}))
            continue
        fields = {
            "prompt": use.spec.model_dump(mode="json"),
            "prompt_version": use.version,
            "parameters": merged(built.own_parameters, use.spec.parameters, request.parameters),
        }
        has_namesake = any(each and each.name == use.name and each != use for each in uses)
        label = (has_namesake and use.version) or use.name
        askings.append(Asking(fields, f" ({label})" if source.prompt and not source.name else ""))
    return askings


def _prompt(
    source: OutputSource, solver: SolverVersion | None, request: RunRequest
) -> PromptUse | None:
    if not (solver and solver.spec["kind"] == "prompt"):
        if source.prompt:
            which = f"The solver {solver.head.name}" if solver else "A file of outputs"
            raise BadInput(f"{which} is not a model, so it takes no prompt.")
        return None
    own = prompts.resolve(solver.head.prompt.latest) if solver.head.prompt else PromptUse(DEFAULT)
    if not source.prompt:
        return own
    use = prompts.resolve(source.prompt, request.author)
    if restricted(use.spec.parameters):
        # With another model, they could send its key elsewhere, or their own key to its provider.
        check_may_set(use.spec.parameters, request.author, kept=own.spec.parameters)
    return use
