"""Which of two runs' outputs is better: the pairs that are compared, and people's votes."""

from django.conf import settings
from django.db import models

from runs.results.models.result import Result
from runs.results.models.run import Run, RunJudge


class Preference(models.Model):
    """The outputs of `other` set against those of `base`.

    Workers score its `run` as they do any other, with one result for each pair. That run has no
    judge if only people vote. `identical` counts the pairs of equal outputs, and `left_out` the
    cases that both runs took but that lack an output or were asked differently.
    """

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    base = models.ForeignKey(Run, models.DO_NOTHING, related_name="+")
    other = models.ForeignKey(Run, models.DO_NOTHING, related_name="+")
    identical = models.PositiveIntegerField(default=0)
    left_out = models.PositiveIntegerField(default=0)

    def get_absolute_url(self) -> str:
        return self.run.get_absolute_url()

    @classmethod
    def between(cls, one: Run, another: Run) -> "models.QuerySet[Preference]":
        """Whichever is the base. Those with a judge come first, and then the newest."""
        both = [one.pk, another.pk]
        has_judge = models.Exists(RunJudge.objects.filter(run=models.OuterRef("pk")))
        return cls.objects.filter(base__in=both, other__in=both).order_by(has_judge.desc(), "-pk")


class OutputPair(models.Model):
    """Two runs' results for one case. `result` is where the grader's choice is stored.

    `subject` stands for the question and both outputs, whichever run wrote which, and is null if
    they are identical. The outputs of a subject have a fixed order, that of their hashes.
    `other_leads` is 1 if the other's is first in it and else -1; `other_longer` is 1, 0 or -1.
    """

    # What a page reads to show one.
    SHOWN = ("result__case", "base__case", "base__answer", "other__case", "other__answer")

    result = models.OneToOneField(Result, models.DO_NOTHING, primary_key=True, related_name="pair")
    preference = models.ForeignKey(
        Preference, models.DO_NOTHING, related_name="pairs", db_index=False
    )
    base = models.ForeignKey(Result, models.DO_NOTHING, related_name="+")
    other = models.ForeignKey(Result, models.DO_NOTHING, related_name="+")
    subject = models.CharField(max_length=32, null=True)  # noqa: DJ001 - null matches no vote
    other_leads = models.SmallIntegerField()
    other_longer = models.SmallIntegerField()

    class Meta:
        # The pairs that have votes, and the next ones to vote on.
        indexes = [models.Index(fields=["preference", "subject"], name="pair_subject")]


class Vote(models.Model):
    """A person's choice, which holds wherever the same two outputs meet and outlives their runs.

    `lead` is 1 for the first of the subject's outputs, -1 for the second and 0 for a tie.
    """

    subject = models.CharField(max_length=32)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    lead = models.SmallIntegerField()
    made = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject", "author"], name="vote_once")]
