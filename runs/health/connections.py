"""Testing a database's URL, for the admin and the New run page."""

import time

from judges.core.errors import BadInput
from judges.core.sql.engines.sources import lacking_for
from judges.core.text import counted
from runs.execution import jobs, warehouses
from runs.suites.databases import addresses, dbt, opening
from runs.suites.models import Database

WAIT_SECONDS = 30.0
POLL_SECONDS = 0.1


def try_connection(database: Database) -> str:
    """What was found, in a sentence. Raises `BadInput`. The database need not have been saved."""
    if database.location and dbt.is_project_place(database):
        return dbt.summary(dbt.project_at(database.location))
    if not addresses.is_url(database.location):
        raise BadInput("Only a database with a URL has a connection to test.")
    url = addresses.full_url(database)
    warehouses.check_openable(database, may_wait=False)
    if addresses.PLACEHOLDER in database.location:
        opening.check_location(database)
        return "This URL names no database, so signing in is left until a suite's cases name one."
    if not (lacking := lacking_for(url)):
        return f"Connected. {_found(opening.count_tables(url))}"
    if database.password and not database.pk:
        # A job is stored, and is no place for a password.
        raise BadInput(f"Save it first, so that a worker can test it. Here, {lacking}")
    return f"A worker connected. {_found(_on_a_worker(database))}"


def _found(tables: int) -> str:
    return f"It can see {counted(tables, 'table')}."


def _on_a_worker(database: Database) -> int:
    job = jobs.submit_connection(database.location, database.pk)
    end = time.monotonic() + WAIT_SECONDS
    while job.response is None:
        if time.monotonic() > end:
            raise BadInput(f"No worker has answered in {WAIT_SECONDS:g} s.")
        time.sleep(POLL_SECONDS)
        job.refresh_from_db()
    if job.error:
        raise BadInput(job.error)
    return int(job.response["tables"])
