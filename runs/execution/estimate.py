"""What runs could cost, before any of them calls a model.

The calls are counted exactly, as if no case were proven, cached or decided early. Their lengths
are not known beforehand, so the assumptions about those are generous and are always stated.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from django.db import transaction
from django.db.models import Avg, TextField
from django.db.models.functions import Cast, Coalesce, Length

from judges.core import registry
from judges.core.llm.parameters import routed
from judges.core.llm.prices import MILLION, money, prices
from judges.core.llm.scripted import shown
from judges.core.text import counted
from judges.library.endpoints import route
from runs.execution.launch import plan
from runs.execution.request import RunRequest
from runs.results.models import Result, Run
from runs.suites import bulk
from runs.suites.databases.opening import atomic_after_opening
from runs.suites.models import SuiteVersion

REPLY_TOKENS = 1_000
SCHEMA_TOKENS = 3_000
_INSTRUCTION_TOKENS = 500
_CHARACTERS_A_TOKEN = 3
_MEASURED_CASES = 2_000
_REPLY_LIMITS = ("max_completion_tokens", "max_tokens")

Role = Literal["solver", "grader"]


@dataclass(slots=True)
class ModelCost:
    """`dollars` is None with no known price. `uncapped` calls have no limit on their reply."""

    model: str
    role: Role
    calls: int = 0
    uncapped: int = 0
    dollars: float | None = 0.0

    def __str__(self) -> str:
        price = "price unknown" if self.dollars is None else money(self.dollars)
        return f"{self.calls:,} as {self.role}, {price}"


@dataclass(frozen=True, slots=True)
class Estimate:
    runs: int
    cases: int
    models: list[ModelCost]
    is_sql: bool
    lacks_grader: bool

    @property
    def calls(self) -> int:
        return sum(each.calls for each in self.models)

    @property
    def priced_dollars(self) -> float:
        return sum(each.dollars or 0.0 for each in self.models)

    @property
    def dollars(self) -> float | None:
        """None if any price is unknown."""
        return None if any(each.dollars is None for each in self.models) else self.priced_dollars

    @property
    def amount(self) -> str:
        if not self.calls:
            return "nothing"
        if self.dollars is None and self.priced_dollars:
            return f"{money(self.priced_dollars)} + unknown"
        return money(self.dollars)

    @property
    def sentence(self) -> str:
        calls = f"at most {counted(self.calls, 'call')} before any retry"
        work = f"{counted(self.runs, 'run')} of {counted(self.cases, 'case')}"
        return f"{work}, with {calls if self.calls else 'no call to a model'}."

    @property
    def notes(self) -> list[str]:
        """What it assumes, and what it cannot know."""
        notes = []
        if self.calls:
            schema = f", and a schema took {SCHEMA_TOKENS:,} tokens" if self.is_sql else ""
            notes.append(f"As if no case were proven or cached{schema}.")
        if any(each.uncapped and each.dollars for each in self.models):
            notes.append(
                f"A reply's length is not known, so one with no max_tokens counts as "
                f"{REPLY_TOKENS:,} tokens. A model that reasons at length can cost more; "
                "a budget stops it."
            )
        if any(each.calls > each.uncapped and each.dollars for each in self.models):
            notes.append("A reply with a max_tokens counts as that long.")
        if self.dollars is None:
            notes.append(
                "Calls with no known price are not in the total. An admin can give a model its "
                "prices in an endpoint."
            )
        if self.lacks_grader:
            notes.append("No grader is set, so cases that need one will be undecided.")
        return notes

    @property
    def text(self) -> str:
        models = (f"{each.model}: {each}" for each in self.models)
        heading = f"Estimated cost: {self.amount}. {self.sentence}"
        return "\n  ".join([heading, *models, *self.notes])

    def as_json(self) -> dict[str, Any]:
        figures = ("runs", "cases", "calls", "dollars", "priced_dollars", "notes", "text")
        models = [asdict(each) for each in self.models]
        return {name: getattr(self, name) for name in figures} | {"models": models}


@atomic_after_opening
def estimate(request: RunRequest) -> Estimate:
    """The estimate for a request. Nothing is started or stored, not even its suite."""
    planned = plan(request)
    version = planned.version
    cases = min(filter(None, (version.size, request.limit, request.sample)), default=0)
    shared = {"grader": planned.grader, "grader_parameters": request.grader_parameters}
    runs = [Run(suite_version=version, **each.fields, **shared) for each in planned.runs]
    found = estimate_runs(runs, cases, [use.spec for use in planned.judges])
    transaction.set_rollback(True)
    return found


def estimate_started(runs: Sequence[Run]) -> Estimate:
    """The same for runs that one request has just stored."""
    judges = list(runs[0].judges.values_list("spec", flat=True))
    return estimate_runs(runs, runs[0].total // runs[0].trials, judges)


def estimate_scoring(
    results: Sequence[int], spec: dict[str, Any], grader: str, first_prompt: int = 0
) -> Estimate:
    """The same for a judge on stored results, which are taken to be like their commonest suite's.

    `first_prompt` is the length in characters of one more call to the grader, if there is one.
    """
    versions = Result.objects.filter(pk__in=bulk.among(results)).values_list("run__suite_version")
    [((commonest,), _)] = Counter(versions).most_common(1)
    run = Run(suite_version=SuiteVersion.objects.get(pk=commonest), grader=grader)
    found = estimate_runs([run], len(results), [spec])
    if first_prompt:
        cost = found.models[0]
        cost.calls += 1
        if (price := prices(route(grader))) and cost.dollars is not None:
            sent = first_prompt / _CHARACTERS_A_TOKEN + _INSTRUCTION_TOKENS
            cost.dollars += (sent * price[0] + REPLY_TOKENS * price[1]) / MILLION
    return found


def estimate_runs(runs: Sequence[Run], cases: int, judges: Sequence[dict[str, Any]]) -> Estimate:
    """The same for runs, stored or not, that each take this many cases of one suite version."""
    version = runs[0].suite_version
    case_tokens, schema_tokens = _case_tokens(version), SCHEMA_TOKENS * version.is_sql
    grading = sum((registry.build(spec).most_calls() for spec in judges), Counter[str]())
    costs: defaultdict[Role, dict[str, ModelCost]] = defaultdict(dict)

    def add(model: str, role: Role, calls: int, sent: float, own: Mapping[str, Any]) -> int:
        """Count calls that each send this many tokens. Returns the tokens of each reply."""
        way = routed(route(model), own)
        limit = next(filter(None, map(way.parameters.get, _REPLY_LIMITS)), 0)
        reply: int = limit or REPLY_TOKENS
        cost = costs[role].setdefault(model, ModelCost(shown(model), role))
        cost.calls += calls
        cost.uncapped += 0 if limit else calls
        if (price := prices(way)) and cost.dollars is not None:
            cost.dollars += calls * (sent * price[0] + reply * price[1]) / MILLION
        else:
            cost.dollars = None
        return reply

    for run in runs:
        results, output_tokens = cases * run.trials, REPLY_TOKENS
        if use := run.prompt_use:
            prompt = use.spec.system + use.spec.template_for(version.is_sql)
            sent = case_tokens + schema_tokens + len(prompt) / _CHARACTERS_A_TOKEN
            output_tokens = add(run.solver_model, "solver", results, sent, run.parameters)
        elif run.solver_version:
            name = run.solver_version.head.name
            costs["solver"][name] = ModelCost(name, "solver", results, results, None)
        # A preference's grader reads a second output, and no schema.
        more = output_tokens if run.is_preference else schema_tokens
        sent = case_tokens + _INSTRUCTION_TOKENS + output_tokens + more
        for model, calls in grading.items():
            if grader := model or run.grader:
                own = run.grader_parameters if grader == run.grader else {}
                add(grader, "grader", calls * results, sent, own)
    models = [*costs["solver"].values(), *costs["grader"].values()]
    return Estimate(len(runs), cases, models, version.is_sql, "" in grading and not runs[0].grader)


def _case_tokens(version: SuiteVersion) -> float:
    as_text = (Coalesce(Length(Cast(name, TextField())), 0) for name in ("expected", "metadata"))
    length = sum(as_text, Length("input") + Length("context"))
    mean = version.cases.filter(position__lt=_MEASURED_CASES).aggregate(mean=Avg(length))["mean"]
    return float(mean or 0) / _CHARACTERS_A_TOKEN
