"""A worker's station inside the test process, on the test database, without the broker."""

import pytest

from judges.library.catalog import install_builtins
from runs.execution import presence
from runs.execution.errands import do_job, unclaimed_jobs
from runs.execution.leases import runs_with_work
from runs.execution.shift import work
from runs.execution.station import Station


class Worker:
    def __init__(self):
        self.station = Station(presence.enlist(private=False), private=False)

    def work(self, run):
        """Score a run as far as it will go, and refresh it."""
        self.finish(run)
        run.refresh_from_db()
        return run

    def finish(self, run):
        self.station.run(work(self.station, run.pk))

    def drain(self):
        """Do every run and job that is waiting."""
        for run in runs_with_work(self.station.worker, private=False):
            self.station.run(work(self.station, run))
        for job in unclaimed_jobs():
            self.station.run(do_job(self.station, job))


@pytest.fixture
def worker(transactional_db):
    install_builtins()
    made = Worker()
    yield made
    made.station.stop()
