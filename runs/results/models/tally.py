"""The stored counts from which a run's tally and causes are summed."""

from django.db import models

from runs.results.models.run import Run


class Block(models.Model):
    """One stretch of a run's results: their tally, and the columns of `index.verdicts`.

    `patterns` lists as JSON each cause and pattern among its failures, with how many have it.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    tally = models.JSONField()
    verdicts = models.TextField(db_default="")
    machine_verdicts = models.TextField(db_default="")
    scores = models.TextField(db_default="{}")
    patterns = models.TextField(null=True)  # noqa: DJ001 - added without rewriting the table

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="block_once")]


class PatternCount(models.Model):
    """How many of a run's failures have a first cause of this kind and pattern."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    cause = models.CharField(max_length=20)
    pattern = models.CharField(max_length=200)
    failures = models.PositiveIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["run", "pattern"], name="pattern_named"),
            models.Index(fields=["run", "cause", "-failures", "pattern"], name="pattern_commonest"),
        ]
