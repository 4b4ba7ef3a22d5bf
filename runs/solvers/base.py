"""What a solver is given and what it returns."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from judges.core.llm.client import ModelClient
from runs.solvers.answer import NewAnswer

if TYPE_CHECKING:
    import httpx


@dataclass(frozen=True, slots=True)
class Question:
    """A case without its answer. `messages` is set when the case's input is a chat.

    `run` is the run that asks: a model's reply is reused within it, and never by another.
    """

    input: str
    id: str = ""
    context: str = ""
    dialect: str = ""
    schema: str = ""
    is_sql: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)
    messages: list[dict[str, str]] | None = None
    trial: int = 1
    run: int = 0

    def as_json(self) -> dict[str, Any]:
        names = ("id", "input", "context", "dialect", "schema", "metadata", "messages", "trial")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, slots=True)
class SolverServices:
    """What solvers work with. `function` is present only in the script that launched the run."""

    models: ModelClient
    web: Callable[[], "httpx.AsyncClient"]
    function: Callable[..., Any] | None = None


class BaseSolver(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @abstractmethod
    async def solve(self, question: Question, services: SolverServices) -> NewAnswer:
        """Answer. A failure is returned as an answer with a fault; only `Halt` is raised."""
