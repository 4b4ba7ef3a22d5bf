"""A preference's pairs of outputs, with the grader's two rationales and people's votes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from judges.core.errors import BadInput
from judges.core.outcome import Outcome, Verdict
from judges.core.scorers.preference import Preferred
from runs.reports.preferences.figures import Figures
from runs.results.models import Judgement, OutputPair, Result, Vote
from runs.suites import bulk

ALL, VOTED, ERRORS = "all", "voted", "errors"


class Reply(NamedTuple):
    """What the grader said in one order. With no `choice`, `outcome` says what went wrong."""

    other_first: bool
    choice: Preferred | None
    outcome: Outcome


class JudgedPair(NamedTuple):
    """`result` is the preference's own, and holds the case."""

    result: Result
    subject: str | None
    base: Result
    other: Result
    grader: Preferred | None
    replies: list[Reply]
    people: Preferred | None
    voters: list[str]

    @property
    def choice(self) -> Preferred | None:
        return self.people or self.grader

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.result.key,
            "input": self.result.case.input,
            "base_output": self.base.answer and self.base.answer.text,
            "other_output": self.other.answer and self.other.answer.text,
            "choice": self.choice and self.choice.value,
            "grader": self.grader and self.grader.value,
            "vote": self.people and self.people.value,
            "replies": [
                {
                    "first": "other" if reply.other_first else "base",
                    "choice": reply.choice and reply.choice.value,
                    "reason": reply.outcome.explanation,
                }
                for reply in self.replies
            ],
        }


def selections(figures: Figures) -> dict[str, int]:
    """The ways to narrow the list, with how many pairs each has."""
    failed = figures.run.scored - figures.by_grader.total() if figures.judge else 0
    extra = {VOTED: len(figures.voted), ERRORS: failed}
    return {
        ALL: figures.run.total,
        **{choice.value: count for choice, count in figures.counts.items()},
        **{name: count for name, count in extra.items() if count},
    }


def positions(figures: Figures, show: str, start: int, count: int) -> list[int]:
    """The positions of a selection's first pairs from `start`."""
    if show == ALL:
        return list(range(start, min(start + count, figures.run.total)))
    if show not in (*Preferred, VOTED, ERRORS):
        raise BadInput(f"show must be one of {', '.join((ALL, *Preferred, VOTED, ERRORS))}.")
    voted = [each for each in figures.voted if show in (VOTED, figures.as_seen(each.people))]
    found = _by_grader(figures, show).filter(position__gte=start).order_by("position")
    return sorted(
        [each.position for each in voted if each.position >= start]
        + list(found.values_list("position", flat=True)[:count])
    )[:count]


def _by_grader(figures: Figures, show: str) -> QuerySet[Result]:
    """The results that the grader's choice puts in a selection."""
    results = figures.run.results
    if show == ERRORS:
        return results.filter(verdict=Verdict.INCONCLUSIVE, judgements__category="")
    if show == VOTED or not figures.by_grader[choice := figures.as_seen(Preferred(show))]:
        return results.none()
    if not figures.judge:
        return results.filter(pair__preference=figures.preference, pair__subject=None)
    judged = results.filter(verdict=choice.verdict, judgements__category=choice)
    return judged.exclude(pk__in=bulk.among(each.result for each in figures.voted))


def judged_pairs(figures: Figures, places: Sequence[int]) -> list[JudgedPair]:
    """The pairs at these positions, in order."""
    at_places = figures.run.results.filter(position__in=bulk.among(places))
    # With a subquery beside this many joins, PostgreSQL would join every pair first.
    results = list(at_places.values_list("pk", flat=True))
    pairs = OutputPair.objects.filter(result__in=results).order_by("pk")
    pairs = pairs.select_related(*OutputPair.SHOWN)
    stored = Judgement.objects.filter(result__in=results).select_related("trail")
    outcomes = {each.result_id: each.trail.outcome for each in stored}
    people = {each.result: figures.as_seen(each.people) for each in figures.voted}
    voters = defaultdict(list)
    cast = Vote.objects.filter(subject__in=[pair.subject for pair in pairs]).order_by("made")
    for subject, name in cast.values_list("subject", "author__username"):
        voters[subject].append(name or "a former user")

    def choice_in(outcome: Outcome | None) -> Preferred | None:
        return (
            figures.as_seen(Preferred(outcome.category)) if outcome and outcome.category else None
        )

    found = []
    for pair in pairs:
        outcome = outcomes.get(pair.pk)
        steps = outcome.trail if outcome and pair.subject else ()
        # The base's output is shown first, and then the other's.
        replies = [
            Reply(bool(order) != figures.swapped, choice_in(step), step)
            for order, step in enumerate(steps)
        ]
        sides = (pair.other, pair.base) if figures.swapped else (pair.base, pair.other)
        grader = choice_in(outcome) if pair.subject else Preferred.TIE
        found.append(
            JudgedPair(
                pair.result,
                pair.subject,
                *sides,
                grader,
                sorted(replies, key=lambda reply: reply.other_first),
                people.get(pair.pk),
                voters[pair.subject or ""],
            )
        )
    return found
