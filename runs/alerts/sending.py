"""The Celery task that delivers an alert, and its retries.

As with runs, the database is the authority. It says when each try is due, a task first claims its
try there, and so a lost or repeated message changes nothing.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import connection
from django.db.models import Max, QuerySet
from django.utils import timezone

from runs.alerts.models import Delivery, Event, Progress, Webhook
from runs.results.models import Run

if TYPE_CHECKING:
    from celery import Celery

TASK = "evalsite.deliver_alert"
RETRY_SECONDS = (1, 4, 30, 300, 1800, 7200)
# How long a task has to report back, before its message is taken to be lost.
PATIENCE = timedelta(minutes=2)
TOO_OLD = timedelta(days=1)
COMMAND_WAITS = timedelta(seconds=8)
KEPT = 200

# Makes a whole address of a page's path.
Linker = Callable[[str], str]


def register(app: "Celery", link_to: Linker) -> None:
    @app.task(name=TASK, shared=False, lazy=False)
    def deliver_alert(delivery: int, tries: int) -> None:
        """Try once more to deliver an alert that has been tried this many times."""
        with closing(connection):
            deliver(delivery, tries, link_to)


def send_due(app: "Celery") -> None:
    """Send a task for each alert whose next try is due. Shared workers do so at each heartbeat."""
    from kombu.exceptions import OperationalError

    now = timezone.now()
    due = _waiting().filter(due__lte=now)
    for pk, tries in list(due.order_by("pk").values_list("pk", "tries")[:KEPT]):
        if due.filter(pk=pk, tries=tries).update(due=now + PATIENCE):
            # The Status page already tells of a broker that is down.
            with suppress(OperationalError, OSError):
                app.send_task(TASK, [pk, tries], queue=f"{app.conf.task_default_queue}-alerts")


def deliver_now(runs: Sequence[Run], link_to: Linker) -> list[Delivery]:
    """Make the first tries for these runs' alerts, where no shared worker is there to.

    Returns those that are not delivered yet, or have just failed.
    """
    own = list(_waiting().filter(run__in=runs).values_list("pk", flat=True))
    soon = _waiting().filter(pk__in=own, due__lte=timezone.now() + COMMAND_WAITS)
    while own and (alert := soon.order_by("due").first()):
        time.sleep(max(0, (alert.due - timezone.now()).total_seconds()))
        deliver(alert.pk, alert.tries, link_to)
    return list(Delivery.objects.filter(pk__in=own).exclude(progress=Progress.DELIVERED))


def send_test(webhook: Webhook, person: str) -> None:
    text = f"A test of the alerts for {webhook.suite}, sent by {person} from Evalsite."
    webhook.deliveries.create(event=Event.TEST, text=text, path=f"/suites/{webhook.suite_id}/")


def last_failures() -> QuerySet[Delivery]:
    """Each webhook's latest alert that was tried, if it has not been delivered."""
    latest = Delivery.objects.exclude(answer="").values("webhook").annotate(last=Max("pk"))
    found = Delivery.objects.filter(pk__in=latest.values("last")).select_related("webhook__suite")
    return found.exclude(progress=Progress.DELIVERED)


def deliver(pk: int, tries: int, link_to: Linker) -> None:
    from runs.alerts.posting import Answer, post

    now = timezone.now()
    if not _waiting().filter(pk=pk, tries=tries).update(tries=tries + 1, due=now + PATIENCE):
        return
    claimed = Delivery.objects.filter(pk=pk, tries=tries + 1)
    if not (alert := claimed.select_related("webhook").first()):
        return
    if tries > len(RETRY_SECONDS):
        claimed.update(progress=Progress.FAILED, answer="Its workers kept stopping.", tries=tries)
        return
    if not (text := alert.text or _regression(alert)):
        claimed.delete()
        return
    claimed.update(text=text)
    if now - alert.created > TOO_OLD:
        answer = Answer("No worker ran for a day, so it was no longer news.", may_pass=False)
    else:
        answer = post(alert.webhook.address, text, link_to(alert.path))
    if answer.is_delivered:
        claimed.update(progress=Progress.DELIVERED, answer=answer.words)
    elif answer.may_pass and alert.event != Event.TEST and tries < len(RETRY_SECONDS):
        wait = min(max(RETRY_SECONDS[tries], answer.wait_seconds), RETRY_SECONDS[-1])
        claimed.update(due=timezone.now() + timedelta(seconds=wait), answer=answer.words)
    else:
        claimed.update(progress=Progress.FAILED, answer=answer.words)
    _forget_oldest(alert.webhook)


def _waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(progress=Progress.WAITING)


def _regression(alert: Delivery) -> str:
    """What to say if the run fails its baseline's gate, and else nothing."""
    from judges.core.errors import BadInput
    from runs.reports import gate
    from runs.reports.compare.findings import scored_unlike, sentence

    if not (alert.run and alert.baseline):
        return ""
    run, baseline = alert.run, alert.baseline
    try:
        checked = gate.check(run, baseline=baseline, record=False)
    except BadInput:
        return ""
    if checked.status is not gate.Status.FAILED or not checked.comparison:
        return ""
    opening = (
        f"Run {run.pk} ({run}) on {run.suite_version.head} is significantly worse than the pinned "
        f"baseline, run {baseline.pk}."
    )
    return " ".join([opening, sentence(checked.comparison), *scored_unlike(baseline, run)])


def _forget_oldest(webhook: Webhook) -> None:
    """A regression's stays as long as its run does, so that it is never told twice."""
    latest = webhook.deliveries.order_by("-pk").values("pk")[:KEPT]
    old = webhook.deliveries.exclude(pk__in=latest).exclude(progress=Progress.WAITING)
    old.exclude(event=Event.REGRESSION, run__isnull=False).delete()
