"""What to run. The page, the API, the command and Python all fill in a `RunRequest`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from judges.core.errors import BadInput
from judges.core.llm.parameters import checked
from judges.core.policy import Choice, read_choices
from judges.library.endpoints import check_may_set
from runs.accounts.models import User
from runs.solvers.models import SolverVersion
from runs.solvers.prompt_files import prompt_from
from runs.solvers.prompts import PromptChoice
from runs.suites.binding import Place

MOST_RUNS = 100
MOST_TRIALS = 100
MOST_CONCURRENCY = 1024
MOST_JUDGES = 50


@dataclass(frozen=True, slots=True)
class OutputSource:
    """Where one run's outputs come from. With neither of these, the cases' own `output` column.

    `outputs` is a path, an upload, or values in memory. `solver` is a model, an endpoint, a stored
    solver or a script's function. `scripted` marks ready-made outputs that no model wrote.
    A model is asked with the `prompt`, or else with its solver's own.
    """

    outputs: Any = None
    solver: str | SolverVersion | Callable[..., Any] | None = None
    name: str = ""
    scripted: bool = False
    prompt: PromptChoice | None = None


@dataclass(frozen=True, slots=True)
class RunRequest:
    """One run for each of the `run_sources`. Making one checks all that needs no stored data.

    `cases` is a stored version, a path or a stored suite's name, an upload, or records in memory;
    with none, it is the stored suite named `suite`. A judge is a library name, a stored version, a
    definition, a judge built in code or a file. No `author` means the local command or a script,
    which alone may name paths. A prompt is whatever `prompt_from` takes. Other fields mean what
    the options of `evalsite run` mean.
    """

    cases: Any = None
    sources: Sequence[OutputSource] = ()
    _: KW_ONLY
    author: User | None = None

    suite: str = ""
    origin: str = ""
    columns: Mapping[str, str] | None = None
    database: Place = None
    schema: Place = None
    dbt: Place = None
    dialect: str = ""
    # A folder or zip of recorded results, a list of uploads, or a script's dict by id.
    expected_rows: Any = None

    limit: int | None = None
    sample: int | None = None
    seed: int | None = None
    trials: int = 1
    open: bool = False
    prompts: Sequence[Any] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)

    # Re-scoring reads only these, and keeps the old run's judges and grader where none are given.
    name: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    judges: Sequence[Any] = ()
    advisory: Sequence[Any] = ()
    grader: str | None = None
    grader_parameters: Mapping[str, Any] = field(default_factory=dict)
    concurrency: int | None = None
    budget: float | None = None
    cache: bool = True
    accept: Sequence[str] = ()
    reject: Sequence[str] = ()
    ask: Sequence[str] = ()

    @property
    def choices(self) -> dict[str, Choice]:
        """What it changes in the suite's policy."""
        return read_choices((flag, choice) for choice in Choice for flag in getattr(self, choice))

    @property
    def run_sources(self) -> list[OutputSource]:
        """The sources, with each solver that has no prompt yet once for each of the `prompts`."""
        return [
            replace(source, prompt=prompt)
            for source in self.sources
            for prompt in (source.solver and not source.prompt and self.prompts) or [source.prompt]
        ]

    def __post_init__(self) -> None:
        _ = self.choices
        given = [prompt_from(each, may_read_files=not self.author) for each in self.prompts]
        unique = [each for place, each in enumerate(given) if each not in given[:place]]
        object.__setattr__(self, "prompts", unique)
        for name in ("parameters", "grader_parameters"):
            object.__setattr__(self, name, checked(getattr(self, name)))
            check_may_set(getattr(self, name), self.author)
        if (self.prompts or self.parameters) and not any(each.solver for each in self.sources):
            raise BadInput("A prompt or a solver's parameter needs a model as the solver.")
        for name, count in (("limit", self.limit), ("sample", self.sample)):
            if count is not None and count < 1:
                raise BadInput(f"The {name} must be at least 1.")
        if not 1 <= self.trials <= MOST_TRIALS:
            raise BadInput(f"Trials must be from 1 to {MOST_TRIALS}.")
        if self.concurrency is not None and not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise BadInput(f"Concurrency must be from 1 to {MOST_CONCURRENCY:,}.")
        if self.budget is not None and not 0 <= self.budget < float("inf"):
            raise BadInput("A budget must be a number of US dollars, 0 or more.")
        if max(len(self.judges), 1) + len(self.advisory) > MOST_JUDGES:
            raise BadInput(f"A run takes at most {MOST_JUDGES} judges.")
        if self.author and len(self.run_sources) > MOST_RUNS:
            raise BadInput(f"One request may start at most {MOST_RUNS} runs.")
        if any(each.outputs is not None and each.solver is not None for each in self.sources):
            raise BadInput("Give `solver` or `outputs`, not both.")
        if self.open and (self.sources or self.limit or self.sample or self.trials != 1):
            raise BadInput(
                "An open run takes no outputs, solver, limit, sample or trials at first."
            )


def parse_tags(written: Sequence[str]) -> dict[str, str]:
    """Tags that are written KEY=VALUE."""
    tags = {}
    for text in written:
        key, equals, value = text.partition("=")
        if not (key.strip() and equals):
            raise BadInput(f"The tag {text!r} should be written KEY=VALUE.")
        tags[key.strip()] = value.strip()
    return tags
