"""A suite's webhook is told of a regression or a pause, once, and its address stays secret."""

import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from evalsite.celery import create_app
from runs.alerts import sending
from runs.alerts.models import Delivery, Webhook
from runs.execution import control
from runs.results.lookup import pin
from runs.results.models import Run, State
from runs.results.tally import recount
from tests.support.endpoint import Endpoint, Reply
from tests.support.runs import make_run

SECRET = "services/T0/B0/s3cretpath"
GOOD, BAD = "p" * 20, "p" * 8 + "f" * 12


@pytest.fixture
def slack():
    with Endpoint(Reply(body=b"ok")) as listening:
        yield listening


@pytest.fixture
def baseline(db, slack):
    run = make_run(GOOD, name="main")
    pin(run.suite_version.head_id, run)
    Webhook.objects.create(suite=run.suite_version.head, address=f"{slack.origin}/{SECRET}")
    return run


def try_waiting():
    for pk, tries in Delivery.objects.values_list("pk", "tries"):
        for _repeated in range(2):
            sending.deliver(pk, tries, "https://evals.test{}".format)


def pause(run, reason="The budget is spent."):
    Run.objects.filter(pk=run.pk).update(state=State.RUNNING)
    control.halt(run.pk, reason)


def test_a_regression_is_told_once_and_nothing_else_is(baseline, slack):
    make_run("p" * 19 + "f", name="a little worse")
    make_run("p" * 8 + "i" * 12, name="undecided")
    make_run(BAD, name="tryout", tryout_of=baseline.pk)
    worse = make_run(BAD, name="<!channel> & @here")
    try_waiting()
    Run.objects.filter(pk=worse.pk).update(state=State.RUNNING)
    recount(worse.pk, [])
    try_waiting()

    [request] = slack.requests
    text, link = request.body["text"].split("\n")
    assert "main is better by 60.0 points" in text
    assert "(&lt;!channel&gt; &amp; @\u200bhere) on suite is significantly worse" in text
    assert link == f"https://evals.test/compare/?run={baseline.pk}&run={worse.pk}"
    assert [*Delivery.objects.values_list("run", "progress")] == [(worse.pk, "delivered")]


def test_each_pause_is_told_unless_that_is_turned_off(baseline, slack):
    pause(baseline)
    control.halt(baseline.pk, "Another worker found the same.")
    pause(baseline, "The key is wrong.")
    Webhook.objects.update(on_pause=False)
    pause(baseline)
    control.delete(baseline)
    try_waiting()
    told = sorted(request.body["text"].split("\n")[0] for request in slack.requests)
    assert [text.partition("scored. ")[2] for text in told] == [
        "The budget is spent.",
        "The key is wrong.",
    ]


@pytest.mark.parametrize(
    ("statuses", "tries", "progress"),
    [
        ([503, 429, 200], 3, "delivered"),
        ([500], 7, "failed"),
        ([404], 1, "failed"),
        ([302], 1, "failed"),
    ],
)
def test_only_trouble_that_may_pass_is_tried_again(
    baseline, slack, statuses, tries, progress, caplog
):
    caplog.set_level(logging.DEBUG)
    headers = {"Retry-After": "90", "Location": f"{slack.origin}/elsewhere"}
    slack.script = [Reply(status=s, body=SECRET.encode(), headers=headers) for s in statuses]
    pause(baseline)
    before = timezone.now()
    try_waiting()
    assert Delivery.objects.get().due > before + timedelta(seconds=89)
    for _ in range(8):
        try_waiting()
    alert = Delivery.objects.get()
    assert (slack.count, alert.tries, alert.progress) == (tries, tries, progress)
    assert "s3cret" not in alert.answer + caplog.text


def test_a_lost_task_is_sent_again_and_stale_news_is_not(baseline, slack):
    app = create_app("alerted", "memory://localhost")
    pause(baseline)
    sending.send_due(app)
    sending.send_due(app)
    day_before = timezone.now() - timedelta(days=1)
    Delivery.objects.update(due=day_before, created=day_before)
    sending.send_due(app)
    with app.connection_for_read() as broker:
        assert broker.SimpleQueue("alerted-alerts").qsize() == 2
    try_waiting()
    assert (slack.count, Delivery.objects.get().progress) == (0, "failed")


def test_the_page_keeps_the_address_and_never_shows_it(client_of, admin, slack):
    page, client = f"/suites/{make_run('p').suite_version.head_id}/alerts/", client_of(admin)
    refused = client.post(page, {"address": f"ftp://127.0.0.1/{SECRET}"})
    assert "Give an address" in refused.text
    client.post(page, {"address": f"{slack.origin}/{SECRET}", "on_pause": "on"})
    slack.script = Reply(status=500)
    client.post(page, {"address": "", "on_regression": "on", "test": ""})
    assert "No worker is running" in client.get(page).text
    try_waiting()
    shown = client.get(page).text
    assert slack.requests[0].path == f"/{SECRET}"
    assert "Failed" in shown and "It answered 500." in shown
    assert "s3cret" not in shown + refused.text
    assert [*Webhook.objects.values_list("on_regression", "on_pause")] == [(True, False)]
    client.post(page, {"remove": ""})
    assert not Delivery.objects.exists()
