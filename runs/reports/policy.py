"""A suite's lenient differences: the choice on each, how many results have it, and an example."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from django.db.models import Count
from django.db.models.fields.json import KT

from judges.core.policy import LENIENT_FLAGS, Choice
from runs.results.index.cache import cached, identity
from runs.results.index.filters import ResultFilter
from runs.results.index.search import matching
from runs.results.models import Judgement, Run
from runs.results.policy import following
from runs.suites.models import PolicyChoice, Suite
from runs.suites.policy import latest_choices


class Example(NamedTuple):
    result: int
    question: str
    difference: str


@dataclass(frozen=True, slots=True)
class LenientDifference:
    """`counts` has its results by run, newest first. `unlike` counts runs with another choice."""

    flag: str
    chosen: PolicyChoice | None
    counts: dict[int, int]
    unlike: int

    @property
    def choice(self) -> str:
        return self.chosen.choice if self.chosen else Choice.ASK.value

    @property
    def results(self) -> int:
        return sum(self.counts.values())

    @property
    def newest_run(self) -> int | None:
        return next(iter(self.counts), None)

    @property
    def in_newest_run(self) -> int:
        return next(iter(self.counts.values()), 0)

    def as_json(self) -> dict[str, Any]:
        return {
            "flag": self.flag,
            "choice": self.choice,
            "by": self.chosen and str(self.chosen.author or ""),
            "made": self.chosen and self.chosen.made,
            "results": self.results,
        }


class SuitePolicy(NamedTuple):
    """`settling` runs are still taking on a choice, and `fixed` ones do so only if re-scored."""

    differences: list[LenientDifference]
    settling: int
    fixed: int

    def as_json(self) -> dict[str, Any]:
        listed = [difference.as_json() for difference in self.differences]
        return {"differences": listed, "settling": self.settling}

    def examples(self) -> dict[str, Example]:
        """By flag, its first result in the newest run that has one."""
        wanted = {each.flag: each.newest_run for each in self.differences if each.newest_run}
        runs = Run.objects.select_related("suite_version").in_bulk(wanted.values())
        found = {flag: _example(runs[pk], flag) for flag, pk in wanted.items() if pk in runs}
        return {flag: example for flag, example in found.items() if example}


def suite_policy(suite: Suite) -> SuitePolicy:
    reached, fixed = following(Run.objects.filter(suite_version__head=suite, tryout_of=None))
    policies = reached.values_list("policy").annotate(Count("pk"), Count("settling_from"))
    flags = reached.order_by("-pk").values_list("pk", KT("tally__flags"))
    flagged = [(pk, orjson.loads(counts)) for pk, counts in flags if counts]
    latest, differences = latest_choices(suite.pk), []
    for flag in LENIENT_FLAGS:
        choice = latest[flag].choice if flag in latest else Choice.ASK
        counts = {pk: own[flag] for pk, own in flagged if flag in own}
        unlike = sum(runs for policy, runs, _ in policies if policy.get(flag, Choice.ASK) != choice)
        differences.append(LenientDifference(flag, latest.get(flag), counts, unlike))
    return SuitePolicy(differences, sum(settling for *_, settling in policies), fixed.count())


def _example(run: Run, flag: str) -> Example | None:
    def read() -> Example | None:
        first = matching(run, ResultFilter(flag=flag)).order_by("position").values("pk")[:1]
        flagged = Judgement.objects.filter(result__in=first, flags__contains=f",{flag},")
        if not (judgement := next(iter(flagged.select_related("trail", "result__case")), None)):
            return None
        outcome = judgement.trail.outcome
        step = next((step for step in outcome.trail if flag in step.flags), outcome)
        return Example(judgement.result_id, judgement.result.case.question, step.explanation)

    return cached(("lenient example", identity(run), flag), read, run.revision)
