"""A preference's counts and win rate. They come from its run's tally and from the votes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet

from judges.core.llm.scripted import shown
from judges.core.scorers.preference import IDENTICAL, LONGER_WON, SHORTER_WON, Preferred
from judges.core.text import counted
from runs.reports.compare import findings
from runs.reports.rates import percent, span
from runs.reports.statistics.intervals import Interval, unrelated
from runs.reports.statistics.paired import Difference, difference, holm
from runs.results.models import OutputPair, Preference, Result, Run, RunJudge, State
from runs.review import votes
from runs.suites import bulk


class Voted(NamedTuple):
    """A pair that people voted on. `grader` is None where the grader has made no choice."""

    result: int
    position: int
    subject: str
    people: Preferred
    grader: Preferred | None
    other_longer: int


def voted_pairs(pairs: QuerySet[OutputPair]) -> list[Voted]:
    """Those of the pairs that have votes, oldest preference first."""
    leads = votes.leads(pairs)
    columns = ("pk", "result__position", "subject", "other_leads", "other_longer")
    rows = pairs.filter(subject__in=bulk.among(leads)).values_list(
        *columns, "result__judgements__category"
    )
    found = []
    for pk, position, subject, other_leads, longer, said in sorted(rows):
        people, grader = (
            Preferred.of(leads[subject] * other_leads),
            Preferred(said) if said else None,
        )
        found.append(Voted(pk, position, subject, people, grader, longer))
    return found


@dataclass(frozen=True)
class Figures:
    """A win is for `other`. With `swapped`, that is the run which the preference has as base."""

    preference: Preference
    swapped: bool = False

    @property
    def run(self) -> Run:
        return self.preference.run

    @property
    def base(self) -> Run:
        return self.preference.other if self.swapped else self.preference.base

    @property
    def other(self) -> Run:
        return self.preference.base if self.swapped else self.preference.other

    @cached_property
    def judge(self) -> RunJudge | None:
        return self.run.judges.select_related("version").first()

    @property
    def grader(self) -> str:
        """The model that its judge asks."""
        return shown(self.judge.spec.get("model") or self.run.grader) if self.judge else ""

    @cached_property
    def voted(self) -> list[Voted]:
        return voted_pairs(self.preference.pairs.all())

    def as_seen(self, stored: Preferred) -> Preferred:
        """A stored choice from this side, or the other way round."""
        return stored.opposite if self.swapped else stored

    @cached_property
    def by_grader(self) -> Counter[Preferred]:
        """The choices before any vote, as they are stored. Identical outputs tie with no judge."""
        if not self.judge:
            return Counter({Preferred.TIE: self.preference.identical})
        tally = self.run.tally.get("judges", {}).get(self.judge.name, {})
        return Counter({Preferred(name): n for name, n in tally.get("categories", {}).items()})

    @cached_property
    def counts(self) -> dict[Preferred, int]:
        """The choices, with people's in place of the grader's."""
        counts = self.by_grader + Counter(each.people for each in self.voted)
        counts -= Counter(each.grader for each in self.voted if each.grader)
        return {choice: counts[self.as_seen(choice)] for choice in Preferred}

    @property
    def decided(self) -> int:
        return sum(self.counts.values())

    @property
    def undecided(self) -> int:
        """Pairs with no vote that the grader has yet to judge, or failed on."""
        return max(self.run.total - self.decided, 0)

    @property
    def to_vote(self) -> int:
        return self.run.total - self.preference.identical - len(self.voted)

    @cached_property
    def errors(self) -> int:
        """Undecided pairs that asking again could decide."""
        unjudged = bulk.among(each.result for each in self.voted if not each.grader)
        return self.run.errors - Result.objects.filter(pk__in=unjudged, retryable=True).count()

    @property
    def _tied_unasked(self) -> int:
        """The pairs of identical outputs that are among the decided."""
        if not self.judge:
            return self.preference.identical
        return int(self.run.tally.get("flags", {}).get(IDENTICAL, 0))

    @cached_property
    def sample_size(self) -> int:
        """The decided pairs that differ, and the same share of the identical ones.

        Identical outputs tie at once, so counting them all would pull a sample towards a tie.
        """
        identical = self.preference.identical
        if not (differing := self.run.total - identical):
            return self.decided
        decided = self.decided - self._tied_unasked
        return decided + round(identical * min(decided / differing, 1))

    @cached_property
    def difference(self) -> Difference:
        """The share of wins less the share of losses, with the exact sign test."""
        wins, losses = self.counts[Preferred.WIN], self.counts[Preferred.LOSS]
        return difference(+unrelated({1: wins, -1: losses, 0: self.sample_size - wins - losses}))

    @property
    def win_rate(self) -> float | None:
        """A tie or an inconsistent pair counts as half a win."""
        return (1 + self.difference.value) / 2 if self.sample_size else None

    @property
    def interval(self) -> Interval:
        return Interval(*((1 + end) / 2 for end in self.difference.interval))

    @cached_property
    def changed_with_order(self) -> float | None:
        """The share of the pairs that the grader judged on which its two replies disagree."""
        asked = self.by_grader.total() - self._tied_unasked
        return self.by_grader[Preferred.INCONSISTENT] / asked if asked else None

    @cached_property
    def longer_won(self) -> float | None:
        """Among the grader's wins and losses, or with no judge people's, that differ in length."""
        if self.judge:
            flags = self.run.tally.get("flags", {})
            won = Counter({1: flags.get(LONGER_WON, 0), -1: flags.get(SHORTER_WON, 0)})
        else:
            won = Counter(each.people.gain * each.other_longer for each in self.voted)
        return won[1] / (won[1] + won[-1]) if won[1] + won[-1] > 0 else None

    @property
    def sentence(self) -> str:
        """The answer to "which is preferred?"."""
        if self.win_rate is None:
            return f"No pair{' that differs' * bool(self.decided)} is decided yet."
        base, other = findings.names([self.base, self.other])
        rate, interval, name = self.win_rate, self.interval, other
        if self.difference.significant and rate < 0.5:
            rate, interval, name = 1 - rate, Interval(1 - interval.high, 1 - interval.low), base
        figure = f"a win rate of {percent(rate)} (95% interval {span(interval)})"
        if self.difference.significant:
            return f"{name} is preferred, with {figure}."
        return f"We cannot tell which is preferred: {other} has {figure}."

    @property
    def notes(self) -> list[str]:
        """What the counts leave out or rest on."""
        lines = (
            (len(self.voted), "decided by people's votes"),
            (self.preference.identical, "with identical outputs: a tie, with no call"),
            (self.errors, "left undecided by an outage or an unreadable reply"),
            (self.undecided - self.errors, "not decided" if self.judge else "with no vote yet"),
            (self.preference.left_out, "left out: a run has no output, or had another question"),
        )
        notes = [f"{counted(count, 'case')} {fate}." for count, fate in lines if count > 0]
        if 0 < self.sample_size != self.decided:
            notes.append(
                "In the win rate, identical cases count in step with how many others are decided."
            )
        if max(self.base.trials, self.other.trials) > 1:
            notes.append(
                "Each case counts once, with each run's earliest trial that has an output."
            )
        return notes + ["The grader is a script, not a model."] * self.run.scripted_grader

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.run.pk,
            "base": self.base.pk,
            "other": self.other.pk,
            "judge": self.judge and self.judge.name,
            "grader": self.grader,
            "state": str(self.run.state),
            "reason": self.run.reason,
            "pairs": self.run.total,
            "scored": self.run.scored,
            "wins": self.counts[Preferred.WIN],
            "losses": self.counts[Preferred.LOSS],
            "ties": self.counts[Preferred.TIE],
            "inconsistent": self.counts[Preferred.INCONSISTENT],
            "undecided": self.undecided,
            "errors": self.errors,
            "left_out": self.preference.left_out,
            "votes": len(self.voted),
            "win_rate": self.win_rate,
            "interval": list(self.interval),
            "p_value": self.difference.p_value,
            "significant": self.difference.significant,
            "changed_with_order": self.changed_with_order,
            "longer_won": self.longer_won,
            "calls": self.run.calls,
            "reused_replies": self.run.reused_replies,
            "spent": None if self.run.unpriced else self.run.spent,
        }

    def in_words(self) -> str:
        """The lines that the command prints."""
        base, other = findings.names([self.base, self.other])
        chooser = "the grader's" if self.judge else "the"
        shares = (
            (self.changed_with_order, "The grader's choice changed with the order in {}."),
            (self.longer_won, f"The longer output won {{}} of {chooser} wins and losses."),
        )
        counts = "{:,} won, {:,} lost, {:,} tied, {:,} inconsistent".format(*self.counts.values())
        lines = [
            f"{other} against {base}" + (f", judged by {self.judge.name}" if self.judge else ""),
            self.sentence,
            *([f"{counts}; {findings.p_value(self.difference)}."] if self.decided else []),
            *(text.format(percent(share)) for share, text in shares if share is not None),
            *self.notes,
        ]
        if self.run.state in (State.PAUSED, State.CANCELLED):
            lines.append(f"It is {self.run.state}. {self.run.reason}".strip())
        return "\n  ".join(lines)


def with_adjusted(reports: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Preferences' JSON, with p-values that allow for setting several runs against one base."""
    adjusted = holm([each["p_value"] for each in reports])
    return [each | {"adjusted_p_value": p} for each, p in zip(reports, adjusted, strict=True)]
