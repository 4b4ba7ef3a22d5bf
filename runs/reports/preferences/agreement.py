"""How often a preference judge chooses what people voted for."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Q

from judges.core.llm.scripted import shown
from judges.core.scorers.preference import Preferred
from judges.library.models import Judge
from runs.reports.preferences.figures import voted_pairs
from runs.reports.statistics.intervals import Interval, wilson
from runs.results.models import OutputPair, Preference, Run


@dataclass(frozen=True, slots=True)
class VoteAgreement:
    """One version of a judge, with one grader, on the pairs that people voted on.

    `choices` counts them by the grader's choice and people's. A grader whose choice changed with
    the order has no preference, so it agrees only with a vote for a tie.
    """

    version: int
    grader: str
    choices: Counter[tuple[Preferred, Preferred]]
    preferences: list[Preference]

    @property
    def size(self) -> int:
        return self.choices.total()

    @property
    def agreed(self) -> int:
        return sum(n for (said, voted), n in self.choices.items() if said.gain == voted.gain)

    @property
    def inconsistent(self) -> int:
        return sum(n for (said, _), n in self.choices.items() if said is Preferred.INCONSISTENT)

    @property
    def agreement(self) -> float | None:
        return self.agreed / self.size if self.size else None

    @property
    def interval(self) -> Interval:
        return wilson(self.agreed, self.size)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa over win, loss and neither. Undefined if both always chose the same one."""
        grader, people = (Counter(each[n].gain for each in self.choices.elements()) for n in (0, 1))
        by_chance = sum(grader[gain] * people[gain] for gain in grader)
        possible = self.size**2 - by_chance
        return (self.agreed * self.size - by_chance) / possible if possible else None


def vote_agreements(judge: Judge, run: Run | None = None) -> list[VoteAgreement]:
    """For each version and grader that has been used, the latest used first.

    With `run`, only its own pairs count: it is a preference, or one of a preference's two runs.
    """
    used = Preference.objects.filter(run__judges__version__head=judge)
    if run:
        used = used.filter(Q(run=run) | Q(base=run) | Q(other=run))
    groups = defaultdict(list)
    for each in used.select_related("run", "base", "other").prefetch_related(
        "run__judges__version"
    ).order_by("-pk"):  # fmt: skip
        [use] = each.run.judges.all()
        assert use.version
        groups[use.version.number, shown(use.spec.get("model") or each.run.grader)].append(each)
    found = []
    for (version, grader), preferences in groups.items():
        voted = voted_pairs(OutputPair.objects.filter(preference__in=preferences))
        # A pair that was judged more than once counts once, as it was judged last.
        latest = {each.subject: (each.grader, each.people) for each in voted if each.grader}
        found.append(VoteAgreement(version, grader, Counter(latest.values()), preferences))
    return found
