"""Finding and saving solvers."""

from typing import Any

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.library.endpoints import admit
from judges.library.versioned import publish
from runs.solvers.models import Solver, SolverVersion
from runs.solvers.spec import build

NAME_LENGTH = 200


def resolve(name: str, author: Any = None) -> SolverVersion:
    """The solver of this name; if there is none, this model behind the default prompts."""
    solver = Solver.objects.filter(name=name[-NAME_LENGTH:]).first()
    if solver and solver.archived:
        raise BadInput(f"The solver {name!r} is archived.")
    if solver and solver.current:
        if not is_stored_whole(solver.current.spec):
            raise BadInput(
                f"The solver {name!r} is a Python function, which only its script can call."
            )
        return solver.current
    return save(name, {"kind": "prompt", "model": admit(name, author)}, author)


def is_stored_whole(spec: dict[str, Any]) -> bool:
    """A Python function exists only in the script that gave it."""
    return bool(spec["kind"] != "function")


def save(name: str, spec: dict[str, Any], author: Any = None) -> SolverVersion:
    """Make this spec the solver's current version. Its defaults are written out, to stay put."""
    whole = build(spec).model_dump(mode="json")
    solver, _ = Solver.objects.get_or_create(name=name[-NAME_LENGTH:])
    publish(solver, digest(whole), spec=whole, author=author)
    assert solver.current
    return solver.current
