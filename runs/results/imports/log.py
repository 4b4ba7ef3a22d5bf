"""The form to which each tool's importer brings its results, before they are stored as runs."""

from dataclasses import dataclass, field
from typing import Any

from judges.core.outcome import Outcome, abstain


@dataclass(frozen=True, slots=True)
class LoggedAnswer:
    """One output with each judge's outcome. `output` is None if the model gave none.

    `details` are those of an `Output`, such as its conversation.
    """

    case: str
    output: str | None
    outcomes: dict[str, Outcome]
    error: str = ""
    trial: int = 1
    cost: float | None = None
    seconds: float | None = None
    details: dict[str, Any] | None = None


@dataclass(slots=True)
class LoggedRun:
    """The first of `judges` is required; the rest are advisory."""

    name: str
    judges: list[str]
    answers: list[LoggedAnswer] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Log:
    """One file's results. `cases` are records with a suite's columns, and `suite` names them."""

    tool: str
    suite: str
    cases: list[dict[str, Any]]
    runs: list[LoggedRun]


def grader_error(cause: str, step: str = "") -> Outcome:
    """The outcome where the other tool's grader failed. It is not a `Fault`, since Evalsite cannot
    retry that grader, so it goes to review."""
    return abstain(f"The grader failed: {cause}", flags=("grader-error",), step=step)
