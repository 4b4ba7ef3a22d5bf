"""How often a preference judge chooses what people voted for."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from judges.core.llm.scripted import shown
from judges.core.scorers.preference import Preferred
from judges.core.text import counted
from judges.library.models import JudgeVersion
from runs.reports.preferences.figures import voted_pairs
from runs.reports.rates import percent, span
from runs.reports.statistics.intervals import Interval, wilson
from runs.results.models import OutputPair, Preference, Run


@dataclass(frozen=True, slots=True)
class VoteAgreement:
    """One version of a judge, with one grader, on the pairs that people voted on.

    `choices` counts them by the grader's choice and people's. A grader whose choice changed with
    the order has no preference, so it agrees only with a vote for a tie.
    """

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


def vote_agreements(version: JudgeVersion, run: Run | None = None) -> list[VoteAgreement]:
    """For each grader that it has been used with, the latest used first.

    With `run`, only its own pairs count: it is a preference, or one of a preference's two runs.
    """
    used = Preference.objects.filter(run__judges__version=version).select_related("run")
    if run:
        used = used.filter(Q(run=run) | Q(base=run) | Q(other=run))
    by_grader = defaultdict(list)
    for preference in used.order_by("-pk"):
        by_grader[shown(version.spec.get("model") or preference.run.grader)].append(preference)
    found = []
    for grader, preferences in by_grader.items():
        voted = voted_pairs(OutputPair.objects.filter(preference__in=preferences))
        # A pair that was judged more than once counts once, as it was judged last.
        latest = {each.subject: (each.grader, each.people) for each in voted if each.grader}
        found.append(VoteAgreement(grader, Counter(latest.values()), preferences))
    return found


def vote_agreement_json(version: JudgeVersion, grader: str, run: Run | None) -> dict[str, Any]:
    """As `agreement_json` gives it for other judges. The grader defaults to the latest used."""
    used = (each for each in vote_agreements(version, run) if shown(grader) in ("", each.grader))
    found = next(used, VoteAgreement(shown(grader), Counter(), []))
    words = "Nobody has voted on a pair that it judged. Vote on Compare's Preferences tab."
    if found.agreement is not None:
        kappa = "needs votes both ways" if found.kappa is None else f"{found.kappa:.2f}"
        words = (
            f"{percent(found.agreement)} agree ({found.agreed:,} of {counted(found.size, 'vote')}; "
            f"{span(found.interval)}), kappa {kappa}"
        )
    by = f", graded by {found.grader}" if found.grader else ""
    return {
        "labels": found.size,
        "agreement": found.agreement,
        "kappa": found.kappa,
        "interval": list(found.interval) if found.size else None,
        "unscored": 0,
        "inconsistent": found.inconsistent,
        "judge": version.head.name,
        "version": version.number,
        "grader": found.grader,
        "text": f"{version.head.name}, version {version.number}{by}\n  {words}",
    }
