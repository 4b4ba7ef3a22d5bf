"""How much each judge of the library is used, alone and inside others."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import F, Q

from judges.core.digest import digest
from judges.library import definitions
from judges.library.models import JudgeVersion
from runs.reports.agreement.gradings import steps_of
from runs.results.models import Decision, RunJudge
from runs.review.labelled import decided_verdicts, implied_subjects, implied_verdicts
from runs.review.models import KeptVerdict
from runs.suites.bulk import columns


class Usage(NamedTuple):
    """By judge's id: the runs that have it, and the labelled cases that it gave a verdict on."""

    runs: Counter[int]
    labels: Counter[int]


def usage() -> Usage:
    versions = list(JudgeVersion.objects.values_list("pk", "head", "spec"))
    judge_with = {digest(spec): judge for _, judge, spec in versions}
    # For each version: the judges that it is made of, and the judge behind each step's name.
    members: dict[int, set[int]] = {}
    steps: dict[int, dict[str | None, int]] = {}
    for pk, judge, spec in versions:
        members[pk] = {judge_with.get(digest(part), judge) for part in definitions.parts(spec)}
        steps[pk] = {s.get("name"): judge_with.get(digest(s), judge) for s in steps_of(spec)}
        steps[pk][None] = judge
    used = RunJudge.objects.exclude(version=None).values_list("run", "version")
    runs = {(run, judge) for run, pk in used for judge in (steps[pk][None], *members[pk])}
    subjects = defaultdict(set)
    for pk, step, subject in _labelled():
        subjects[steps[pk][None]].add(subject)
        if step in steps[pk]:
            subjects[steps[pk][step]].add(subject)
    labels = Counter({judge: len(its) for judge, its in subjects.items()})
    return Usage(Counter(judge for _, judge in runs), labels)


def _labelled() -> set[tuple[int, str, str]]:
    """The judge's version, the deciding step and the subject of each labelled verdict."""
    ruled = Q(subject__in=Decision.objects.values("subject")) | Q(subject__in=implied_subjects())
    version = F("judge__version") + 0
    return {
        row
        for verdicts in (
            decided_verdicts().annotate(version=version),
            implied_verdicts().annotate(version=version),
            KeptVerdict.objects.filter(ruled),
        )
        for row in zip(*columns(verdicts, "version", "step", "subject"), strict=True)
        if row[0]
    }
