"""Which workers are alive, and taking work back from those that are not."""

import logging
import os
import socket
from dataclasses import asdict
from datetime import timedelta
from functools import cache
from pathlib import Path

import psutil
from django.db.models import DurationField, ExpressionWrapper, F
from django.db.models.functions import Now

from judges import __version__
from judges.core.sql.engines.sources import WAREHOUSES
from judges.library.models import Endpoint
from runs.execution.models import Lease, Worker
from runs.results.models import Run, State
from runs.results.writing import writing

BEAT = timedelta(seconds=1.5)
QUIET = timedelta(seconds=6)
LEASE = timedelta(seconds=15)
# A heartbeat can wait a minute for SQLite's write lock.
HELD_UP = timedelta(seconds=90)

logger = logging.getLogger(__name__)


@cache
def this_host() -> str:
    """The host's name, then what tells apart the spaces in which a process id means something."""
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    if not boot.exists():
        return socket.gethostname()
    return f"{socket.gethostname()} {boot.read_text().strip()} {namespace.stat().st_ino}"


def register(private: bool) -> int:
    """Record that this process is a worker, and return the worker's id."""
    return Worker.objects.create(private=private, **_now_here()).pk


def renew(worker: int, private: bool) -> None:
    """Extend a worker's leases. One that was given up for dead rejoins with none."""
    if not Worker.objects.filter(pk=worker).update(**_now_here()):
        # Its heartbeat and the thread that waits for its runs may both get here.
        rejoined = Worker(pk=worker, private=private, **_now_here())
        Worker.objects.bulk_create([rejoined], ignore_conflicts=True)


def note(worker: int, **fields: object) -> None:
    """Publish what keeps a worker from some of its work."""
    Worker.objects.filter(pk=worker).exclude(**fields).update(**fields)


def live_workers() -> list[Worker]:
    return [worker for worker, alive in _workers(QUIET) if alive]


def has_worker() -> bool:
    """Whether one is alive that takes pages' jobs, which a command's own does not."""
    return any(not worker.private for worker in live_workers())


def able(workers: list[Worker], run: Run) -> list[Worker]:
    """Those of the workers that may score this run."""
    owners = [worker for worker in workers if worker.pk == run.reserved_for]
    shared = [worker for worker in workers if not worker.private]
    return owners or [worker for worker in shared if run.pk not in worker.unable_runs]


def missing_keys() -> list[str]:
    """The variables that endpoints take their keys from and this process lacks."""
    wanted = Endpoint.objects.exclude(key_variable="").values_list("key_variable", flat=True)
    return sorted({name for name in wanted if not os.environ.get(name, "").strip()})


def release_dead(silence: timedelta = LEASE) -> None:
    """Deregister workers whose process has gone or that have been silent this long."""
    if not _dead(silence):
        return
    with writing():
        # Asked again, as they may have been heard while this waited for the lock.
        for pk in _dead(silence):
            logger.info("Worker %s is gone, so its work is free", pk, extra={"worker": pk})
            deregister(pk)


@writing()
def deregister(worker: int) -> None:
    """End a worker's leases, so that others can claim what it held."""
    Lease.objects.filter(worker=worker).delete()
    Run.with_preferences.filter(reserved_for=worker).update(reserved_for=None)
    Worker.objects.filter(pk=worker).delete()


def _now_here() -> dict[str, object]:
    return {
        "host": this_host(),
        "pid": os.getpid(),
        "born": psutil.Process().create_time(),
        "seen": Now(),
        "release": __version__,
        "missing_keys": missing_keys(),
        "warehouses": {server.label: asdict(server.means()) for server in WAREHOUSES},
    }


def _dead(silence: timedelta) -> list[int]:
    # One that was given up for dead can claim work and then die, before it has rejoined.
    leased = Lease.objects.values_list("worker", flat=True)
    reserved = Run.with_preferences.filter(state=State.RUNNING).values_list(
        "reserved_for", flat=True
    )
    holders = {*leased, *reserved}
    workers = {worker.pk: alive for worker, alive in _workers(silence)}
    return [pk for pk in holders | workers.keys() if pk and not workers.get(pk)]


def _workers(silence: timedelta) -> list[tuple[Worker, bool]]:
    """Each with whether it is alive. Time is the database's, as hosts' clocks may differ."""
    quiet_for = ExpressionWrapper(Now() - F("seen"), DurationField())
    workers = Worker.objects.annotate(quiet_for=quiet_for).order_by("pk")
    return [(worker, _is_alive(worker, worker.quiet_for, silence)) for worker in workers]


def _is_alive(worker: Worker, quiet_for: timedelta, silence: timedelta) -> bool:
    """One whose process is seen to be running may be silent for longer: it is only held up."""
    if worker.host != this_host():
        return quiet_for < silence
    try:
        process = psutil.Process(worker.pid)
        status, born = process.status(), process.create_time()
    except psutil.NoSuchProcess:
        return False
    if status == psutil.STATUS_ZOMBIE or born > worker.born + 2:
        return False
    return quiet_for < (silence if status == psutil.STATUS_STOPPED else max(silence, HELD_UP))
