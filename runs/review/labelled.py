"""Finding the judges' verdicts that people have ruled on, and keeping them past their runs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, OuterRef, QuerySet

from runs.results.models import Judgement, Run, RunJudge
from runs.review import audits, history
from runs.review.models import CaseVerdict, Entry, Implication, KeptVerdict, Label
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


class WholeCase(NamedTuple):
    """A standing verdict on a whole case. `subject` and `run` are where it was given."""

    entry: int
    subject: str
    verdict: str
    run: int | None
    random: bool | None


def implied_for(judges: Collection[str]) -> dict[str, WholeCase]:
    """By their own subjects, the latest verdicts on whole cases that measure these judges."""
    *said, subjects = bulk.columns(
        _implications().filter(judge__in=judges),
        "entry", "entry__subject", "entry__verdict", "entry__run", "entry__whole_case__random",
        "subject",
    )  # fmt: skip
    pairs = zip(map(WholeCase._make, zip(*said, strict=True)), subjects, strict=True)
    return {subject: each for each, subject in sorted(pairs, key=lambda pair: pair[0].entry)}


def blind_subjects() -> set[str]:
    """The subjects whose standing decision was made with no verdict in view."""
    return set(*bulk.columns(Label.objects.filter(entry__standing__isnull=False), "subject"))


class LabelledResult(NamedTuple):
    """A case and output that `entry`, made on this `subject`, passed or failed as a whole.

    `result` is the one that was labelled, if it is stored. `here` is one in the runs asked about.
    """

    entry: int
    subject: str
    verdict: str
    result: int
    here: int


def labelled_results(runs: QuerySet[Run]) -> list[LabelledResult]:
    """Each case and output of these runs with a verdict on the whole, once, oldest label first."""
    standing = CaseVerdict.objects.filter(entry__standing__isnull=False)
    names = ("entry", "entry__subject", "entry__verdict", "entry__run", "key")
    said = sorted(zip(*bulk.columns(standing, *names), strict=True))
    uses = set(RunJudge.objects.filter(run__in=runs).values_list("pk", flat=True))
    entries, subjects = bulk.columns(_implications(), "entry", "subject")
    shown = Judgement.objects.filter(subject__in=bulk.among({*subjects, *(s[1] for s in said)}))
    places = defaultdict(list)
    for subject, *place in zip(
        *bulk.columns(shown, "subject", "judge", "judge__run", "result"), strict=True
    ):
        places[subject].append(place)
    implied: defaultdict[int, list[list[int]]] = defaultdict(list)
    for entry, subject in zip(entries, subjects, strict=True):
        implied[entry] += places[subject]
    found = {}
    for entry, subject, verdict, origin, key in said:
        if here := [pk for use, _, pk in places[subject] + implied[entry] if use in uses]:
            own = [(run != origin, pk) for _, run, pk in places[subject]]
            result = min(own)[1] if own else min(here)
            found[key] = LabelledResult(entry, subject, verdict, result, min(here))
    return sorted(found.values())


def subjects_measured_by(run: Run) -> set[str]:
    """The subjects, of any judge, that people's verdicts on this run's cases count for."""
    uses = list(run.judges.values_list("pk", flat=True))
    whole = labelled_results(Run.objects.filter(pk=run.pk))
    implied = Implication.objects.filter(entry__in=bulk.among(each.entry for each in whole))
    return {each.subject for each in whole}.union(
        *bulk.columns(decided_verdicts().filter(use__in=uses), "subject"),
        *bulk.columns(implied, "subject"),
    )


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


def runs_labelled_whole(runs: QuerySet[Run]) -> set[int]:
    """The ids of those in which people have decided all or nearly all of the cases."""
    rows = runs.filter(tryout_of=None).values_list("pk", "total", "tally__bases__human")
    return {pk for pk, total, human in rows if (human or 0) >= NEARLY_ALL * total}


def keep_labelled(run: Run) -> None:
    """Copy what the judges' figures need from a run that is about to be deleted."""
    judges = run.judges.exclude(version=None).values_list("pk", "version", "name")
    uses = {pk: {"version_id": version, "judge": name} for pk, version, name in judges}
    drawn = audits.drawn_subjects(run)
    random, said_here = labelled_whole(uses).union(drawn), Entry.objects.filter(run=run)
    if not runs_labelled_whole(Run.objects.filter(pk=run.pk)):
        said_here = said_here.filter(subject__in=bulk.among(drawn))
    CaseVerdict.objects.filter(entry__in=said_here).update(random=True)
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
