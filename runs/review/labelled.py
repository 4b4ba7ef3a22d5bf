"""Finding the judges' verdicts that people have ruled on, and keeping them past their runs."""

from collections import Counter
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


def labelled_verdicts(uses: Collection[int]) -> tuple[QuerySet[Any], QuerySet[Any]]:
    """These `RunJudge`s' verdicts that have a decision, and those whose case was decided whole."""
    among = bulk.among(uses)
    names = set(RunJudge.objects.filter(pk__in=among).values_list("name", flat=True))
    implied = Judgement.objects.annotate(use=F("judge") + 0).filter(
        subject__in=implied_subjects().filter(judge__in=names), decision=None
    )
    return decided_verdicts().filter(use__in=among), implied.filter(use__in=among)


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
    return {subject: each for each, subject in sorted(pairs)}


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
    standing, implications = _whole_cases_near(runs)
    names = ("entry", "entry__subject", "entry__verdict", "entry__run", "key")
    said = sorted(zip(*bulk.columns(standing, *names), strict=True))
    entries, subjects = bulk.columns(implications, "entry", "subject")
    shown = Judgement.objects.filter(subject__in=bulk.among({*subjects, *(s[1] for s in said)}))
    run_of = dict(RunJudge.objects.values_list("pk", "run"))
    asked = set(runs.values_list("pk", flat=True))
    # The first result of each subject: in each run, in any run, and in the runs asked about.
    in_run, anywhere, here = {}, {}, {}
    rows = zip(*bulk.columns(shown, "result", "subject", "judge"), strict=True)
    for result, subject, use in sorted(rows, reverse=True):
        in_run[subject, run_of.get(use)] = anywhere[subject] = result
        if run_of.get(use) in asked:
            here[subject] = result
    implied_here: dict[int, int] = {}
    for entry, subject in zip(entries, subjects, strict=True):
        if subject in here:
            implied_here[entry] = min(here[subject], implied_here.get(entry, here[subject]))
    found = {}
    for entry, subject, verdict, origin, key in said:
        if first := min(filter(None, (here.get(subject), implied_here.get(entry))), default=0):
            result = in_run.get((subject, origin)) or anywhere.get(subject, first)
            found[key] = LabelledResult(entry, subject, verdict, result, first)
    return sorted(found.values())


def _whole_cases_near(runs: QuerySet[Run]) -> tuple[QuerySet[CaseVerdict], QuerySet[Implication]]:
    """The standing verdicts on whole cases that may be about these runs, and their implications.

    Where the runs have more results than there are labels, it is quicker to take every label.
    """
    standing = CaseVerdict.objects.filter(entry__standing__isnull=False)
    if sum(runs.values_list("total", flat=True)) > CaseVerdict.objects.count():
        return standing, _implications()
    subjects = Judgement.objects.filter(judge__run__in=runs).values("subject")
    implications = _implications().filter(subject__in=subjects)
    own = Entry.objects.filter(subject__in=subjects).values("pk")
    return standing.filter(entry__in=own.union(implications.values("entry"))), implications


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
        for verdicts in labelled_verdicts(uncounted):
            counts.update(dict(verdicts.values_list("use").annotate(Count("pk"))))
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
    for verdicts in labelled_verdicts(uses):
        for batch in bulk.batches(list(verdicts.values_list("pk", flat=True))):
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
