"""Having a judge score the labelled cases that it has not, so that it can be measured on them.

They are scored in tryouts of the runs that hold them, which stay out of lists and leaderboards.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from judges.core.errors import BadInput
from judges.library.definitions import is_preference, parts, uses_grader
from judges.library.models import JudgeVersion
from runs.accounts.models import User
from runs.execution import control
from runs.execution.dispatch import enqueue
from runs.execution.launch import grader_for, judge_use, judge_uses, shared_fields
from runs.execution.request import RunRequest
from runs.results.create import NewResult, add_results, create_run
from runs.results.lookup import run_named
from runs.results.models import Result, Run, RunJudge, State
from runs.review import labelled
from runs.review.drafting import drafted_from
from runs.review.opinions import DECIDED
from runs.suites import bulk
from runs.suites.databases.opening import atomic_after_opening


@dataclass(frozen=True, slots=True)
class Measuring:
    """A judge's version and its grader, and the runs whose labels are to measure it."""

    version: JudgeVersion
    grader: str
    runs: QuerySet[Run]

    @property
    def under_way(self) -> list[Run]:
        """The runs that are scoring labelled cases for it now."""
        return list(scoring_runs(self.version).filter(grader=self.grader, state=State.RUNNING))

    def unscored(self) -> list[int]:
        """A result for each label that it has no verdict on, or only one that a retry could mend.

        That is each verdict on a whole case, and each decision on any version of this judge.
        """
        runs, spec = self.runs, self.version.spec
        if is_preference(spec):
            # It is measured on the votes for pairs that it has already judged.
            return []
        if any(part["kind"].startswith("sql-") for part in parts(spec)):
            runs = runs.filter(suite_version__is_sql=True)
        uses, scored = list(self._uses().values_list("pk", flat=True)), set[str]()
        for verdicts in labelled.labelled_verdicts(uses):
            scored.update(*bulk.columns(verdicts.filter(retryable=False), "subject"))
        namesakes = RunJudge.objects.filter(version__head=self.version.head_id)
        implied = labelled.implied_for(set(namesakes.values_list("name", flat=True)))
        scored.update([said.subject for subject, said in implied.items() if subject in scored])
        wanted = {each.subject: each.result for each in labelled.labelled_results(runs)}
        own = labelled.decided_verdicts().filter(
            use__in=list(namesakes.filter(run__in=runs).values_list("pk", flat=True)),
            verdict__in=DECIDED,
        )
        for subject, result in sorted(own.values_list("subject", "result")):
            if not (subject in implied and implied[subject].subject in wanted):
                wanted.setdefault(subject, result)
        left = bulk.among(result for subject, result in wanted.items() if subject not in scored)
        results = Result.objects.filter(
            pk__in=left, answer__fault="", run__suite_version__head__archived=False
        )
        results = results.exclude(case__input__in=bulk.among(drafted_from(spec)))
        return sorted(results.values_list("pk", flat=True))

    @atomic_after_opening
    def start(
        self, author: User | None, budget: float | None = None, only: Sequence[int] | None = None
    ) -> list[Run]:
        """Start scoring the unscored results, or `only` these, unless that is under way.

        An earlier scoring of the same runs that has paused is cancelled, as this takes over.
        """
        if (under_way := self.under_way) or is_preference(self.version.spec):
            return under_way
        by_run = defaultdict(list)
        found = Result.objects.filter(pk__in=bulk.among(self.unscored() if only is None else only))
        for pk, *entry in found.order_by("pk").values_list("run", "case", "answer", "trial"):
            by_run[pk].append(NewResult(*entry))
        spec = self.version.spec
        if (
            by_run
            and not self.grader
            and uses_grader(self.version.spec)
            and spec["kind"] != "cascade"
        ):
            raise BadInput(f"Name a grader: {self.version.head.name} needs one to score a case.")
        paused = scoring_runs(self.version).filter(state=State.PAUSED, rescored_from__in=by_run)
        for superseded in paused:
            control.cancel(superseded)
        request = RunRequest(author=author, budget=budget)
        judges, started = judge_uses([self.version], [], author), list[Run]()
        for run in Run.objects.filter(pk__in=by_run).order_by("pk"):
            entries = by_run[run.pk]
            cases = list({entry.case for entry in entries})
            fields = shared_fields(request, self.grader, judges, run.suite_version, cases)
            if started:
                fields["allowance"].delete()
                fields["allowance"] = started[0].allowance
            scoring = create_run(
                f"{judges[0].name} on the labelled cases of {run.name}",
                run.suite_version,
                judges,
                tryout_of=run.tryout_of or run.pk,
                rescored_from=run,
                outputs_of=run.outputs_of or run.pk,
                source=run.source,
                scripted_outputs=run.scripted_outputs,
                trials=run.trials,
                **fields,
            )
            add_results(scoring, entries)
            enqueue(scoring)
            started.append(scoring)
        return started

    def _uses(self) -> QuerySet[RunJudge]:
        uses = RunJudge.objects.filter(version=self.version)
        return uses.filter(run__grader=self.grader) if uses_grader(self.version.spec) else uses


def measuring(
    judge: object, runs: QuerySet[Run] | None, grader: str, author: User | None
) -> Measuring:
    """`judge` is given as to a run. With no `runs`, the labels of all are used.

    The grader defaults to the one that the judge last had, in these runs if any used it. Failing
    that it is the installation's.
    """
    if not (version := judge_use(judge, author).version):
        raise BadInput("Name a judge to measure.")
    runs = Run.objects.all() if runs is None else runs
    if is_preference(version.spec):
        return Measuring(version, grader, runs)
    if not uses_grader(version.spec):
        return Measuring(version, "", runs)
    anywhere = last_grader(version)
    last = anywhere if grader == anywhere != "" else last_grader(version, runs) or anywhere
    return Measuring(version, grader_for(grader or last, author, kept=last), runs)


def measuring_run(
    judge: object, reference: str, grader: str, author: User | None
) -> tuple[Measuring, Run | None]:
    """As `measuring`, on the labels of the run with this number or name, or with none, of all."""
    run = run_named(reference) if reference else None
    runs = Run.objects.filter(pk=run.pk) if run else None
    return measuring(judge, runs, grader, author), run


def last_grader(version: JudgeVersion, runs: QuerySet[Run] | None = None) -> str:
    """The grader of the latest run, of these or of all, that has any version of the judge."""
    used_in = RunJudge.objects.filter(version__head=version.head_id).values("run")
    graded = (Run.objects.all() if runs is None else runs).filter(pk__in=used_in).exclude(grader="")
    return graded.order_by("pk").values_list("grader", flat=True).last() or ""


def scoring_runs(version: JudgeVersion) -> QuerySet[Run]:
    """The tryouts in which this version scores other runs' labelled cases."""
    return Run.objects.filter(
        judges__version=version, tryout_of__isnull=False, outputs_of__isnull=False
    )
