"""One small call to an endpoint, made by a worker, as that is where keys and limits apply."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from judges.library.models import Endpoint
from runs.accounts.models import Role
from runs.accounts.roles import requires
from runs.execution import jobs
from runs.execution.models import Job


@require_POST
@requires(Role.ADMIN)
def start(request: HttpRequest, pk: int) -> HttpResponse:
    job = jobs.submit_ping(get_object_or_404(Endpoint, pk=pk).name)
    return redirect("endpoint-tested", pk, job.pk)


@requires(Role.ADMIN)
def show(request: HttpRequest, pk: int, job: int) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=pk)
    ping = get_object_or_404(Job, pk=job, kind=jobs.PING, request__model=endpoint.name)
    return render(request, "playground/endpoint.html", {"endpoint": endpoint, "job": ping})


urlpatterns = [
    path("endpoints/<int:pk>/test/", start, name="endpoint-test"),
    path("endpoints/<int:pk>/test/<int:job>/", show, name="endpoint-tested"),
]
