"""Which runs to list, and in what order. The page, the API, the command and Python all ask here."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, Self

from django.db import connection
from django.db.models import BooleanField, Expression, F, FloatField, Q, QuerySet, Value, Window
from django.db.models.expressions import RawSQL
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Greatest, Lower, RowNumber
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from judges.core.errors import BadInput
from judges.core.llm.scripted import shown
from judges.core.text import storable, whole_number_in
from runs.results.models import Run
from runs.solvers.models import SolverVersion

MOST_CONDITIONS = 20
NEWEST_FIRST = "-started"

Text = Annotated[str, Field(max_length=1200), AfterValidator(storable)]
Sort = Literal[
    "started", "-started", "name", "-name", "suite", "-suite", "pass_rate", "-pass_rate"
]  # fmt: skip

_PASSED = Coalesce(Cast(KT("tally__counts__pass"), FloatField()), Value(0.0))
_SORTED_BY: dict[str, F | Expression] = {
    "started": F("pk"),
    "name": Lower("name"),
    "suite": Lower("suite_version__head__name"),
    "pass_rate": _PASSED / Cast(Greatest("total", Value(1)), FloatField()),
}


class RunFilter(BaseModel):
    """A run must meet every condition that is given."""

    model_config = ConfigDict(defer_build=True)

    q: Text = Field("", description="Words of its name, suite, model or tags, or its number")
    tag: list[Text] = Field(
        [], max_length=MOST_CONDITIONS, description="KEY=VALUE, or KEY for any value; repeatable"
    )
    name: Text = Field("", description="Its whole name")
    suite: Text = Field("", description="Its suite's name")
    model: Text = Field("", description="Its solver's model or name, or else its tag `model`")
    person: Text = Field("", description="Who started it")
    since: date | None = Field(None, description="Started on this day (UTC) or later")
    until: date | None = Field(None, description="Started on this day (UTC) or earlier")
    state: Literal["running", "paused", "cancelled", "done"] | None = None
    archived: Literal["no", "yes", "any"] = Field("no", description="Whether it is archived")
    sort: Sort = Field("-started", description="A minus sign puts the greatest first")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From values by name, of which empty ones do not count. Raises BadInput."""
        if unknown := given.keys() - cls.model_fields.keys():
            raise BadInput(f"Runs cannot be found by {min(unknown)!r}.")
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            [first, *_] = error.errors()
            raise BadInput(f"{first['loc'][0]}: {first['msg']}.") from None

    @property
    def conditions(self) -> dict[str, Any]:
        """Those that are given, as JSON values."""
        return self.model_dump(
            mode="json", exclude_defaults=True, include={*RunFilter.model_fields}
        )

    @property
    def order(self) -> str:
        """The unique integer by which pages of `ordered` are found."""
        return "-pk" if self.sort == NEWEST_FIRST else "place"

    def ordered(self, runs: QuerySet[Run] | None = None) -> QuerySet[Run]:
        """The runs that match, out of these or else those that lists show."""
        found = self.matching(runs)
        if self.sort != NEWEST_FIRST:
            key = _SORTED_BY[self.sort.removeprefix("-")]
            keys = [key.desc() if self.sort.startswith("-") else key.asc(), F("pk").desc()]
            found = found.annotate(place=Window(RowNumber(), order_by=keys))
        return found.order_by(self.order)

    def matching(self, runs: QuerySet[Run] | None = None) -> QuerySet[Run]:
        if runs is None:
            runs = Run.objects.listed({"no": False, "yes": True, "any": None}[self.archived])
        exact = {
            "name": self.name,
            "suite_version__head__name": self.suite,
            "author__username": self.person,
            "state": self.state,
            "created__gte": self.since and datetime.combine(self.since, time.min, UTC),
            "created__lte": self.until and datetime.combine(self.until, time.max, UTC),
        }
        runs = runs.filter(**{lookup: value for lookup, value in exact.items() if value})
        runs = runs.filter(*map(_tagged, filter(None, self.tag)))
        if self.model:
            solvers = [pk for pk, names in solver_names().items() if self.model in names]
            runs = runs.filter(Q(solver_version__in=solvers) | _tagged(f"model={self.model}"))
        return runs.filter(_searched(self.q)) if self.q.strip() else runs


def solver_names() -> dict[int, tuple[str, str]]:
    """By solver version: its model, or its name if it has none, and its name."""
    versions = SolverVersion.objects.values_list("pk", KT("spec__model"), "head__name")
    return {pk: (shown(model or name), name) for pk, model, name in versions}


def _searched(phrase: str) -> Q:
    """Every word is somewhere, or the whole is a tag. A word with `=` means a whole tag."""
    solvers, found = solver_names(), Q()
    for word in phrase.split()[:MOST_CONDITIONS]:
        named = [pk for pk, names in solvers.items() if word.lower() in " ".join(names).lower()]
        somewhere = (
            Q(name__icontains=word)
            | Q(suite_version__head__name__icontains=word)
            | Q(solver_version__in=named)
            | _tag_like(word, whole="=" in word.strip("="))
        )
        if number := whole_number_in(word.removeprefix("#")):
            somewhere |= Q(pk=number)
        found &= somewhere
    return found | _tag_like(phrase.strip(), whole=True)


def _tagged(written: str) -> Q:
    key, equals, value = (part.strip() for part in written.partition("="))
    return _any_tag("key = %s AND value = %s", key, value) if equals else _any_tag("key = %s", key)


def _tag_like(text: str, whole: bool) -> Q:
    pattern = connection.ops.prep_for_like_query(text)
    condition = r"UPPER(key || '=' || value) LIKE UPPER(%s) ESCAPE '\'"
    return _any_tag(condition, pattern if whole else f"%{pattern}%")


def _any_tag(condition: str, *values: str) -> Q:
    """Django's lookups would read a key such as `2024` as a place in a list."""
    each = "json_each" if connection.vendor == "sqlite" else "jsonb_each_text"
    sql = f"EXISTS (SELECT 1 FROM {each}(results_run.tags) WHERE {condition})"
    return Q(RawSQL(sql, values, BooleanField()))
