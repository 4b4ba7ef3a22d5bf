"""Building, finding and saving solvers."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.llm.scripted import is_scripted, script_path, shown
from judges.core.registry import problems
from judges.library.endpoints import checked_model
from judges.library.versioned import publish
from runs.solvers.function import FunctionSolver
from runs.solvers.http import HttpSolver
from runs.solvers.models import Solver, SolverVersion
from runs.solvers.prompt import PromptSolver

AnySolver = PromptSolver | HttpSolver | FunctionSolver

_SPEC: TypeAdapter[AnySolver] = TypeAdapter(
    Annotated[AnySolver, Field(discriminator="kind")], config={"defer_build": True}
)
NAME_LENGTH = 200


def build(spec: dict[str, Any]) -> AnySolver:
    """The solver that a stored spec describes."""
    try:
        return _SPEC.validate_python(spec)
    except ValidationError as error:
        raise BadInput(" ".join(f"{field}: {cause}" for field, cause in problems(error))) from None


def resolve(name: str, author: Any = None) -> SolverVersion:
    """The solver of this name; if there is none, this model behind the default prompt."""
    solver = Solver.objects.filter(name=shown(name)[-NAME_LENGTH:]).first()
    if not (solver and solver.current):
        spec = {"kind": "prompt", "model": checked_model(name, author)}
        return save(shown(name), spec, author, ad_hoc=True)
    if solver.archived:
        raise BadInput(f"The solver {solver.name!r} is archived.")
    if not is_stored_whole(spec := solver.current.spec):
        raise BadInput(f"The solver {name!r} is a Python function, which only its script can call.")
    is_typed_path = name != shown(name) or (author is None and _is_script_here(name))
    if is_typed_path and spec["kind"] == "prompt":
        # A script of the same name in another folder is another version.
        return save(solver.name, spec | {"model": checked_model(name, author)}, author)
    return solver.current


def _is_script_here(name: str) -> bool:
    return is_scripted(name) and script_path(name).exists()


def is_stored_whole(spec: dict[str, Any]) -> bool:
    """Whether any worker can run it. A Python function exists only in the script that gave it."""
    return bool(spec["kind"] != "function")


def save(
    name: str, spec: dict[str, Any], author: Any = None, ad_hoc: bool = False
) -> SolverVersion:
    """Make this spec the solver's current version. Its defaults are written out, to stay put."""
    whole = build(spec).model_dump(mode="json")
    solver, _ = Solver.objects.get_or_create(name=name[-NAME_LENGTH:], defaults={"ad_hoc": ad_hoc})
    if not (solver.current and build(solver.current.spec) == build(whole)):
        publish(solver, digest(whole), spec=whole, author=author)
    assert solver.current
    return solver.current
