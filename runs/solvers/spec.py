"""The kinds of solver, and the way from a stored spec to one."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from judges.core.errors import BadInput
from judges.core.registry import problems
from runs.solvers.function import FunctionSolver
from runs.solvers.http import HttpSolver
from runs.solvers.prompt import PromptSolver

AnySolver = PromptSolver | HttpSolver | FunctionSolver

_SPEC: TypeAdapter[AnySolver] = TypeAdapter(
    Annotated[AnySolver, Field(discriminator="kind")], config={"defer_build": True}
)


def build(spec: dict[str, Any]) -> AnySolver:
    try:
        return _SPEC.validate_python(spec)
    except ValidationError as error:
        raise BadInput(" ".join(f"{field}: {cause}" for field, cause in problems(error))) from None
