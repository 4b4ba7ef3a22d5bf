"""What a request to start runs may say, and the launch options that follow from it."""

from typing import Any, Self

from django.core.exceptions import PermissionDenied
from pydantic import Field, model_validator

from judges.library import catalog as library
from judges.library.models import Judge
from runs.accounts.models import User
from runs.api.cases import Reading, Records
from runs.api.wire import Body, Id, Name, Text
from runs.execution.launch import MOST_JUDGES, JudgeChoice, Options

MOST_RUNS = 100
MOST_TAGS = 100
_JUDGES = "Names in the library, or definitions as in a judge's file"


class Scoring(Body):
    name: Name = Field("", description="The run's name")
    judges: list[Name | dict[str, Any]] = Field(
        [], max_length=MOST_JUDGES, description=f"{_JUDGES}. Default: `sql` or `answer`."
    )
    advisory: list[Name | dict[str, Any]] = Field(
        [], max_length=MOST_JUDGES, description="Judges that are only reported"
    )
    grader: Text = Field("", description="The model or endpoint for judges that name none")
    tags: dict[Name, Text] = Field({}, max_length=MOST_TAGS)
    concurrency: int | None = Field(None, description="Model calls in flight")
    budget: float | None = Field(None, description="US dollars, at which it pauses")
    cache: bool = Field(True, description="False reuses no stored verdict or reply")

    def options(self, author: User) -> Options:
        return Options(
            judges=[_judge(choice, author) for choice in self.judges],
            advisory=[_judge(choice, author) for choice in self.advisory],
            grader=self.grader,
            tags=self.tags,
            concurrency=self.concurrency,
            budget=self.budget,
            use_cache=self.cache,
            author=author,
        )


class Order(Reading, Scoring):
    suite: Name = Field("", description="A stored suite, or the name for the cases that are sent")
    limit: Id | None = Field(None, description="Only the first so many cases")
    sample: Id | None = Field(None, description="Only so many cases, drawn at random")
    seed: int | None = Field(None, description="For `sample`")
    trials: int = Field(1, description="Repeats of each case")


class NewRun(Order):
    cases: Records | None = Field(None, description="Records with the columns of a file of cases")
    outputs: Records | None = Field(None, description="Records of `id` and `output`")
    solver: Text = Field(
        "",
        description="A model, endpoint or stored solver that writes the outputs. With neither "
        "this nor `outputs`, the cases' own `output` column is scored.",
    )
    open: bool = Field(False, description="Start with no results, and take outputs until closed")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum([self.outputs is not None, bool(self.solver), self.open]) > 1:
            raise ValueError("give only one of outputs, solver and open")
        if self.open and (self.limit or self.sample or self.trials != 1):
            raise ValueError("an open run takes no limit, sample or trials")
        return self


class Producer(Body):
    file: Id | None = Field(None, description="The place of an `outputs` file, from 0")
    solver: Text = ""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.file is None) != bool(self.solver):
            raise ValueError("give either a file or a solver")
        return self


class UploadOrder(Order):
    sources: list[Producer] = Field(
        [], max_length=MOST_RUNS, description="One run each. Default: one for each `outputs` file."
    )
    baseline: Name | None = Field(
        None, description="A run, or `pinned`, to find for a later gate before anything starts"
    )
    fail_under: Name | None = Field(
        None, description="A later gate's rate. No name means a run that has yet to pass its gates."
    )


def _judge(choice: str | dict[str, Any], author: User) -> JudgeChoice:
    """Only admins define judges. Others may send a definition that the library already has."""
    if isinstance(choice, str) or author.can_admin:
        return choice
    name = choice.get("name")
    if isinstance(name, str) and name.isprintable():
        head = Judge.objects.filter(name=name, archived=False).first()
        if head and head.latest.spec == library.spec_for(library.checked(choice, author)):
            return head.latest
    raise PermissionDenied(
        f"Only an admin may add or change a judge, and the library has no {str(name)[:100]!r} that "
        "is defined this way. Have an admin import it, or name one from the library."
    )
