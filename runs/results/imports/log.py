"""Another tool's results, in terms that belong to no tool."""

from dataclasses import dataclass, field
from typing import Any

from judges.core.outcome import Outcome, abstain


@dataclass(frozen=True, slots=True)
class Answer:
    """One output with each judge's outcome. `output` is None if the model gave none."""

    case: str
    output: str | None
    outcomes: dict[str, Outcome]
    error: str = ""
    trial: int = 1
    cost: float | None = None
    seconds: float | None = None


@dataclass(slots=True)
class LoggedRun:
    """The first of `judges` is required; the rest are advisory."""

    name: str
    judges: list[str]
    answers: list[Answer] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Log:
    """`cases` are rows of a suite."""

    tool: str
    suite: str
    cases: list[dict[str, Any]]
    runs: list[LoggedRun]


def grader_error(cause: str, step: str = "") -> Outcome:
    """Not a `Fault`: no retry here could mend it, so it goes to a person."""
    return abstain(f"The grader failed: {cause}", flags=("grader-error",), step=step)
