from django.db import models

from judges.library.versioned import Head, Version


class Suite(Head):
    current = models.ForeignKey("SuiteVersion", models.SET_NULL, null=True, related_name="+")


class SuiteVersion(Version):
    head = models.ForeignKey(Suite, models.CASCADE, related_name="versions")
    is_sql = models.BooleanField(default=False)
    dialect = models.CharField(max_length=40, blank=True)
    size = models.PositiveIntegerField(default=0)
    metadata_fields = models.JSONField(default=list)


class Case(models.Model):
    """`key` is the case's id, which it keeps across versions.

    `digest` stands for what is asked: the input, expected answer, context and database name.
    """

    version = models.ForeignKey(SuiteVersion, models.CASCADE, related_name="cases", db_index=False)
    position = models.PositiveIntegerField()
    key = models.CharField(max_length=200)
    digest = models.CharField(max_length=32)
    database = models.CharField(max_length=200, blank=True)
    metadata = models.JSONField(default=dict)
    input = models.TextField()
    expected = models.JSONField(null=True)
    context = models.TextField(blank=True)
    output = models.TextField(null=True)  # noqa: DJ001 - an empty output is an output

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="case_key_once")]
        # A version's cases in order.
        indexes = [models.Index(fields=["version", "position"], name="case_in_order")]
