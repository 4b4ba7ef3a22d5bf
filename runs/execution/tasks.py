"""Celery's tasks: each hands its work to the worker's station and waits for it."""

from celery import current_app, shared_task

from runs.execution import dispatch
from runs.execution.errands import do_job
from runs.execution.shift import work


@shared_task(name=dispatch.WORK)
def work_on_run(run: int) -> None:
    station = current_app.conf.station
    station.run(work(station, run))


@shared_task(name=dispatch.JOB)
def work_on_job(job: int) -> None:
    station = current_app.conf.station
    station.run(do_job(station, job))
