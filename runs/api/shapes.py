"""The shapes of answers, for the OpenAPI document. The tests hold real answers to them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from judges.core.outcome import CauseKind

T = TypeVar("T")
Verdict = Literal["pass", "fail", "inconclusive"]


class Problem(BaseModel):
    error: str = Field(description="The cause")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The address of the next page, or null on the last")


class Me(BaseModel):
    name: str
    role: Literal["viewer", "reviewer", "editor", "admin"]
    version: str = Field(description="The server's release")


class Judge(BaseModel):
    name: str
    version: int
    kind: str
    description: str


class Suite(BaseModel):
    id: int
    name: str
    version: int
    size: int = Field(description="The number of cases")
    is_sql: bool
    database: str | None
    schema_name: str | None = Field(alias="schema")
    dialect: str
    has_outputs: bool
    metadata_fields: list[str]
    url: str
    notes: list[str] = Field([], description="Choices that were made in reading a file")


class OutputDetails(BaseModel):
    output_sql: str | None = Field(None, description="The query, where the output is prose")
    output_rows: dict[str, Any] | list[Any] | None = Field(
        None, description="The query's recorded result: `columns` and `rows`, or a list of rows"
    )
    contexts: list[str] | None = Field(None, description="The passages that were retrieved")
    tool_calls: list[dict[str, Any]] | None = None
    messages: list[dict[str, Any]] | None = Field(None, description="The whole conversation")
    cost: float | None = Field(None, description="US dollars, as the application measured them")
    tokens: float | dict[str, Any] | None = None
    latency: float | None = Field(None, description="Seconds, as the application measured them")


class Case(OutputDetails):
    id: str
    input: str | list[dict[str, Any]]
    expected: Any
    output: str | None
    database: str
    context: str
    metadata: dict[str, Any]


class Correction(BaseModel):
    id: str = Field(description="The case's id")
    action: Literal["added", "edited", "removed"]
    applies: bool = Field(description="False while the suite's file has changed that case")
    input: str
    changes: dict[str, dict[str, str]] = Field(description="By field: the `file`'s text, and `now`")
    by: str
    made: datetime


class Corrections(BaseModel):
    corrections: list[Correction]


class LenientDifference(BaseModel):
    flag: str
    choice: Literal["accept", "reject", "ask"]
    by: str | None = Field(description="Who chose; empty for a local command or a script")
    made: datetime | None
    results: int = Field(description="How many have the flag, in the runs that a choice settles")


class Policy(BaseModel):
    differences: list[LenientDifference]
    settling: int = Field(description="Runs that a choice is still being applied to")


class Tag(BaseModel):
    name: str
    key: int | None = Field(description="The number key that gives it in review")


class Tags(BaseModel):
    tags: list[Tag]


class RunEntry(BaseModel):
    id: int
    name: str
    state: Literal["running", "paused", "cancelled", "done"]
    open: bool = Field(description="Whether it takes more outputs")
    total: int
    pending: int = Field(description="Results that are not scored yet")
    answered: int = Field(description="Results that have their output, scored or not")
    counts: dict[Verdict, int] = Field(description="After review")
    pass_rate: float
    pass_rate_max: float = Field(description="If every undecided result were to pass")
    errors: int = Field(description="Results that `retry` would redo")
    awaiting_review: int
    trouble: str = Field(description="Why it is paused or not moving; else empty")
    suite: str
    suite_version: int
    model: str | None = Field(description="Its solver's, if a model wrote its outputs")
    person: str | None = Field(description="Who started it")
    archived: bool
    tags: dict[str, str]
    created: datetime
    url: str = Field(description="Its page")


class Deleted(BaseModel):
    deleted: int


class Scanned(BaseModel):
    queries: int
    bytes: int = Field(description="As BigQuery billed them; elsewhere, the planner's estimate")
    unmeasured: int = Field(description="Queries that `bytes` leaves out, as it has no figure")


class Summary(RunEntry):
    interval: tuple[float, float] = Field(
        description="95%, from the low end for `pass_rate` to the high end for `pass_rate_max`"
    )
    judges: dict[str, dict[str, Any]] = Field(description="Each judge's mean and counts")
    audited: dict[str, Any] | None = Field(description="The estimate from people's labels")
    reused_replies: int = Field(description="Graders' replies that came from the cache")
    causes: dict[str, int] = Field(description="Each failure once, under its first cause's kind")
    failure_tags: dict[str, int] = Field(description="Results that do not pass, by people's tags")
    proposed_tags: dict[str, int] = Field(description="The same by tags that a model proposed")
    policy: dict[str, Literal["accept", "reject"]] = Field(description="By lenient flag")
    traces: dict[str, int | str] | None = Field(
        None,
        description="If it was sent traces: how many are `waiting`, were `taken`, had "
        "`no_question` or were `refused`, with the `last_refusal` and any `late_spans`",
    )
    usage: dict[str, float | None] | None = Field(
        None, description="Only if any is known: an output's mean `cost`, `tokens` and `latency`"
    )
    scanned: Scanned | None = Field(None, description="Only if it ran queries on a warehouse")
    refusals: dict[str, int] | None = Field(
        None,
        description="Only if any was expected or given: `missed` of the `unanswerable` results, "
        "and `needless` of the `answerable`",
    )


class StartedRun(Summary):
    notes: list[str] = Field(description="Choices that were made about its cases and outputs")


class ModelCost(BaseModel):
    model: str
    role: Literal["solver", "grader"]
    calls: int
    uncapped: int = Field(description="Calls with no `max_tokens`, whose length is assumed")
    dollars: float | None = Field(description="Null if its price is unknown")


class Estimate(BaseModel):
    runs: int
    cases: int
    calls: int = Field(description="At most, before any retry")
    dollars: float | None = Field(description="Null if any price is unknown")
    priced_dollars: float = Field(description="For the models whose prices are known")
    models: list[ModelCost]
    notes: list[str] = Field(description="What it assumes")
    text: str = Field(description="What `evalsite run --estimate` prints")


class Grid(BaseModel):
    models: list[str]
    prompts: list[str]
    cells: list[dict[str, Any]] = Field(description="A leaderboard's row, `model` and `prompt`")


class StartedGrid(Grid):
    url: str = Field(description="Its comparison")
    text: str = Field(description="The table that `evalsite run` prints")


class Started(BaseModel):
    runs: list[Summary]
    estimate: Estimate
    url: str = Field(description="Their comparison")
    baseline: int | None = Field(description="The number of the run that `baseline` named")
    notes: list[str] = Field(description="Choices that were made in reading the files")


class Imported(BaseModel):
    runs: list[Summary]


class StoredOutput(BaseModel):
    id: str = Field(description="The case's id")
    result: int
    new: bool = Field(description="False if the run already had this output")


class Appended(BaseModel):
    total: int = Field(description="The run's results so far")
    outputs: list[StoredOutput] = Field(description="In the order sent")


class Step(BaseModel):
    step: str
    verdict: Verdict
    explanation: str
    scanned: Scanned | None = Field(None, description="Only if it ran queries on a warehouse")


class Cause(BaseModel):
    kind: CauseKind
    text: str


class Judgement(BaseModel):
    verdict: Verdict
    machine_verdict: Verdict
    basis: str | None
    score: float | None
    explanation: str
    trail: list[Step]
    causes: list[Cause] = Field([], description="What this judge found, whatever review has said")
    repair: str | None = None
    override: dict[str, Any] | None = None


class Result(OutputDetails):
    result: int = Field(description="Its number, for /results/{result}")
    seen: int = Field(description="Send this back with an override or undo")
    url: str = Field(description="Its page")
    run: int
    run_name: str
    id: str = Field(description="The case's id")
    trial: int
    input: str
    expected: Any
    output: str | None
    verdict: Verdict | None = Field(description="After review; null until it is scored")
    machine_verdict: Verdict | None
    basis: str | None
    score: float | None
    flags: list[str]
    explanation: str
    causes: list[Cause] = Field(description="Weightiest first. A pass has none.")
    repair: str | None = Field(description="The output's query with every cause mended")
    tags: list[str] = Field(description="Those that people gave it")
    proposed_tags: list[str] = Field(description="A model's, while no person has given it one")
    override_reason: str
    override_by: str
    database: str
    context: str
    metadata: dict[str, Any]
    judges: dict[str, Judgement]
    counterexample: dict[str, list[dict[str, Any]]] | None


class CountChange(BaseModel):
    """On the cases in common. It is null for a cause in a run whose judges gave none."""

    base: float | None
    other: float | None


class Difference(BaseModel):
    base: int
    other: int
    paired: int = Field(description="Cases decided in both runs")
    wins: int
    losses: int
    difference: float
    interval: tuple[float, float]
    p_value: float
    summary: str
    causes: dict[str, CountChange]
    failure_tags: dict[str, CountChange]
    proposed_tags: dict[str, CountChange]


class SettingValue(BaseModel):
    value: str
    runs: list[int]
    diff: str = Field(description="For a prompt or a judge: its lines against the base's")


class SetupDifference(BaseModel):
    setting: str = Field(description="Such as Model, Prompt, Parameters, Grader or Judge NAME")
    values: list[SettingValue] = Field(description="The base's first")


class Comparisons(BaseModel):
    differed: list[SetupDifference] = Field(description="How the runs were set up differently")
    grid: Grid | None = Field(None, description="For more than two runs that form one")
    comparisons: list[Difference]
    leaderboard: list[dict[str, Any]] = Field([], description="For more than two runs")


class GateCheck(BaseModel):
    name: Literal["fail-under", "baseline", "finished"]
    status: Literal["passed", "failed", "undecided", "unfinished"]
    reason: str


class Gate(BaseModel):
    run: int
    status: Literal["passed", "failed", "undecided", "unfinished"]
    exit_status: int
    checks: list[GateCheck]
    baseline: int | None = Field(description="The number of the run that `baseline` named")
    paired: int | None = Field(description="Cases decided in both this run and the baseline")
    summary: dict[str, Any] = Field(description="What `evalsite report --json` prints")
    text: str = Field(description="What `evalsite report` prints")
    remarks: list[str] = Field(description="The checks' outcomes, and what is amiss with the run")


class Gates(BaseModel):
    exit_status: int = Field(description="0 passed, 1 failed, 3 undecided, 4 unfinished")
    gates: list[Gate]
    grid: StartedGrid | None = Field(description="The grid that the runs were started in")
