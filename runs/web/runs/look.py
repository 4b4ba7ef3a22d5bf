"""Look at the data: a result's tables and the query box, which pages load only when it is opened.

A worker does the work. Each view waits a moment for it, and then has the page ask again.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from judges.core import expected
from judges.core.sql.answer import extract_sql, queries_in
from judges.core.sql.engines.sources import server_at
from judges.core.sql.limits import MAX_LENGTH
from judges.core.text import storable
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import jobs, presence
from runs.execution.models import Job
from runs.results.causes import diagnoses
from runs.results.models import Result
from runs.review.corrections import as_answer
from runs.web.parameters import result_or_404, whole_number

WAIT_SECONDS = 0.6
NO_WORKER = (
    "No worker is running, and only a worker can open the database. Start one with "
    "“evalsite serve” or “evalsite worker”, and try again."
)
LOST = "The answer is no longer there. Try again."


@require_safe
def panel(request: HttpRequest, pk: int) -> HttpResponse:
    """With `blind`, it holds nothing that a judge said."""
    result = _result(pk)
    blind = "blind" in request.GET
    diagnosis = None if blind else diagnoses([result]).get(pk)
    golds, output = expected.accepted(result.case.expected), as_answer(result)
    starts = {
        "output": output if queries_in(output) else "",
        "gold": extract_sql(golds[0]) if golds else "",
        "repair": diagnosis and diagnosis.repair,
    }
    database = result.run.suite_version.database
    server = server_at(database.location) if database else None
    context = {
        "result": result,
        "blind": blind,
        "starts": [(name, sql) for name, sql in starts.items() if sql and len(sql) <= MAX_LENGTH],
        "paid": server and server.capabilities.queries_cost_money,
        "found": _started(partial(jobs.submit_tables, pk, may_pay=False)),
    }
    return render(request, "results/look/panel.html", context)


@require_http_methods(["GET", "POST"])
def tables(request: HttpRequest, pk: int) -> HttpResponse:
    """A POST asks for sample rows even though they cost money."""
    result, may_pay = _result(pk), request.method == "POST"
    if may_pay and not person(request).can_review:
        raise PermissionDenied("Running a query needs the reviewer role.")
    if "job" in request.GET:
        found = _continued(request, pk, jobs.TABLES)
    else:
        found = _started(partial(jobs.submit_tables, pk, may_pay=may_pay))
    return render(request, "results/look/tables.html", {"result": result, "found": found})


@require_http_methods(["GET", "POST"])
@requires(Role.REVIEWER)
def query(request: HttpRequest, pk: int) -> HttpResponse:
    result = _result(pk)
    sql = storable(request.POST.get("sql", "")).replace("\r\n", "\n").strip()
    if "job" in request.GET:
        found = _continued(request, pk, jobs.QUERY)
    elif not sql:
        found = {"problem": "Type a query first."}
    elif len(sql) > MAX_LENGTH:
        found = {"problem": f"A query can have at most {MAX_LENGTH:,} characters."}
    else:
        found = _started(partial(jobs.submit_query, pk, sql, compare="compare" in request.POST))
    context = {"result": result, "found": found, "blind": "blind" in request.GET}
    return render(request, "results/look/answer.html", context)


def _result(pk: int) -> Result:
    related = ("run__suite_version__head", "run__suite_version__database", "case", "answer")
    return result_or_404(pk, *related)


def _started(submit: Callable[[], Job]) -> dict[str, Any]:
    return _answer(submit().pk) if presence.has_worker() else {"problem": NO_WORKER}


def _continued(request: HttpRequest, result: int, kind: str) -> dict[str, Any]:
    pk = whole_number("job", request.GET["job"])
    job = Job.objects.filter(pk=pk, kind=kind, request__result=result)
    if not job.exists():
        return {"problem": LOST}
    # A query that nobody is waiting for is not left to run when a worker next starts.
    if not presence.has_worker() and job.filter(response__isnull=True).delete()[0]:
        return {"problem": NO_WORKER}
    return _answer(pk)


def _answer(pk: int) -> dict[str, Any]:
    """What the job was asked and what it found, a `problem`, or else the job as `waiting`.

    A job is deleted once it is read, so that rows of the user's database are not kept.
    """
    deadline = time.monotonic() + WAIT_SECONDS
    while job := Job.objects.filter(pk=pk).first():
        if job.response is not None:
            job.delete()
            return {"problem": job.error} if job.error else job.request | job.response
        if time.monotonic() > deadline:
            return {"waiting": job}
        time.sleep(0.01)
    return {"problem": LOST}
