"""Answers and their verdicts. Only `runs.results.record` writes verdicts."""

from collections.abc import Iterable
from functools import cached_property

import orjson
from django.conf import settings
from django.db import models

from judges.core.outcome import NO_JUDGE, UNLABELLED, Outcome
from judges.core.output import Output
from judges.core.stored import load_outcome
from runs.results.models.run import UNLABELLED_LEVEL, Run, RunJudge
from runs.suites.models import Case

# A query must repeat an index's condition exactly to use the index.
FLAGGED = ~models.Q(flags="")
RETRYABLE = models.Q(retryable=True)
CHANGED = ~models.Q(verdict=models.F("machine_verdict"))
TAGGED = models.Q(tags__isnull=False)


class Attention(models.IntegerChoices):
    """Why a verdict needs a person, most urgent first."""

    NONE = 0, ""
    DISPUTED = 5, "The grader disputes a fail"
    INCONCLUSIVE = 1, "Nothing could decide"
    DOUBTED = 2, "The verdict is doubted"
    SPLIT = 3, "The panel split"
    NEAR_THRESHOLD = 4, "The score is near the threshold"
    UNLABELLED = UNLABELLED_LEVEL, "The run has no judge"


def join_flags(flags: Iterable[str]) -> str:
    """Flags as stored, `,one,two,`, so that a search for `,one,` matches whole names."""
    joined = ",".join(dict.fromkeys(flags))
    return f",{joined}," if joined else ""


class Answer(models.Model):
    """An output, shared by a run and its re-scorings. With a `fault`, `error` says why not.

    `cost`, `seconds` and `tokens` are what writing it took, even if this copy came from the cache.
    `details` is the rest of the output. It is JSON as text, which no database rewrites, so that
    its hash stays the same.
    """

    fault = models.CharField(max_length=20, db_default="")
    cost = models.FloatField(null=True)
    seconds = models.FloatField(null=True)
    tokens = models.FloatField(null=True)
    error = models.TextField(db_default="")
    text = models.TextField()
    details = models.TextField(null=True)  # noqa: DJ001 - added without rewriting the table
    call = models.JSONField(null=True)

    @property
    def output(self) -> Output:
        return stored_output(self.text, self.details)


def stored_output(text: str, details: str | None) -> Output:
    """An output from the columns of an answer."""
    return Output.stored(text, orjson.loads(details) if details else None)


class Trail(models.Model):
    """An outcome in full. Later verdicts on the same work find it by `work_key` and share it."""

    work_key = models.CharField(max_length=32, blank=True)
    data = models.TextField()

    class Meta:
        # Work that is already done.
        indexes = [
            models.Index(
                fields=["work_key"], name="trail_work", condition=models.Q(work_key__gt="")
            )
        ]

    @cached_property
    def outcome(self) -> Outcome:
        return load_outcome(self.data)


class VerdictColumns(models.Model):
    """A verdict after review, beside the machine's own. Both are empty until it is scored.

    `retryable` marks a fault that trying again could mend, which needs no person yet.
    `cause` and `pattern` are the kind and the pattern of its first cause, if it has any.
    """

    verdict = models.CharField(max_length=12, db_default="")
    basis = models.CharField(max_length=8, db_default="")
    score = models.FloatField(null=True)
    machine_verdict = models.CharField(max_length=12, db_default="")
    machine_basis = models.CharField(max_length=8, db_default="")
    machine_score = models.FloatField(null=True)
    step = models.CharField(max_length=200, db_default="")
    flags = models.TextField(db_default="")
    attention = models.PositiveSmallIntegerField(choices=Attention, db_default=Attention.NONE)
    retryable = models.BooleanField(db_default=False)
    cause = models.CharField(max_length=20, null=True)  # noqa: DJ001 - null stays out of indexes
    pattern = models.CharField(max_length=200, null=True)  # noqa: DJ001 - likewise

    class Meta:
        abstract = True

    @property
    def flag_list(self) -> list[str]:
        return [flag for flag in self.flags.split(",") if flag]

    @property
    def has_no_judge(self) -> bool:
        """Whether its run has no judge, so that the machine's verdict is only a placeholder."""
        return self.step == NO_JUDGE

    @property
    def shown_verdict(self) -> str:
        return UNLABELLED if self.attention == Attention.UNLABELLED else self.verdict


class Result(VerdictColumns):
    """One trial of one case in a run: the narrow row that lists and comparisons read.

    `position` counts a run's results from 0, and `key` repeats the case's, to pair runs by.
    `judge` is the one whose verdict is the case's own. `tags` repeats the names of the tags on
    its judgements' subjects, as `split_tags` reads them.
    """

    run = models.ForeignKey(Run, models.DO_NOTHING, related_name="results", db_index=False)
    position = models.PositiveIntegerField()
    case = models.ForeignKey(Case, models.DO_NOTHING, related_name="+")
    key = models.CharField(max_length=200)
    trial = models.PositiveSmallIntegerField(db_default=1)
    answer = models.ForeignKey(Answer, models.DO_NOTHING, null=True, related_name="results")
    judge = models.ForeignKey(
        RunJudge, models.DO_NOTHING, null=True, related_name="+", db_index=False
    )
    tags = models.TextField(null=True)  # noqa: DJ001 - null stays out of indexes

    class Meta:
        constraints = [
            # A run in order, and a block of it to recount.
            models.UniqueConstraint(fields=["run", "position"], name="result_in_order")
        ]
        indexes = [
            # Pairing two runs, without reading the table.
            models.Index(fields=["run", "key", "trial", "verdict"], name="result_paired"),
            # A run filtered by verdict, and its unscored results to claim.
            models.Index(fields=["run", "verdict", "position"], name="result_by_verdict"),
            # The review queue.
            models.Index(
                fields=["run", "attention", "position"],
                name="result_queue",
                condition=models.Q(attention__gt=0),
            ),
            # The filters that let few of a run's results through. With a further column, SQLite
            # may prefer `result_in_order`.
            models.Index(fields=["run", "position"], name="result_flagged", condition=FLAGGED),
            models.Index(fields=["run", "position"], name="result_retryable", condition=RETRYABLE),
            models.Index(fields=["run", "position"], name="result_changed", condition=CHANGED),
            models.Index(fields=["run", "position"], name="result_tagged", condition=TAGGED),
            models.Index(
                fields=["run", "cause", "verdict", "position"],
                name="result_by_cause",
                condition=models.Q(cause__isnull=False),
            ),
            models.Index(
                fields=["run", "pattern", "cause", "verdict", "position"],
                name="result_by_pattern",
                condition=models.Q(pattern__isnull=False),
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/results/{self.pk}/"


class Decision(models.Model):
    """The standing human verdict on a subject, in every run. It outlives the run it came from."""

    subject = models.CharField(max_length=32, unique=True)
    verdict = models.CharField(max_length=12)
    score = models.FloatField(null=True)
    reason = models.TextField(blank=True)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    made = models.DateTimeField(auto_now=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    run_name = models.CharField(max_length=200)


class Judgement(VerdictColumns):
    """One judge's verdict on one result. Only a new policy changes what the machine said.

    `subject` stands for the case's content, its database, the judge's name and the output: what
    a person's decision is about.
    """

    result = models.ForeignKey(Result, models.DO_NOTHING, related_name="judgements", db_index=False)
    judge = models.ForeignKey(RunJudge, models.DO_NOTHING, related_name="judgements")
    subject = models.CharField(max_length=32)
    decision = models.ForeignKey(
        Decision, models.DO_NOTHING, null=True, related_name="judgements", db_index=False
    )
    machine_attention = models.PositiveSmallIntegerField(choices=Attention)
    fault = models.CharField(max_length=20, blank=True)
    category = models.CharField(max_length=200, blank=True)
    trail = models.ForeignKey(Trail, models.DO_NOTHING, related_name="judgements")
    reused_replies = models.PositiveSmallIntegerField(null=True, help_text="Null if none")
    explanation = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["result", "judge"], name="judged_once")]
        indexes = [
            # Everywhere that a decision applies.
            models.Index(fields=["subject"], name="judgement_subject"),
            # A judge's labelled cases, without reading the table.
            models.Index(
                fields=["decision", "judge", "step", "id"],
                name="judgement_decided",
                condition=models.Q(decision__isnull=False),
            ),
        ]
