"""The Status page, the health check, and the page for a failure of the server's own."""

import sys
import time
from functools import lru_cache

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from runs.execution import outages, presence
from runs.execution.dispatch import broker_trouble
from runs.health.checks import Probed, examine, probe
from runs.web.middleware.refusals import is_for_api, refuse

PROBE_SECONDS = 30


def show(request: HttpRequest) -> HttpResponse:
    """The page renews itself every few seconds; only loading it afresh probes again at once."""
    if "HX-Request" not in request.headers:
        _probed.cache_clear()
    found = examine(_probed(int(time.time() / PROBE_SECONDS)))
    return render(request, "status/status.html", {"checkup": found})


@login_not_required
@require_safe
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """Fails only if this server cannot serve pages, which needs neither broker nor worker."""
    database, workers = True, False
    try:
        workers = any(not worker.private for worker in presence.live_workers())
    except Error:
        database = False
    checks = {
        "database": database,
        "disk": outages.free_bytes() >= outages.LOW_DISK,
        "broker": not broker_trouble(),
        "workers": workers,
    }
    status = "ok" if all(checks.values()) else "degraded" if database else "down"
    return JsonResponse({"status": status, **checks}, status=200 if database else 503)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It names a full disk or a lost database, and needs neither."""
    if not (cause := outages.explain(sys.exception())):
        return defaults.server_error(request)
    if not cause.startswith(outages.DISK_FULL):
        cause = "Evalsite's own database cannot be used. The server's log has the details."
    if is_for_api(request) or "HX-Request" in request.headers:
        return refuse(request, cause, 503)
    return HttpResponse(render_to_string("status/outage.html", {"cause": cause}), status=503)


@lru_cache(maxsize=1)
def _probed(period: int) -> Probed:
    return probe()
