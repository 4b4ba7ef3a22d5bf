from django.db import models

from runs.results.models import Run


class Worker(models.Model):
    """A live worker process. Its leases on results last as long as it renews `seen`.

    A `private` worker belongs to one command or script and scores only the runs reserved for it.
    """

    host = models.CharField(max_length=300)
    pid = models.PositiveIntegerField()
    born = models.FloatField(help_text="When the process began; ids of processes are reused")
    private = models.BooleanField(default=False)
    started = models.DateTimeField(auto_now_add=True)
    seen = models.DateTimeField()
    release = models.CharField(max_length=40)
    missing_keys = models.JSONField(default=list, help_text="Endpoints' variables that it lacks")
    unable_runs = models.JSONField(default=list, help_text="They need other provider settings")
    warehouses = models.JSONField(
        default=dict, db_default={}, help_text="By kind, whether it has the driver and credentials"
    )
    broker_trouble = models.TextField(default="", help_text="Why it cannot use the broker")


class Lease(models.Model):
    """The batch of a run's results that one task is scoring. Only `writing()` changes a lease.

    `worker` is no foreign key: one that was given up for dead may claim work before it rejoins.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    worker = models.BigIntegerField()
    results = models.JSONField()


class Share(models.Model):
    """How many of a pool's calls in flight one worker may make."""

    pool = models.CharField(max_length=250)
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="+")
    slots = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pool", "worker"], name="share_once")]


class Pace(models.Model):
    """When an endpoint with a rate limit may next be called, in seconds since the epoch."""

    endpoint = models.CharField(max_length=200, primary_key=True)
    next_call = models.FloatField(default=0.0)


class Reply(models.Model):
    """A model's reply that was read successfully, kept as long as the run that paid for it."""

    key = models.CharField(max_length=64)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    data = models.TextField()

    class Meta:
        # A request that was already answered.
        indexes = [models.Index(fields=["key"], name="reply_key")]


class Job(models.Model):
    """One-off work that a page waits for. `response` is null until it is done."""

    kind = models.CharField(max_length=20)
    request = models.JSONField()
    response = models.JSONField(null=True)
    error = models.TextField(blank=True)
    worker = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)


class Trace(models.Model):
    """A trace that an open run was sent. Once it has been dealt with, `due` is null.

    `seen` then holds its spans' ids, which tell a span that is sent again from one that is late.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    due = models.DateTimeField(null=True, help_text="When to look at it, unless more spans come")
    is_overdue = models.BooleanField(default=False, help_text="It was incomplete at the last look")
    size = models.BigIntegerField(default=0, help_text="Characters in all of its spans")
    seen = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="trace_once")]
        indexes = [
            models.Index(fields=["due"], name="trace_due", condition=models.Q(due__isnull=False))
        ]


class Span(models.Model):
    """A step of a trace that is waiting, as JSON."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    trace = models.CharField(max_length=200)
    key = models.CharField(max_length=200)
    step = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "trace", "key"], name="span_once")]


class TraceCounts(models.Model):
    """What became of a run's traces. `late_spans` came after their trace had been dealt with."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="trace_counts")
    waiting = models.PositiveIntegerField(default=0)
    taken = models.PositiveIntegerField(default=0)
    no_question = models.PositiveIntegerField(default=0)
    refused = models.PositiveIntegerField(default=0)
    late_spans = models.PositiveIntegerField(default=0)
    last_refusal = models.TextField(default="")
