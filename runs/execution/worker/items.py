"""What a worker reads before it scores: a run's settings, and its results with their cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from judges import __version__
from judges.core.attempt import Attempt, SqlTarget
from judges.core.digest import digest
from judges.core.judge import Judge
from judges.core.outcome import Fault
from judges.core.output import Output
from judges.core.policy import Policy
from judges.core.registry import build
from judges.core.sql.engines.sources import rows_can_change
from judges.core.sql.schema import dbt
from runs.execution.providers import models_of
from runs.execution.worker.calls import Endpoints, read_endpoints
from runs.execution.worker.leases import RunStatus, status_of
from runs.results.models import Judgement, OutputPair, Result, Run, RunJudge, Trail
from runs.results.models.result import stored_output
from runs.results.subjects import subject_of
from runs.solvers import catalog
from runs.solvers.answer import NewAnswer
from runs.solvers.prompt import PromptSolver
from runs.suites import bulk
from runs.suites.targets import SqlTargets


@dataclass(slots=True)
class Item:
    """One result with its case and answer, loaded for scoring.

    `judged` holds the judges that have already scored it; `done`, stored outcomes by their key.
    """

    pk: int
    trial: int
    key: str
    digest: str
    input: str
    expected: Any
    context: str
    metadata: dict[str, Any]
    messages: list[dict[str, str]] | None
    target: SqlTarget | None
    answer: NewAnswer | None
    judged: set[int] = field(default_factory=set)
    done: dict[str, Trail] = field(default_factory=dict)
    rival: Output | None = None

    def attempt(self, output: Output) -> Attempt:
        case = self.expected, self.context, self.metadata, self.target, self.trial
        return Attempt(self.input, output.text, *case, answer=output, rival=self.rival)

    def work_key(self, judge: RunJudge, output: Output, grader: str, policy: Policy) -> str:
        """Everything that could change a verdict which no model had a part in.

        That includes having a grader at all, since a fail then gets a second opinion.
        """
        place = self.target and (self.target.fingerprint, self.target.dialect, self.target.missing)
        case = self.digest, self.metadata, place, output.identity
        return digest(__version__, judge.digest, bool(grader), sorted(policy.items()), *case)

    def subject(self, judge: RunJudge, answer: NewAnswer) -> str:
        # A missing output is nobody else's: a decision on it stays with this result.
        output = Output.stored(f"\0{self.pk}") if answer.fault else answer.output
        database = self._project or (self.target.fingerprint if self.target else "")
        identity = judge.version.head.identity if judge.version else ""
        return subject_of(self.digest, database, identity or judge.name, output)

    @property
    def is_live(self) -> bool:
        """Whether its database's rows may have changed since any earlier run."""
        return bool(self.target and rows_can_change(self.target.database))

    @property
    def is_known_by_rows(self) -> bool:
        """Whether a decision on it holds only while its queries return the same rows."""
        return self.is_live or bool(self._project)

    @property
    def _project(self) -> str:
        """What stands for a database that dbt builds, whose file changes with every build."""
        if self.target and self.target.database and self.target.schema.endswith(dbt.SUFFIX):
            return PurePath(self.target.schema).name
        return ""


@dataclass(frozen=True, slots=True)
class RunSettings:
    """`is_paid` says that a solver or a model is asked, so that work which is lost costs money."""

    run: Run
    status: RunStatus
    judges: list[tuple[RunJudge, Judge]]
    solver: catalog.AnySolver | None
    endpoints: Endpoints
    targets: SqlTargets
    is_paid: bool

    def items(self, results: Sequence[int]) -> list[Item]:
        items = load_items(results, self.targets)
        if self.run.is_preference:
            return _with_rivals(items)
        if self.run.use_cache:
            _find_done(items, [run_judge for run_judge, _ in self.judges], self.run)
        return items


def read_settings(run_id: int, worker: int) -> RunSettings | None:
    """None if the run is gone. Raises BadInput if this worker lacks one of its kinds of judge."""
    runs = Run.with_preferences.select_related("allowance", "suite_version", "solver_version")
    if (run := runs.filter(pk=run_id).first()) is None:
        return None
    judges = run.judges.select_related("version__head")
    solver = catalog.build(run.solver_version.spec) if run.solver_version else None
    return RunSettings(
        run,
        status_of(run, worker),
        [(each, build(each.spec)) for each in judges if not each.is_imported],
        solver.for_run(run.prompt, run.parameters) if isinstance(solver, PromptSolver) else solver,
        read_endpoints(),
        SqlTargets(run.suite_version),
        bool(solver or models_of(run)),
    )


_CASE = ("key", "digest", "input", "expected", "context", "metadata", "messages")


def load_items(results: Sequence[int], targets: SqlTargets) -> list[Item]:
    chosen = bulk.among(results)
    judged: defaultdict[int, set[int]] = defaultdict(set)
    for pk, judge in Judgement.objects.filter(result__in=chosen).values_list("result", "judge"):
        judged[pk].add(judge)
    rows = Result.objects.filter(pk__in=chosen).order_by("pk").values_list(
        "pk", "trial", *(f"case__{name}" for name in _CASE),
        "case__database", "answer__text", "answer__details", "answer__fault", "answer__error",
    )  # fmt: skip
    items = []
    for *columns, database, text, details, fault, error in rows:
        answer = None
        if text is not None:
            answer = NewAnswer(stored_output(text, details), Fault(fault) if fault else None, error)
        columns += targets.of(database), answer, judged[columns[0]]
        items.append(Item(*columns))
    return items


def _with_rivals(items: Sequence[Item]) -> list[Item]:
    """A preference's items, each with the base run's output."""
    pairs = OutputPair.objects.filter(pk__in=bulk.among(item.pk for item in items))
    rows = pairs.values_list("pk", "base__answer__text", "base__answer__details")
    rivals = {pk: stored_output(text, details) for pk, text, details in rows}
    return [replace(item, rival=rivals[item.pk]) for item in items if item.pk in rivals]


def _find_done(items: Sequence[Item], judges: Sequence[RunJudge], run: Run) -> None:
    """Give each item the newest stored trails of the same work."""
    wanted: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.answer and not item.is_live:
            for judge in judges:
                key = item.work_key(judge, item.answer.output, run.grader, run.policy)
                wanted[key].append(item)
    trails = Trail.objects.filter(work_key__gt="", work_key__in=bulk.among(wanted))
    for trail in sorted(trails, key=lambda trail: trail.pk):
        for item in wanted[trail.work_key]:
            item.done[trail.work_key] = trail
