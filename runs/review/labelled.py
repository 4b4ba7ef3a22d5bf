"""Finding the judges' verdicts that people have ruled on, and keeping them past their runs."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, QuerySet

from runs.results.models import Judgement, Run, RunJudge
from runs.review import audits, history
from runs.review.models import Entry, Implication, KeptVerdict
from runs.suites import bulk

# A run counts as labelled whole although a few of its cases were skipped.
NEARLY_ALL = 0.9


def decided_verdicts() -> QuerySet[Any]:
    """The verdicts that have a decision.

    Filter them by `use`, the id of their `RunJudge`, and never by `judge`. As it is an expression,
    the planner starts from the few decisions and not from all of a judge's verdicts.
    """
    return Judgement.objects.annotate(use=F("judge") + 0).filter(decision__gt=0)


def implied_verdicts() -> QuerySet[Any]:
    """The verdicts with no decision of their own, on cases that were decided whole.

    They too are filtered by `use`.
    """
    verdicts = Judgement.objects.annotate(use=F("judge") + 0)
    return verdicts.filter(subject__in=implied_subjects(), decision=None)


def implied_subjects() -> QuerySet[Any]:
    return _implications().values("subject")


def rulings(subjects: Collection[str]) -> dict[str, Entry]:
    """The decision that a judge is measured against on each of these subjects that has one."""
    found = history.standing(subjects)
    if rest := [subject for subject in subjects if subject not in found]:
        implied = _implications().filter(subject__in=bulk.among(rest)).select_related("entry")
        found |= {each.subject: each.entry for each in implied.order_by("entry_id")}
    return found


def labelled_whole(uses: Collection[int]) -> set[str]:
    """The subjects of those `RunJudge`s whose runs people have labelled all or nearly all of."""
    others = RunJudge.objects.filter(run=OuterRef("run"), required=True).exclude(pk=OuterRef("pk"))
    rows = RunJudge.objects.filter(pk__in=uses, run__tryout_of=None).values_list(
        "pk", "run__total", "run__tally__bases__human", Exists(others)
    )
    # A run's tally already has the count for its only required judge.
    counts = Counter({use: human or 0 for use, _, human, has_others in rows if not has_others})
    if uncounted := [use for use, *_ in rows if use not in counts]:
        for verdicts in (decided_verdicts(), implied_verdicts()):
            counted = verdicts.filter(use__in=uncounted).values_list("use").annotate(Count("pk"))
            counts.update(dict(counted))
    whole = [use for use, total, *_ in rows if counts[use] >= NEARLY_ALL * total]
    return set(*bulk.columns(Judgement.objects.filter(judge__in=whole), "subject"))


def keep_labelled(run: Run) -> None:
    """Copy what the judges' figures need from a run that is about to be deleted."""
    judges = run.judges.exclude(version=None).values_list("pk", "version", "name")
    uses = {pk: {"version_id": version, "judge": name} for pk, version, name in judges}
    random = labelled_whole(uses).union(audits.drawn_subjects(run))
    copied = ("subject", "step", "machine_verdict", "machine_basis", "machine_score", "explanation")
    for verdicts in (decided_verdicts(), implied_verdicts()):
        for batch in bulk.batches(list(verdicts.filter(use__in=uses).values_list("pk", flat=True))):
            found = Judgement.objects.filter(pk__in=batch).select_related(
                "result__case", "result__answer"
            )
            KeptVerdict.objects.bulk_create(
                KeptVerdict(
                    **uses[each.judge_id],
                    grader=run.grader,
                    scripted_grader=run.scripted_grader,
                    random=each.subject in random,
                    input=each.result.case.input,
                    output=each.result.answer.text if each.result.answer else "",
                    **{name: getattr(each, name) for name in copied},
                )
                for each in found.order_by("pk")
            )


def _implications() -> QuerySet[Implication]:
    return Implication.objects.filter(entry__standing__isnull=False)
