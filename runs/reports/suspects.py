"""Signs that the suite, not the model, is at fault."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import F
from django.db.models.functions import Left

from judges.core.digest import digest
from judges.core.stored import load_outcome
from runs.reports.alignment import align
from runs.reports.cases import results_at, speaking
from runs.reports.fetch import identity, recalled, remembered
from runs.reports.leaderboard import Entry
from runs.reports.masks import Mask
from runs.results.models import Result, Run
from runs.suites.models import SuiteVersion

# How many outputs are read for one page of suspects.
OUTPUTS_A_PAGE = 1000
LONGEST_OUTPUT = 2000

HEALTH = {
    "broken-gold": "The gold query does not run",
    "empty-gold": "The gold query returns no rows",
    "gold-tie": "The gold query's LIMIT cuts through a tie",
    "clock": "The result depends on today's date or time",
    "random": "The result depends on chance",
}


class Ailment(NamedTuple):
    """Cases with one flag, as seen in the run that has the most."""

    flag: str
    meaning: str
    cases: int
    run: Run


class Suspect(NamedTuple):
    """A case that `runs` runs fail, `agreeing` of them with the same answer, which is `output`."""

    place: int
    runs: int
    agreeing: int
    output: str
    result: int


def health(runs: Sequence[Run]) -> list[Ailment]:
    found = []
    for flag, meaning in HEALTH.items():
        counts = [-(-run.tally.get("flags", {}).get(flag, 0) // run.trials) for run in runs]
        if most := max(counts, default=0):
            found.append(Ailment(flag, meaning, most, runs[counts.index(most)]))
    return found


def failed_by_all(board: Sequence[Entry], frame: SuiteVersion) -> Mask:
    """Cases that two or more runs have, and that each of them fails in every trial.

    A run on a case that has since been edited says nothing about the case as it is now.
    """
    seen = twice = spared = 0
    for entry in board:
        current = entry.sheet.cases & ~align(entry.run.suite_version, frame).edited
        twice |= seen & current
        seen |= current
        spared |= current & entry.sheet.where(lambda trials: trials.failed < trials.total)
    return twice & ~spared


def suspects(runs: Sequence[Run], frame: SuiteVersion, places: Sequence[int]) -> list[Suspect]:
    """These failed cases, first those on which the most runs agree against the gold."""

    key = ("suspects by place", identity(frame), *map(identity, runs), places[:1])

    def read() -> dict[int, Suspect]:
        # Review changes a few of a page's cases at a time, and the rest need not be read again.
        known: dict[int, Suspect] = recalled(key) or {}
        results = Result.objects.annotate(
            output=Left(F("answer__text"), LONGEST_OUTPUT), outcome=speaking("trail__data")
        ).values_list("pk", "run_id", "position", "output", "outcome", named=True)
        trials = results_at(runs, frame, [at for at in places if at not in known], results)
        return {
            at: known.get(at) or _suspect(at, [t[0] for run in runs if (t := trials[at, run.pk])])
            for at in places
        }

    return sorted(remembered(key, read, places).values(), key=lambda suspect: -suspect.agreeing)


def _suspect(place: int, rows: list[Any]) -> Suspect:
    answers = [_answer(row.output or "", row.outcome) for row in rows]
    common, agreeing = Counter(filter(None, answers)).most_common(1)[0] if any(answers) else ("", 0)
    row = rows[answers.index(common)]
    return Suspect(place, len(rows), agreeing, row.output or "", row.pk)


def _answer(output: str, stored: str | None) -> str:
    """What an output comes to: the rows that it returned if it is a query, else its words."""
    outcome = load_outcome(stored) if stored else None
    for step in (outcome.trail or [outcome]) if outcome else ():
        actual = step.evidence.get("rows", {}).get("actual")
        # Wrong queries often return nothing, each for its own reason.
        if actual and actual["count"]:
            return digest(actual["count"], sorted(sorted(map(repr, r)) for r in actual["rows"]))
    return " ".join(output.casefold().split()).rstrip(" ;.")
