"""The queues of results that people work through, and the order of each."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL

from judges.core.outcome import Basis
from runs.accounts.models import User
from runs.results.index.filters import NO_CAUSE, ResultFilter
from runs.results.index.search import matching
from runs.results.models import Attention, Judgement, Result, Run, RunJudge
from runs.review import audits, opinions
from runs.review.models import Audit, Origin
from runs.suites import bulk
from runs.suites.identity import pair_cases

PAGE = 50


@dataclass(frozen=True)
class Queue(ABC):
    """Results for people to decide, in order, from these `runs` or, with none, from all.

    A `blind` queue shows nothing that a judge or a person said.
    """

    runs: Sequence[Run]

    source = Origin.PAGE
    blind = False
    quick_to_count = False

    @property
    def judge(self) -> str:
        """The judge whose verdicts it is about, if not the cases' own."""
        return ""

    @abstractmethod
    def results(self, skip: set[int]) -> Iterator[int]:
        """What is left, in order, read only as far as it is iterated."""

    def size(self) -> int:
        return sum(1 for _ in self.results(set()))

    @abstractmethod
    def why(self, result: Result) -> str:
        """Why this result is here."""


class Awaiting(Queue):
    """Results that need a person: the most urgent kind first, and within it the newest run."""

    quick_to_count = True

    def results(self, skip: set[int]) -> Iterator[int]:
        for level in Attention.values:
            for run, by_level in self._counts:
                if str(level) in by_level:
                    # SQLite uses the partial index only if it sees the index's own condition, which
                    # it would drop beside a constant.
                    equal = RawSQL("SELECT %s", [level])
                    urgent = Result.objects.filter(run=run, attention=equal, attention__gt=0)
                    yield from _in_order(urgent, skip)

    def size(self) -> int:
        return sum(sum(by_level.values()) for _, by_level in self._counts)

    def why(self, result: Result) -> str:
        return Attention(result.attention).label or "It needed a person"

    @cached_property
    def _counts(self) -> list[tuple[int, dict[str, int]]]:
        """As they stand when the queue is first read."""
        runs = Run.objects.filter(tally__has_key="attention").order_by("-pk")
        runs = runs.filter(pk__in=[run.pk for run in self.runs]) if self.runs else runs.listed()
        return list(runs.values_list("pk", "tally__attention"))


@dataclass(frozen=True)
class ComparedCases:
    """Only cases that the `others` have too: each of them, or with `any_one`, at least one.

    `was` is the verdict that the case must have there, or `opposite` for a pass against a fail.
    """

    others: Sequence[Run] = ()
    was: str = ""
    any_one: bool = False

    def apply(self, results: QuerySet[Result], run: Run) -> QuerySet[Result]:
        if self.was == "opposite":
            results = results.filter(verdict__in=opinions.DECIDED)
        matches = [self._paired(other, run) for other in self.others if other != run]
        return results.filter(Q(*matches, _connector=Q.OR if self.any_one else Q.AND))

    def describe(self) -> str:
        if not self.was:
            return ""
        said = "the opposite" if self.was == "opposite" else self.was
        if len(self.others) == 1:
            return f"{said} in {self.others[0].name}"
        return f"{said} in {'another' if self.any_one else 'every'} run"

    def _paired(self, other: Run, run: Run) -> Q:
        """The run's results whose case the other run has, with the verdict that is asked for."""
        wanted = opinions.DECIDED if self.was == "opposite" else [self.was]
        theirs = other.results.filter(verdict__in=wanted) if self.was else other.results.all()
        by_trial = other.trials == run.trials
        twins = theirs.filter(key=OuterRef("key"))
        if by_trial:
            twins = twins.filter(trial=OuterRef("trial"))
        if self.was == "opposite":
            twins = twins.exclude(verdict=OuterRef("verdict"))
        pairs = pair_cases(run.suite_version, other.suite_version)
        if not pairs.renumbered:
            return Q(Exists(twins))

        # The database can join only the cases that kept their ids.
        renumbered = Q(case__position__in=bulk.among(pairs.renumbered))
        places = bulk.among(pairs.places[position] for position in pairs.renumbered)
        columns = ("case__position", "trial", "verdict")
        said = defaultdict(set)
        for place, trial, verdict in theirs.filter(case__position__in=places).values_list(*columns):
            said[place, by_trial and trial].add(verdict)
        found = []
        for pk, at, trial, verdict in run.results.filter(renumbered).values_list("pk", *columns):
            there = said.get((pairs.places[at], by_trial and trial), set())
            if there - {verdict} if self.was == "opposite" else there:
                found.append(pk)
        return Q(Exists(twins), ~renumbered) | Q(pk__in=bulk.among(found))


@dataclass(frozen=True)
class Filtered(Queue):
    """Results that a filter lets through.

    Those that a person has decided, and errors that a retry could mend, are left out unless the
    filter asks for them. One on tags, or on their lack, is about decided cases too.
    """

    filter: ResultFilter
    pairing: ComparedCases

    @property
    def judge(self) -> str:
        return self.filter.judge

    def results(self, skip: set[int]) -> Iterator[int]:
        return chain.from_iterable(_in_order(self._of(run), skip) for run in self.runs)

    def size(self) -> int:
        return sum(self._of(run).count() for run in self.runs)

    def why(self, result: Result) -> str:
        attention = Attention(result.attention).label.lower()
        reasons = [self.filter.describe(), self.pairing.describe(), attention]
        return f"In your selection: {'; '.join(filter(None, reasons)) or 'every case'}"

    def _of(self, run: Run) -> QuerySet[Result]:
        chosen = self.filter
        results = matching(run, chosen).exclude(verdict="")
        on_tags = chosen.tag or chosen.proposed or chosen.cause == NO_CAUSE
        if not (chosen.reviewed or chosen.basis or on_tags):
            results = results.exclude(_decided(chosen.judge))
        if not chosen.state:
            results = results.exclude(retryable=True, verdict="inconclusive")
        return self.pairing.apply(results, run)


@dataclass(frozen=True)
class Sampled(Queue):
    """An audit's results that have no label, as drawn."""

    audit: Audit

    source = Origin.AUDIT
    blind = True

    def results(self, skip: set[int]) -> Iterator[int]:
        drawn = audits.each_drawn(self.audit, skip)
        return (each.result for each in drawn if each.label is None)

    def why(self, result: Result) -> str:
        return "Drawn at random"


@dataclass(frozen=True)
class Unchecked(Queue):
    """Other people's decisions that have no second opinion."""

    reviewer: User

    blind = True

    def results(self, skip: set[int]) -> Iterator[int]:
        """For each decision, oldest first, the newest result that shows it."""
        newest = self._verdicts().order_by("-result_id").values("result")[:1]
        decisions = opinions.unchecked(self.reviewer).annotate(result=Subquery(newest))
        return _paged(decisions.filter(result__isnull=False), "result", "pk", skip)

    def size(self) -> int:
        return opinions.unchecked(self.reviewer).filter(Exists(self._verdicts())).count()

    def why(self, result: Result) -> str:
        return "Someone else decided this, and their decision is hidden"

    def _verdicts(self) -> QuerySet[Judgement]:
        """The verdicts under the outer query's decision that their cases show as their own."""
        return _verdicts_in(self.runs).filter(judge=F("result__judge"), subject=OuterRef("subject"))


class Disputed(Queue):
    """Decisions that a second reviewer disagreed with."""

    source = Origin.DISPUTE

    def results(self, skip: set[int]) -> Iterator[int]:
        verdicts = _verdicts_in(self.runs)
        newest = verdicts.filter(subject=OuterRef("second__subject")).order_by("-result_id")
        disputed = opinions.disagreements(opinions.current()).order_by("pk")
        shown = disputed.values_list(Subquery(newest.values("result")[:1]), flat=True)
        return (result for result in dict.fromkeys(shown) if result and result not in skip)

    def why(self, result: Result) -> str:
        return "Two reviewers disagree"


def _decided(judge: str) -> Q:
    if not judge:
        return Q(basis=Basis.HUMAN.value, attention=0)
    own = Judgement.objects.filter(result=OuterRef("pk"), judge__name=judge)
    return Q(Exists(own.exclude(decision=None)))


def _in_order(results: QuerySet[Result], skip: set[int]) -> Iterator[int]:
    return _paged(results, "pk", "position", skip)


def _paged(rows: QuerySet[Any], column: str, order: str, skip: set[int]) -> Iterator[int]:
    after, size = -1, PAGE
    while True:
        rest = rows.filter(**{f"{order}__gt": after}).order_by(order)
        page = list(rest.values_list(column, order)[:size])
        yield from (result for result, _ in page if result not in skip)
        if len(page) < size:
            return
        after, size = page[-1][1], size * 4


def _verdicts_in(runs: Sequence[Run]) -> QuerySet[Judgement]:
    """The verdicts of these runs, or of all, to be looked up by subject."""
    if not runs:
        return Judgement.objects.all()
    # Adding nothing keeps the planner from reading a whole run to find a few decisions.
    uses = RunJudge.objects.filter(run__in=runs).values("pk")
    return Judgement.objects.alias(use=F("judge") + 0).filter(use__in=uses)
