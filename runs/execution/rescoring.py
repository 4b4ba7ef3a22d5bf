"""Scoring a run's outputs again as a new run, on its version of the suite or the current one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.llm.parameters import merged
from judges.core.outcome import Fault, abstain
from judges.core.text import counted
from judges.library.catalog import NONE
from runs.execution import table_statistics
from runs.execution.dispatch import enqueue
from runs.execution.launch import grader_for, judge_uses, shared_fields
from runs.execution.providers import record_endpoint_parameters
from runs.execution.request import RunRequest
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.models import Judgement, Run, RunJudge
from runs.results.record import NewJudgement, record
from runs.solvers.answer import NewAnswer
from runs.suites import bulk
from runs.suites.databases.opening import atomic_after_opening
from runs.suites.identity import NOWHERE, pair_cases
from runs.suites.models import SuiteVersion


@dataclass(frozen=True, slots=True)
class RescorePlan:
    """The cases of a re-scoring, by their positions in `version`.

    `sources` has, for each, the position of the old case whose outputs it takes, or `NOWHERE`.
    The other fields count how the two versions differ in the run's cases.
    """

    version: SuiteVersion
    sources: dict[int, int]
    regraded: int
    reworded: int
    added: int
    not_chosen: int
    removed: int

    @property
    def changes(self) -> list[str]:
        """What becomes of the edited, added and removed cases, in sentences."""
        undecided = "no output, so counted as undecided"
        lines = (
            (self.regraded, "with an edited gold: the same output is judged against the new gold"),
            (self.reworded, f"with an edited question: {undecided}"),
            (self.added, f"added: {undecided}"),
            (self.not_chosen, "added: left out, as the run took only part of the suite"),
            (self.removed, "removed: left out"),
        )
        said = [f"{counted(count, 'case')} {fate}." for count, fate in lines if count]
        return said or ["None of the run's cases was added, edited or removed."]


def plan(run: Run, version: SuiteVersion) -> RescorePlan:
    """An open run is taken to be on every case of its suite, as it would be once closed."""
    old = run.suite_version
    is_whole = run.open or run.total == old.size * run.trials
    covered = (
        range(old.size) if is_whole else {*run.results.values_list("case__position", flat=True)}
    )
    pairs = pair_cases(old, version)
    sources = {pairs.places[at]: NOWHERE if at in pairs.reworded else at for at in covered}
    sources.pop(NOWHERE, None)
    added = set(range(version.size)).difference(pairs.places)
    return RescorePlan(
        version,
        sources | dict.fromkeys(added if is_whole else (), NOWHERE),
        regraded=sum(at in covered for at in pairs.edited - pairs.reworded),
        reworded=sum(at in covered for at in pairs.reworded),
        added=len(added) if is_whole else 0,
        not_chosen=0 if is_whole else len(added),
        removed=len(covered) - len(sources),
    )


def without_output(run: Run) -> int:
    """How many results the run still lacks an output for, as it is unfinished or open."""
    unsent = max(run.suite_version.size - run.total, 0) if run.open else 0
    return unsent + (run.results.filter(answer=None).count() if run.pending else 0)


def remarks(run: Run, *, current_suite: bool) -> list[str]:
    """What the command and the API say of a re-scoring's missing outputs and changed cases."""
    said = []
    if lacking := without_output(run):
        said.append(f"Run {run.pk} has no output yet for {lacking:,} results, which are undecided.")
    if (newer := run.newer_version) and run.is_outdated:
        fate = (
            "this run is on it" if current_suite else "re-scoring on the current suite would mean"
        )
        said += [f"The suite is now at version {newer.number}; {fate}:", *plan(run, newer).changes]
    return said


@atomic_after_opening
def rescore(run: Run, request: RunRequest, *, current_suite: bool = False) -> Run:
    """A new run on this one's outputs. The solver is not called again.

    A case with no output, as in a run that was paused, stays in the new run as undecided.
    """
    run.suite_version.head.refuse_if_archived()
    if run.tryout_of:
        raise BadInput(f"Run {run.pk} is a tryout on chosen cases. Re-score a whole run.")
    version = (run.newer_version if current_suite else None) or run.suite_version
    entries = list(_entries(run, plan(run, version)))
    if all(isinstance(entry.answer, NewAnswer) for entry in entries):
        raise BadInput(f"Run {run.pk} has no answers to score again on version {version.number}.")
    chosen = run.grader if request.grader is None else request.grader
    grader = grader_for(chosen, request.author, kept=run.grader)
    judges = _judges(run, request, version)
    request = replace(
        request,
        tags={**run.tags, **request.tags},
        concurrency=request.concurrency or run.allowance.concurrency,
    )
    shared = shared_fields(request, grader, judges, version, list({each.case for each in entries}))
    if grader == run.grader:
        shared["grader_parameters"] = merged(run.grader_parameters, request.grader_parameters)
    again = create_run(
        request.name or run.name,
        version,
        judges,
        rescored_from=run,
        outputs_of=run.outputs_of or run.pk,
        unmet_gates=run.unmet_gates,
        only_answered=run.only_answered,
        solver_version=run.solver_version,
        source=run.source,
        scripted_outputs=run.scripted_outputs,
        trials=run.trials,
        prompt=run.prompt,
        prompt_version=run.prompt_version,
        parameters=run.shown_parameters,
        **shared,
    )
    record_endpoint_parameters(again)
    add_results(again, entries)
    for judge in again.judges.all():
        if judge.is_imported:
            _copy_imported_verdicts(run, again, judge)
    enqueue(again)
    table_statistics.refresh()
    return again


def _entries(run: Run, planned: RescorePlan) -> Iterator[NewResult]:
    answers: defaultdict[int, dict[int, int]] = defaultdict(dict)
    answered = run.results.exclude(answer=None).values_list("case__position", "trial", "answer")
    for position, trial, answer in answered.iterator():
        answers[position][trial] = answer
    absent = NewAnswer.failed(Fault.NO_OUTPUT, f"Run {run.pk} has no output for this question.")
    for position, case in planned.version.ordered_cases().values_list("position", "pk"):
        if position in planned.sources:
            own = answers.get(planned.sources[position], {})
            yield from (NewResult(case, own.get(n, absent), n) for n in range(1, run.trials + 1))


def _judges(run: Run, request: RunRequest, version: SuiteVersion) -> Sequence[JudgeUse]:
    """The judges asked for, or else the versions that the run used.

    Another tool's judge cannot be asked again, so its scores stay beside them as advisory ones.
    """
    used = list(run.judges.select_related("version__head"))
    required = request.judges or [each.version for each in used if each.version and each.required]
    advisory = request.advisory
    if not (request.judges or advisory):
        advisory = [each.version for each in used if each.version and not each.required]
    stand_in = NONE if run.has_no_judge and not advisory else version.default_judge
    uses = judge_uses(required or [stand_in], advisory, request.author)
    names = {use.name for use in uses}
    return uses + [
        JudgeUse(_apart(each, names), each.spec, required=False)
        for each in used
        if each.is_imported
    ]


def _apart(judge: RunJudge, names: set[str]) -> str:
    """An imported judge's name, with its tool's if one of Evalsite's judges has the same."""
    return f"{judge.name[:150]} ({judge.spec['tool']})" if judge.name in names else judge.name


def _copy_imported_verdicts(run: Run, again: Run, judge: RunJudge) -> None:
    """Give the new run another tool's verdicts, where the case and the output are the same."""
    said = Judgement.objects.filter(judge__run=run, judge__digest=judge.digest)
    said = said.select_related("trail", "result__case")
    unscored = replace(abstain("It did not score this case as it now is."), step=judge.name)
    unscored = replace(unscored, trail=(unscored,))
    for batch in bulk.batches(again.results.values_list("pk", "answer", "case__digest")):
        answers = bulk.among(answer for _, answer, _ in batch)
        found = {
            (each.result.answer_id, each.result.case.digest): each
            for each in said.filter(result__answer__in=answers)
        }
        scored = [
            NewJudgement(pk, judge, old.subject, old.trail.outcome, trail=old.trail_id)
            if (old := found.get((answer, case)))
            else NewJudgement(pk, judge, digest(judge.pk, pk), unscored)
            for pk, answer, case in batch
        ]
        record(scored, complete=False)
