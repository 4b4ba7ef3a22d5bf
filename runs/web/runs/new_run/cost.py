"""The most that runs could cost: as if no case were proven, cached or decided by an early step."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Avg, TextField
from django.db.models.functions import Cast, Coalesce, Length

from judges.core.llm.prices import MILLION, prices
from judges.library.endpoints import route
from runs.suites.models import SuiteVersion

# The calls are counted exactly. Their length is not known beforehand, so these are generous.
REPLY_TOKENS = 1_000
_INSTRUCTION_TOKENS = 500
_SCHEMA_TOKENS = 3_000
_CHARACTERS_A_TOKEN = 3
_MEASURED_CASES = 2_000


@dataclass(frozen=True, slots=True)
class ModelCost:
    """`dollars` is None for a model with no known price."""

    model: str
    role: str
    calls: int
    dollars: float | None


@dataclass(frozen=True, slots=True)
class MostCost:
    models: list[ModelCost]

    @property
    def calls(self) -> int:
        return sum(each.calls for each in self.models)

    @property
    def dollars(self) -> float | None:
        amounts = [each.dollars for each in self.models if each.dollars is not None]
        return sum(amounts) if len(amounts) == len(self.models) else None


def most_cost(version: SuiteVersion, solving: Counter[str], grading: Counter[str]) -> MostCost:
    """The counters give the most calls to each model."""
    prompt = _case_tokens(version) + _INSTRUCTION_TOKENS + (_SCHEMA_TOKENS * version.is_sql)
    solvers = [_cost(model, "solver", calls, prompt) for model, calls in solving.items()]
    # A grader also reads the output.
    graders = [_cost(model, "grader", n, prompt + REPLY_TOKENS) for model, n in grading.items()]
    return MostCost(solvers + graders)


def _cost(model: str, role: str, calls: int, prompt_tokens: float) -> ModelCost:
    price = prices(route(model))
    each = price and (prompt_tokens * price[0] + REPLY_TOKENS * price[1]) / MILLION
    return ModelCost(model, role, calls, None if each is None else calls * each)


def _case_tokens(version: SuiteVersion) -> float:
    expected = Coalesce(Length(Cast("expected", TextField())), 0)
    cases = version.cases.filter(position__lt=_MEASURED_CASES)
    mean = cases.aggregate(mean=Avg(Length("input") + Length("context") + expected))["mean"]
    return float(mean or 0) / _CHARACTERS_A_TOKEN
