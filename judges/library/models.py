from django.db import models

from judges.library.versioned import Head, Version


class Judge(Head):
    current = models.ForeignKey("JudgeVersion", models.SET_NULL, null=True, related_name="+")


class JudgeVersion(Version):
    head = models.ForeignKey(Judge, models.CASCADE, related_name="versions")
    spec = models.JSONField()


class Endpoint(models.Model):
    """A model behind a name, with its prices (US dollars per million tokens) and limits."""

    name = models.CharField(max_length=200, unique=True)
    model = models.CharField(max_length=200)
    base_url = models.CharField(max_length=500, blank=True)
    key_variable = models.CharField(max_length=200, blank=True)
    input_price = models.FloatField(null=True, blank=True)
    output_price = models.FloatField(null=True, blank=True)
    concurrency = models.PositiveIntegerField(null=True, blank=True)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)
