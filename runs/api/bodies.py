"""The bodies of requests that store cases or start runs, and the `RunRequest` that they fill in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Annotated, Any, Self

from django.core.exceptions import PermissionDenied
from ninja import UploadedFile
from ninja.params.functions import File
from pydantic import Field, model_validator

from judges.core.errors import BadInput
from judges.core.policy import LENIENT_FLAGS
from runs.accounts.models import User
from runs.api.http import Body, Id, Name, Text
from runs.execution.request import MOST_JUDGES, MOST_RUNS, RunRequest
from runs.results.editing import MOST_TAGS
from runs.suites import limits
from runs.suites.binding import schema_or_dbt
from runs.suites.databases import addresses, catalog
from runs.suites.models import Database
from runs.suites.uploads import uploaded_place

Records = Annotated[list[dict[str, Any]], Field(fail_fast=True, max_length=limits.ROWS)]
# A parameter named `schema` would hide a method of the model that is made for it.
SchemaFiles = Annotated[list[UploadedFile], File(alias="schema")]

_PLACE = "The name of a stored one. An admin may also give an absolute path on the server"
_JUDGES = "Names in the library, or definitions as in a judge's file"
_PARAMETERS = 'litellm\'s, as in {"max_tokens": 500}'


class PromptFields(Body):
    system: str = ""
    template: str = Field(description="With {question}, and any metadata column in braces")
    sql_template: str = Field("", description="If given, it is the template on SQL suites")
    parameters: dict[str, Any] = Field({}, description=_PARAMETERS)


_PROMPT = (
    "a stored prompt's name, a template, or an object of `template`, `system` and `parameters`, "
    "which is stored if it has a `name`"
)
Prompts = Annotated[
    list[str | dict[str, Any]],
    Field(max_length=MOST_RUNS, description=f"One run for each, with each solver: {_PROMPT}"),
]


class Placing(Body):
    """Where a suite's SQL runs."""

    database: Text = Field("", description=f"{_PLACE}, or the URL of a server or warehouse.")
    schema_name: Text = Field("", alias="schema", description=f"DDL with no rows. {_PLACE}.")
    dbt: Text = Field("", description=f"A dbt project, in place of a schema. {_PLACE}.")
    dialect: Name = Field("", description="A sqlglot dialect")

    @contextmanager
    def places(
        self,
        author: User,
        database: Sequence[UploadedFile] = (),
        ddl: Sequence[UploadedFile] = (),
        dbt: Sequence[UploadedFile] = (),
        *,
        keep: bool = True,
    ) -> Iterator[dict[str, Any]]:
        """The database, schema and dialect, named or uploaded. Enter it before the transaction."""
        named = (
            _place("database", self.database, author),
            _place("schema", self.schema_name, author),
            _place("dbt project", self.dbt, author),
        )
        with (
            uploaded_place("database", database, named[0], keep) as rows,
            uploaded_place("schema", ddl, named[1], keep) as tables,
            uploaded_place("dbt project", dbt, named[2], keep) as project,
        ):
            yield {
                "database": rows,
                "schema": schema_or_dbt(tables, project),
                "dialect": self.dialect,
            }


class LogSettings(Placing):
    suite: Name = Field("", description="The suite to add a version to, or to make")


class Reading(Placing):
    """How cases are read, and where their SQL runs."""

    columns: dict[Name, Text] = Field(
        {},
        max_length=20,
        description='The header or path that holds a field, as in {"input": "text"}',
    )
    origin: Text = Field(
        "",
        description="Where an uploaded file came from, such as its path. With no suite named, a "
        "person's files of one origin are versions of one suite.",
    )


class PolicyChoices(Body):
    """Changes to a suite's policy. A lenient difference that is not named keeps its choice."""

    accept: list[Name] = Field(
        [], max_length=100, description=f"Those that pass, of {', '.join(LENIENT_FLAGS)}"
    )
    reject: list[Name] = Field([], max_length=100, description="Those that fail")
    ask: list[Name] = Field([], max_length=100, description="Those left to a grader or a person")


class Grading(Body):
    """The grader, and the limits on its calls."""

    grader: Text | None = Field(None, description="The model or endpoint for judges that name none")
    grader_parameters: dict[str, Any] = Field({}, description=f"For the grader: {_PARAMETERS}")
    concurrency: int | None = Field(None, description="Model calls in flight")
    budget: float | None = Field(None, description="US dollars, at which it pauses")
    cache: bool = Field(True, description="False reuses no stored verdict or reply")

    def run_request(self, **others: Any) -> RunRequest:
        """A dbt project comes among the `others`, as the schema."""
        names = {each.name for each in fields(RunRequest)} - {"dbt"}
        return RunRequest(**{name: value for name, value in self if name in names} | others)


class Scoring(Grading, PolicyChoices):
    name: Name = Field("", description="The run's name")
    judges: list[Name | dict[str, Any]] = Field(
        [], max_length=MOST_JUDGES, description=f"{_JUDGES}. Default: `sql` or `answer`."
    )
    advisory: list[Name | dict[str, Any]] = Field(
        [], max_length=MOST_JUDGES, description="Judges that are only reported"
    )
    tags: dict[Name, Text] = Field({}, max_length=MOST_TAGS)


class Rescoring(Scoring):
    """Judges and a grader that are not given are the run's own."""

    current_suite: bool = Field(False, description="On the suite as it is now, not as it was")


class RunSettings(Reading, Scoring):
    suite: Name = Field("", description="A stored suite, or the name for the cases that are sent")
    limit: Id | None = Field(None, description="Only the first so many cases")
    sample: Id | None = Field(None, description="Only so many cases, drawn at random")
    seed: int | None = Field(None, description="For `sample`")
    trials: int = Field(1, description="Repeats of each case")
    estimate: bool = Field(False, description="Answer with what it could cost, and start nothing")
    parameters: dict[str, Any] = Field({}, description=f"For the solver's model: {_PARAMETERS}")


class NewRun(RunSettings):
    cases: Records | None = Field(None, description="Records with the columns of a file of cases")
    outputs: Records | None = Field(None, description="Records of `id` and `output`")
    solver: Text = Field(
        "",
        description="A model, endpoint or stored solver that writes the outputs. With neither "
        "this nor `outputs`, the cases' own `output` column is scored.",
    )
    open: bool = Field(False, description="Start with no results, and take outputs until closed")
    prompt: str | dict[str, Any] | None = Field(None, description=f"For the solver: {_PROMPT}")

    def run_request(self, **others: Any) -> RunRequest:
        return super().run_request(prompts=[] if self.prompt is None else [self.prompt], **others)


class FileOrSolver(Body):
    file: Id | None = Field(None, description="The place of an `outputs` file, from 0")
    solver: Text = ""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.file is None) != bool(self.solver):
            raise ValueError("give either a file or a solver")
        return self


class UploadedRuns(RunSettings):
    sources: list[FileOrSolver] = Field(
        [], max_length=MOST_RUNS, description="One run each. Default: one for each `outputs` file."
    )
    prompts: Prompts = []
    baseline: Name | None = Field(
        None, description="A run, or `pinned`, to find for a later gate before anything starts"
    )
    fail_under: Name | None = Field(
        None, description="A later gate's rate. No name means a run that has yet to pass its gates."
    )


def _place(part: str, given: str, author: User) -> Database | None:
    if not given:
        return None
    if stored := Database.objects.filter(name=given).first():
        return stored
    if not (addresses.is_url(given) or given.startswith("/")):
        # What was given is not repeated: it could be an address with a password.
        raise BadInput(f"No stored {part} has that name. Upload its files instead.")
    if not author.can_admin:
        raise PermissionDenied(
            f"Only an admin may name a server path or a URL as a {part}. Upload its files, or "
            "give the name of a stored one."
        )
    if part == "dbt project":
        return catalog.dbt_at(given)
    return catalog.database_at(given, schema=part == "schema")
