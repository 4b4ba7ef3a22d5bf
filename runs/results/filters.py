"""One filter over a run's results, written as a query string."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self
from urllib.parse import urlencode

from django.db.models import Exists, OuterRef, Q, QuerySet

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Verdict, verdict_word
from judges.core.text import storable
from runs.results.expressions import Contains, case_contains, case_field
from runs.results.models import Judgement, Result
from runs.results.models.result import CHANGED, FLAGGED, RETRYABLE

METADATA = "meta."
LONGEST = 500
MOST_FIELDS = 10

# Each value's wording, and its condition on a result or a judgement.
REVIEWED = {
    "awaiting": ("awaiting review", Q(attention__gt=0)),
    "yes": ("reviewed", Q(basis=Basis.HUMAN.value)),
    "no": ("not reviewed", ~Q(basis=Basis.HUMAN.value)),
    "changed": ("changed by review", CHANGED),
}
STATES = {
    "pending": ("not scored yet", Q(verdict="")),
    "error": ("with an error to retry", RETRYABLE),
}
_CHOICES: dict[str, list[str]] = {
    "verdict": list(Verdict),
    "machine": list(Verdict),
    "basis": list(Basis),
    "reviewed": list(REVIEWED),
    "state": list(STATES),
}
_WORDING = {
    "verdict": "{}",
    "machine": "{} before review",
    "basis": "basis {}",
    "flag": "flagged {}",
    "step": "decided by {}",
    "category": "category {}",
    "judge": "judge {}",
    "q": "containing “{}”",
}


@dataclass(frozen=True, slots=True)
class ResultFilter:
    """Conditions that must all hold. An empty one is not applied.

    `machine` is the verdict before review. With a `judge`, the conditions on a verdict are about
    that judge's and not the case's. `q` is looked for in the id, input, expected answer and
    output. `metadata` may name `database`; an empty value finds the cases that lack the field.
    """

    verdict: str = ""
    machine: str = ""
    basis: str = ""
    flag: str = ""
    step: str = ""
    category: str = ""
    reviewed: str = ""
    state: str = ""
    judge: str = ""
    q: str = ""
    metadata: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, query: Mapping[str, Any]) -> Self:
        """Read the parameters that name a condition, and ignore the rest."""
        given = {name: _checked(name, query.get(name)).strip() for name in _WORDING | _CHOICES}
        metadata = {
            _checked("A field's name", name.removeprefix(METADATA)): _checked(name, query[name])
            for name in query
            if name.startswith(METADATA)
        }
        if len(metadata) > MOST_FIELDS:
            raise BadInput(f"A filter can name at most {MOST_FIELDS} metadata fields.")
        return cls(**given, metadata=metadata)

    def __bool__(self) -> bool:
        return bool(self.parameters())

    def parameters(self) -> dict[str, str]:
        fields = asdict(self)
        metadata = {METADATA + name: value for name, value in fields.pop("metadata").items()}
        return {name: value for name, value in fields.items() if value} | metadata

    def query(self) -> str:
        return urlencode(self.parameters())

    def describe(self) -> str:
        return ", ".join(wording(name, value) for name, value in self.parameters().items())

    def apply(self, results: QuerySet[Result]) -> QuerySet[Result]:
        # A result that is not scored has no judgement to ask.
        if (self.judge or self.category) and self.state != "pending":
            judgements = Judgement.objects.filter(self._on_ruling(), result=OuterRef("pk"))
            if self.judge:
                judgements = judgements.filter(judge__name=self.judge)
            if self.category:
                judgements = judgements.filter(category=self.category)
            results = results.filter(Exists(judgements))
        else:
            results = results.filter(self._on_ruling())
        for number, (name, value) in enumerate(self.metadata.items()):
            text = case_field(name, through="case__")
            results = results.alias(**{f"meta_{number}": text}).filter(**{f"meta_{number}": value})
        return results.filter(_containing(self.q)) if self.q else results

    def _on_ruling(self) -> Q:
        equal = {
            "verdict": self.verdict,
            "machine_verdict": self.machine,
            "basis": self.basis,
            "step": self.step,
            "flags__contains": self.flag and f",{self.flag},",
        }
        condition = Q(**{lookup: value for lookup, value in equal.items() if value})
        if self.flag:
            condition &= FLAGGED
        if self.step:
            condition &= ~Q(machine_verdict=Verdict.INCONCLUSIVE.value)
        if self.reviewed:
            condition &= REVIEWED[self.reviewed][1]
        if self.state:
            condition &= STATES[self.state][1]
        return condition


def wording(name: str, value: str) -> str:
    """One condition, for people."""
    if name.startswith(METADATA):
        name = name.removeprefix(METADATA)
        return f"{name} is {value}" if value else f"no {name}"
    if name in _WORDING:
        return _WORDING[name].format(
            verdict_word(value) if name in ("verdict", "machine") else value
        )
    return (REVIEWED | STATES)[value][0]


def _checked(name: str, value: object) -> str:
    text = storable("" if value is None else str(value))
    if len(text) > LONGEST:
        raise BadInput(f"{name[:40]} is longer than {LONGEST} characters.")
    if text and name in _CHOICES and text not in _CHOICES[name]:
        raise BadInput(f"{name} must be one of {', '.join(_CHOICES[name])}, not {text!r}.")
    return text


def _containing(text: str) -> Q:
    return case_contains(text, through="case__") | Q(Contains("answer__text", text))
