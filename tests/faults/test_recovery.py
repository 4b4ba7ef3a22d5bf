"""Faults that a storm meets only by chance, each made on purpose."""

import asyncio
import random
import re
import subprocess
from datetime import timedelta

import psutil
import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from judges.core.errors import BadInput
from runs.execution import control, presence
from runs.execution.models import Lease, Worker
from runs.execution.worker import heartbeat, leases
from runs.execution.worker.limits import Slots
from runs.results.models import Run
from runs.results.writing import writing
from tests.support.endpoint import Reply
from tests.support.installation import eventually
from tests.support.launching import start

EXACT = {"judges": ["exact"]}


def test_work_held_by_a_worker_that_never_rejoined_is_freed(worker):
    ghost = presence.register(private=True)
    presence.deregister(ghost)
    held, reserved = start(2, **EXACT), start(3, **EXACT)
    with writing():
        Run.objects.filter(pk=reserved.pk).update(reserved_for=ghost)
        assert leases.claim(held.pk, ghost)
    eventually(lambda: worker.drain() or Run.objects.filter(state="done").count() == 2)


def test_a_worker_that_was_kept_from_beating_gives_the_others_time_to_beat(worker, monkeypatch):
    other, own = presence.register(private=False), heartbeat.Heartbeat(worker.runtime.worker, False)
    worker.runtime.stop()
    Worker.objects.filter(pk=other).update(seen=timezone.now() - timedelta(minutes=2))
    began = heartbeat.time.time()
    for later, is_kept in ((60, True), (64, True), (68, False)):
        with monkeypatch.context() as patched:
            patched.setattr(heartbeat.time, "time", lambda later=later: began + later)
            own.beat()
        assert Worker.objects.filter(pk=other).exists() == is_kept


def test_a_silent_worker_keeps_its_work_until_its_process_is_suspended(worker):
    worker.runtime.stop()
    run, held_up = start(2, **EXACT), presence.register(private=False)
    leases.claim(run.pk, held_up)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        process, seen = psutil.Process(child.pid), timezone.now() - timedelta(minutes=1)
        Worker.objects.update(pid=child.pid, born=process.create_time(), seen=seen)
        presence.release_dead(presence.QUIET)
        assert [each.pk for each in presence.live_workers()] == [Lease.objects.get().worker]
        process.suspend()
        try:
            eventually(lambda: presence.release_dead() or not Lease.objects.exists())
        finally:
            child.kill()


@pytest.mark.django_db
def test_a_worker_that_is_heard_while_another_waits_for_the_lock_is_kept(monkeypatch):
    late = presence.register(private=False)
    Worker.objects.update(seen=timezone.now() - timedelta(minutes=2))
    monkeypatch.setattr(presence, "writing", lambda: presence.renew(late, False) or writing())
    presence.release_dead()
    assert Worker.objects.get().pk == late


@pytest.mark.django_db
def test_two_threads_can_bring_one_worker_back(monkeypatch):
    own, here = presence.register(private=True), presence._now_here()
    presence.deregister(own)

    def overtaken():
        yield here
        Worker.objects.create(pk=own, private=True, **here)
        yield here

    monkeypatch.setattr(presence, "_now_here", overtaken().__next__)
    presence.renew(own, private=True)
    assert Worker.objects.get().pk == own


def test_calls_that_wait_for_a_slot_outlast_a_locked_database():
    answers = [OperationalError("database is locked"), 1]

    async def database(*_):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    async def call():
        async with asyncio.timeout(30), Slots("pool", 1, 1, database).hold():
            return answers.copy()

    assert asyncio.run(call()) == []


def test_a_worker_that_lost_its_lease_stores_a_verdict_only_with_its_own_answer(worker, provider):
    def reply(request):
        if request.body["model"] == "solver":
            return f"answer-{provider.count}"
        answer = re.search(r"answer-\d+", request.prompt)[0]
        return Reply(f'{{"reason": "{answer}", "score": 1}}', delay=1.5)

    provider.script = reply
    run = start(1, solver="openai/solver", cache=False)
    scoring = worker.begin()
    eventually(lambda: provider.count == 2 and run.results.get().answer_id)
    with writing():
        presence.deregister(worker.runtime.worker)
        # As if the answer had arrived a moment after the lease was lost.
        run.results.update(answer=None)
    scoring.result()
    result = run.results.get()
    assert result.judgements.get().explanation == result.answer.text


def test_resume_does_not_wait_out_the_lease_of_a_silent_worker_on_another_host(worker):
    run, silent = start(2, **EXACT), presence.register(private=False)
    leases.claim(run.pk, silent)
    quiet = timezone.now() - presence.QUIET - timedelta(seconds=1)
    Worker.objects.filter(pk=silent).update(host="elsewhere", seen=quiet)
    control.resume(run)
    assert worker.work(run).state == "done"


def test_a_run_whose_deletion_was_cut_short_can_only_be_deleted(worker, monkeypatch):
    run = start(2, **EXACT)
    with monkeypatch.context() as patched:
        patched.setattr(control, "remove", lambda run: None)
        control.delete(run)
    with pytest.raises(BadInput, match="partly deleted"):
        control.resume(run)
    control.delete(run)
    assert not Run.objects.exists()


def test_deleting_a_run_frees_its_space(worker):
    def size():
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                pages = "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
                cursor.execute(pages)
                count, free, each = cursor.fetchone()
                return (count - free) * each
            # What autovacuum does in its own time.
            cursor.execute("VACUUM results_answer")
            cursor.execute("SELECT pg_total_relation_size('results_answer')")
            return cursor.fetchone()[0]

    noise = [random.Random(n).randbytes(10_000).hex() for n in range(100)]
    run = worker.work(start([{"input": "?", "output": text} for text in noise], **EXACT))
    before = size()
    control.delete(run)
    assert before - size() > 1_500_000
