from typing import Any

from django.db import models
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from runs.results.models import Run, State
from runs.results.models.run import run_stopped
from runs.suites.models import Suite


class Webhook(models.Model):
    """Where a suite's alerts go. Whoever has the `address` can post there, so it is never shown."""

    suite = models.OneToOneField(Suite, models.CASCADE, related_name="webhook")
    address = models.CharField(max_length=2000)
    on_regression = models.BooleanField(default=True)
    on_pause = models.BooleanField(default=True)


class Event(models.TextChoices):
    REGRESSION = "regression"
    PAUSE = "pause"
    TEST = "test"


class Progress(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(models.Model):
    """One alert, and how sending it went.

    A finished run's has no `text` until a worker has compared it with the `baseline`, and is
    deleted if it is no worse. While one is waiting, `due` is when its task is next to be sent.
    """

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=12, choices=Event)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    baseline = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    text = models.TextField(blank=True)
    path = models.CharField(max_length=200, help_text="The page that it links to")
    created = models.DateTimeField(auto_now_add=True)

    progress = models.CharField(max_length=10, choices=Progress, default=Progress.WAITING)
    due = models.DateTimeField(default=timezone.now)
    tries = models.PositiveSmallIntegerField(default=0)
    answer = models.CharField(max_length=300, blank=True, help_text="What the last try came to")

    class Meta:
        indexes = [
            models.Index(fields=["due"], condition=Q(progress="waiting"), name="delivery_due")
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=Q(event="regression"), name="regression_once"
            )
        ]


@receiver(run_stopped)
def _note_alert(number: int, **_: Any) -> None:
    """It is stored with the run's new state, so that no crash comes between the two."""
    runs = Run.objects.listed().filter(suite_version__head__webhook__isnull=False)
    if not (run := runs.select_related("suite_version__head__webhook").filter(pk=number).first()):
        return
    suite = run.suite_version.head
    alert = Delivery(webhook=suite.webhook, run=run)
    if run.state == State.PAUSED and suite.webhook.on_pause:
        alert.event, alert.path = Event.PAUSE, run.get_absolute_url()
        alert.text = f"Run {run.pk} ({run}) on {suite} has paused at {run.progress}. {run.reason}"
        alert.save()
    elif run.state == State.DONE and suite.webhook.on_regression:
        pinned = runs.filter(suite_version__head=suite, baseline=True).exclude(pk=number)
        if baseline := pinned.first():
            alert.event, alert.baseline = Event.REGRESSION, baseline
            alert.path = f"/compare/?run={baseline.pk}&run={run.pk}"
            Delivery.objects.bulk_create([alert], ignore_conflicts=True)
