"""Keeping a run on a warehouse with the workers that have its driver and credentials."""

from collections.abc import Sequence

from judges.core.errors import BadInput
from judges.core.sql.engines.sources import lacking_for, warehouse_at
from judges.core.sql.engines.warehouse import Means
from runs.execution import presence
from runs.execution.models import Worker
from runs.results.models import Run
from runs.suites.databases.addresses import full_url
from runs.suites.models import Database, SuiteVersion


def lacking_on(worker: Worker, database: Database) -> str:
    """Why the worker cannot open the database, if it is a warehouse. Otherwise nothing."""
    if not (server := warehouse_at(database.location)):
        return ""
    means = Means(**worker.warehouses.get(server.label, {"driver": False, "credentials": False}))
    return server.lacking(full_url(database), means)


def lacking_on_all(workers: Sequence[Worker], database: Database | None) -> str:
    """Why none of these workers can open it. Nothing if one can, or if there are none."""
    reasons = [lacking_on(worker, database) for worker in workers] if database else []
    return min(reasons, default="")


def lacking_here(runs: Sequence[Run]) -> dict[int, str]:
    """Those of the runs whose warehouse this process cannot open, each with the reason."""
    # A preference runs no query.
    runs = [run for run in runs if not run.is_preference]
    versions = SuiteVersion.objects.filter(
        pk__in={run.suite_version_id for run in runs}, database__location__contains="://"
    )
    reasons = {
        version.pk: lacking_for(full_url(version.database))
        for version in versions.select_related("database")
        if version.database
    }
    return {run.pk: reason for run in runs if (reason := reasons.get(run.suite_version_id))}


def check_openable(database: Database | None, *, may_wait: bool) -> None:
    """Refuse a warehouse that neither this process nor a worker can open.

    With no worker alive, a run that `may_wait` is left for the next.
    """
    if database and (here := lacking_for(full_url(database))):
        workers = [worker for worker in presence.live_workers() if not worker.private]
        if reason := lacking_on_all(workers, database) if workers or may_wait else here:
            raise BadInput(reason)
