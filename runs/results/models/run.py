"""Runs, with their judges and what they share."""

from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce
from django.dispatch import Signal, receiver

from judges.core.errors import BadInput
from judges.core.llm.parameters import merged
from judges.core.llm.scripted import shown
from judges.core.outcome import NO_JUDGE, Verdict
from judges.core.sql.engines.warehouse.usage import Scanned
from judges.library.definitions import models_named
from judges.library.models import JudgeVersion, find_endpoint_users
from runs.solvers.models import PromptVersion, SolverVersion
from runs.solvers.prompts import PromptUse
from runs.solvers.template import PromptSpec
from runs.suites import bulk
from runs.suites.models import SuiteVersion

DEFAULT_CONCURRENCY = 16
# The value of `Attention.UNLABELLED`, whose module imports this one.
UNLABELLED_LEVEL = 6
# The order of `Run.recency`, for queries.
LATEST_FIRST = (Coalesce("outputs_of", "pk", output_field=models.BigIntegerField()).desc(), "-pk")

# Sent with a run's `number` when it pauses or finishes, in the transaction that stores this.
run_stopped = Signal()


class State(models.TextChoices):
    RUNNING = "running"
    PAUSED = "paused"
    CANCELLED = "cancelled"
    DONE = "done"


class Allowance(models.Model):
    """The model calls in flight and the US dollars that runs launched together share."""

    concurrency = models.PositiveIntegerField(default=DEFAULT_CONCURRENCY)
    budget = models.FloatField(null=True)

    def spent(self) -> float:
        sharing = Run.with_preferences.filter(allowance=self)
        return sharing.aggregate(all=models.Sum("spent"))["all"] or 0.0


class Runs(models.QuerySet["Run"]):
    def listed(self, archived: bool | None = False) -> Self:
        """Those that lists and leaderboards hold. With None, whether they are archived or not."""
        runs = self.filter(tryout_of=None)
        return runs if archived is None else runs.filter(archived=archived)


_RunManager = models.Manager.from_queryset(Runs)


class _WithoutPreferences(_RunManager["Run"]):
    def get_queryset(self) -> "models.QuerySet[Run]":
        return super().get_queryset().filter(is_preference=False)


class Run(models.Model):
    """A suite version, outputs for its cases, and the judges that score them.

    `tally` holds the counts, as `runs.results.tally` describes, and `revision` rises whenever a
    verdict changes. `spent` is what providers charged for this run, in US dollars, not counting
    the `unpriced` calls. An `open` run takes more outputs and is not done until it is closed.
    Results are `in_order` if they take the suite's cases from its first, with each one's trials.

    A tryout takes chosen cases of another run: a few for an edited prompt, or the labelled ones for
    a judge to be measured on. Its rate says nothing of the suite, so whatever lists, ranks or finds
    a suite's runs takes those that are `listed`.

    A `Preference` has a run too, which only its own pages show. So `objects` leaves those out, and
    the code that scores, controls or removes any run uses `with_preferences`.
    """

    name = models.CharField(max_length=200)
    suite_version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="runs")
    solver_version = models.ForeignKey(
        SolverVersion, models.PROTECT, null=True, related_name="runs"
    )
    prompt = models.JSONField(null=True, help_text="If a model is its solver: the prompt, in full")
    prompt_version = models.ForeignKey(
        PromptVersion, models.PROTECT, null=True, related_name="runs"
    )
    parameters = models.JSONField(
        default=dict, db_default={}, help_text="Its solver's, its prompt's and its own, merged"
    )
    grader_parameters = models.JSONField(default=dict, db_default={})
    endpoint_parameters = models.JSONField(
        default=dict, db_default={}, help_text="By name, those of the endpoints that it calls"
    )
    source = models.CharField(max_length=200, blank=True, help_text="Where outputs came from")
    rescored_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    outputs_of = models.BigIntegerField(
        null=True, help_text="If it was re-scored: the number of the first run with its outputs"
    )
    tryout_of = models.BigIntegerField(
        null=True, help_text="If it is a tryout: the number of the run whose cases it takes"
    )
    is_preference = models.BooleanField(default=False, db_default=False)
    grader = models.CharField(max_length=1000, blank=True)
    tags = models.JSONField(default=dict)
    trials = models.PositiveSmallIntegerField(default=1)
    use_cache = models.BooleanField(default=True)
    allowance = models.ForeignKey(Allowance, models.PROTECT, related_name="runs")
    scripted_outputs = models.BooleanField(default=False)
    scripted_grader = models.BooleanField(default=False)
    baseline = models.BooleanField(default=False, help_text="Pinned as its suite's baseline")
    archived = models.BooleanField(default=False, db_default=False)
    unmet_gates = models.JSONField(
        default=list, db_default=[], help_text="Gates that it was set and has not passed"
    )
    named_baseline = models.BigIntegerField(
        null=True, help_text="The number of the run that its baseline's name was settled to mean"
    )
    database_fingerprints = models.JSONField(
        default=dict, db_default={}, help_text="By the name that cases give, as when it started"
    )
    grader_fingerprints = models.JSONField(
        default=dict,
        db_default={},
        help_text="By name, a hash of the script or the model behind it",
    )
    policy = models.JSONField(
        default=dict, db_default={}, help_text="By lenient flag, `accept` or `reject`"
    )
    settling_from = models.PositiveIntegerField(
        null=True, help_text="While a new policy is being applied: the first position still to do"
    )
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created = models.DateTimeField(auto_now_add=True)

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    reason = models.TextField(blank=True, help_text="Why it is paused")
    open = models.BooleanField(default=False)
    only_answered = models.BooleanField(
        default=False, db_default=False, help_text="Closed without the cases that got no output"
    )
    reserved_for = models.BigIntegerField(null=True, help_text="The only worker that may score it")
    provider_settings = models.JSONField(
        default=dict,
        db_default={},
        help_text="By model, hashes of the provider's variables that a worker must have too",
    )
    batch_size = models.PositiveIntegerField(
        default=32, db_default=32, help_text="How many results one task scores"
    )
    retrying = models.JSONField(
        null=True,
        help_text="While a stopped run redoes only its errors: those `results`, and the `state` "
        "and `reason` to go back to",
    )
    finished = models.DateTimeField(null=True)

    total = models.PositiveIntegerField(default=0)
    unanswered = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Results that its solver has yet to answer"
    )
    in_order = models.BooleanField(default=True, db_default=True)
    tally = models.JSONField(default=dict)
    revision = models.PositiveIntegerField(default=0)
    calls = models.PositiveIntegerField(default=0)
    unpriced = models.PositiveIntegerField(default=0)
    spent = models.FloatField(default=0.0)
    warehouse_queries = models.PositiveIntegerField(default=0, db_default=0)
    scanned_bytes = models.PositiveBigIntegerField(default=0, db_default=0)
    unmeasured_queries = models.PositiveIntegerField(default=0, db_default=0)

    objects = _WithoutPreferences()
    with_preferences = _RunManager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/{'preferences' if self.is_preference else 'runs'}/{self.pk}/"

    @property
    def scanned(self) -> Scanned | None:
        """What it has run on a warehouse, if anything."""
        if not self.warehouse_queries:
            return None
        return Scanned(self.warehouse_queries, self.scanned_bytes, self.unmeasured_queries)

    @property
    def shown_grader(self) -> str:
        return shown(self.grader)

    @property
    def prompt_use(self) -> PromptUse | None:
        spec = self.prompt and PromptSpec.model_construct(**self.prompt)
        return PromptUse(spec, self.prompt_version) if spec else None

    @property
    def prompt_name(self) -> str:
        """Such as "terse v2", "default" or "unsaved". Empty if no model is its solver."""
        return str(use.version or use.name) if (use := self.prompt_use) else ""

    @property
    def solver_model(self) -> str:
        return str(self.solver_version.spec.get("model", "")) if self.solver_version else ""

    @property
    def shown_model(self) -> str:
        return shown(self.solver_model)

    @property
    def shown_parameters(self) -> dict[str, Any]:
        """All that its solver's model is called with, its endpoint's included."""
        return self._over_endpoint(self.solver_model, self.parameters)

    @property
    def shown_grader_parameters(self) -> dict[str, Any]:
        return self._over_endpoint(self.grader, self.grader_parameters)

    def _over_endpoint(self, model: str, own: dict[str, Any]) -> dict[str, Any]:
        return merged(self.endpoint_parameters.get(model, {}), own)

    @property
    def newer_version(self) -> SuiteVersion | None:
        """Its suite's current version, if that is another one and not an open run's own."""
        suite = self.suite_version.head
        current = suite.current if suite.current_id != self.suite_version_id else None
        return current if current and not current.is_growing else None

    @property
    def is_outdated(self) -> bool:
        """Whether its suite has since changed in more than outputs and metadata."""
        return bool((newer := self.newer_version) and not newer.asks_the_same(self.suite_version))

    @property
    def recency(self) -> tuple[int, int]:
        """Greater for a later run. A re-scored run stands where its outputs do."""
        return self.outputs_of or self.pk, self.pk

    @property
    def tryouts(self) -> "models.QuerySet[Run]":
        return Run.objects.filter(tryout_of=self.pk).order_by("pk")

    @property
    def counts(self) -> dict[str, int]:
        """Results by verdict, after review."""
        return by_verdict(self.tally.get("counts", {}))

    @property
    def machine_counts(self) -> dict[str, int]:
        return by_verdict(self.tally.get("machine_counts", {}))

    @property
    def scored(self) -> int:
        return sum(self.counts.values())

    @property
    def pending(self) -> int:
        return self.total - self.scored

    def claimable(self) -> "models.QuerySet[Any]":
        """The results that workers are to score."""
        # Given an equality, PostgreSQL may read the run in order, past everything that is scored.
        unscored = self.results.filter(verdict__lte="")
        if self.retrying:
            return unscored.filter(pk__in=bulk.among(self.retrying["results"]))
        return unscored

    @property
    def answered(self) -> int:
        return self.total - self.unanswered

    @property
    def progress(self) -> str:
        """How far it has got. A solver's answers count too, as they come before any verdict."""
        if self.solver_version_id and self.answered > self.scored:
            return f"{self.answered:,} of {self.total:,} answered, {self.scored:,} scored"
        return f"{self.scored:,} of {self.total:,} scored"

    @property
    def awaiting(self) -> int:
        """Results that need a person."""
        return sum(self.tally.get("attention", {}).values())

    @property
    def has_no_judge(self) -> bool:
        """Whether only people's labels decide its cases."""
        return any(judge.name == NO_JUDGE for judge in self.judges.all())

    @property
    def unlabelled(self) -> int:
        """Results that wait for a person because the run has no judge."""
        return int(self.tally.get("attention", {}).get(str(UNLABELLED_LEVEL), 0))

    @property
    def reused_replies(self) -> int:
        """How many of its graders' replies came from the cache."""
        return int(self.tally.get("reused_replies", 0))

    @property
    def errors(self) -> int:
        """Results with a fault that trying again could mend."""
        return int(self.tally.get("errors", 0))

    @property
    def can_retry(self) -> bool:
        """Whether to offer a retry on a page, in a command or through the HTTP API."""
        return bool(self.errors) and not self.retry_obstacle()

    def retry_obstacle(self, *, in_script: bool = False) -> str:
        """Why its errors cannot be tried again, if they cannot. `in_script`: by its own script."""
        required = (each for each in self.judges.all() if each.required and each.name != NO_JUDGE)
        if any(judge.version_id is None for judge in required):
            return "These scores came from another tool. Re-score the run instead."
        if not in_script and not all(judge.can_be_built for judge in self.judges.all()):
            return "Only the run's script has its judge. Call run.resume(retry_errors=True) there."
        if in_script or not self.solver_version or self.solver_version.spec["kind"] != "function":
            return ""
        if self.results.filter(retryable=True).exclude(answer__fault="").exists():
            return "Only the run's script can call its solver, with run.resume(retry_errors=True)."
        return ""


def by_verdict(counts: dict[str, Any]) -> dict[str, int]:
    return {verdict.value: counts.get(verdict, 0) for verdict in Verdict}


class RunJudge(models.Model):
    """A judge as a run used it: `spec` has every judge that it lists written out in full.

    A score imported from another tool has no version, nor has the placeholder `NO_JUDGE`.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="judges", db_index=False)
    version = models.ForeignKey(JudgeVersion, models.PROTECT, null=True, related_name="uses")
    name = models.CharField(max_length=200)
    required = models.BooleanField(default=True)
    spec = models.JSONField()
    digest = models.CharField(max_length=32)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="run_judge_once")]

    @property
    def is_imported(self) -> bool:
        return bool(self.spec.get("kind") == "imported")

    @property
    def can_be_built(self) -> bool:
        """Whether this process has its kind of judge. A script's own is only in the script."""
        from judges.core.registry import build

        try:
            return self.is_imported or bool(build(self.spec))
        except BadInput:
            return False


@receiver(find_endpoint_users)
def _unfinished_runs_using(name: str, **_: Any) -> list[str]:
    unfinished = Run.with_preferences.filter(state__in=[State.RUNNING, State.PAUSED]).order_by("pk")
    return [
        f"The unfinished run {run.pk} ({run})"
        for run in unfinished.select_related("solver_version").prefetch_related("judges")
        if name in (run.grader, run.solver_model)
        or any(name in models_named(judge.spec) for judge in run.judges.all())
    ]
