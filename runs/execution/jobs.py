"""Asking a worker for one-off work that a page waits for."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from judges.core.errors import BadInput
from judges.core.outcome import Outcome
from judges.core.stored import load_outcome
from runs.execution.dispatch import send_after_commit
from runs.execution.models import Job

TRIAL, PING = "trial", "ping"
SETTLING, TABLES, QUERY = "settling", "tables", "query"
GROUPING, CONNECTION = "grouping", "connection"
DESCRIPTION = "description"
DRAFTING = "drafting"
MOST_ITEMS = 2000
KEPT = timedelta(days=7)
DESCRIPTION_REUSED = timedelta(minutes=2)


def submit_tryout(spec: dict[str, Any], grader: str, items: list[dict[str, Any]]) -> Job:
    """Try a resolved spec on items: `{"result": pk}`, or input, output, expected and context."""
    if len(items) > MOST_ITEMS:
        raise BadInput(f"A draft can be tried on at most {MOST_ITEMS:,} cases at once.")
    return _submit(TRIAL, {"spec": spec, "grader": grader, "items": items})


def submit_ping(model: str) -> Job:
    """Make one small uncached call. The response holds its reply, seconds and cost."""
    return _submit(PING, {"model": model})


def submit_settling(suite: int) -> Job:
    """Finish applying a new policy to a suite's runs."""
    return _submit(SETTLING, {"suite": suite})


def submit_tables(result: int, *, may_pay: bool) -> Job:
    """Show the tables that a result's queries use, with rows that cost money only if `may_pay`."""
    return _submit(TABLES, {"result": result, "may_pay": may_pay})


def submit_query(result: int, sql: str, *, compare: bool) -> Job:
    """Run a person's query on a result's database and, if asked, compare it with the gold."""
    return _submit(QUERY, {"result": result, "sql": sql, "compare": compare})


def submit_grouping(run: int, grader: str, results: list[int]) -> Job:
    """Have a grader propose tags for these failures. The response says how many it `proposed`."""
    return _submit(GROUPING, {"run": run, "grader": grader, "results": results})


def submit_drafting(round_: int) -> Job:
    """Have a grader write the draft of a `Drafting`, and try it."""
    return _submit(DRAFTING, {"round": round_})


def submit_connection(location: str, database: int | None) -> Job:
    """Open a stored database, or else a URL with no password. The response counts its `tables`."""
    return _submit(CONNECTION, {"location": location, "database": database})


def description_of(version: int, database: str) -> Job:
    """A recent or new job that reads the `dialect` and `schema` of one of a suite's databases."""
    request = {"version": version, "database": database}
    recent = Job.objects.filter(kind=DESCRIPTION, created__gt=timezone.now() - DESCRIPTION_REUSED)
    return recent.filter(request=request).last() or _submit(DESCRIPTION, request)


def outcomes(job: Job) -> list[Outcome]:
    """A finished trial's outcomes, in the order of its items."""
    return [load_outcome(data) for data in (job.response or {}).get("outcomes", [])]


def _submit(kind: str, request: dict[str, Any]) -> Job:
    Job.objects.filter(created__lt=timezone.now() - KEPT).delete()
    job = Job.objects.create(kind=kind, request=request)
    send_after_commit()
    return job
