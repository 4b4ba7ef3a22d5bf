"""The web server: gunicorn, whose master process also keeps a worker alive."""

import gc
import logging
import socket
import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import Error, connections
from django.urls import reverse
from django.utils.module_loading import import_string
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger
from gunicorn.workers.gthread import ThreadWorker

from evalsite.address import note_address
from evalsite.worker import HEEDS_HANG_UP, WorkerProcess
from judges.core import children
from judges.core.errors import BadInput
from runs.accounts.signing import share_secret_key
from runs.execution import outages

THREADS = 6
YIELD_SECONDS = 0.002
RESTART_SECONDS = 1.0

logger = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from None
    note_address(host, listener.getsockname()[1])
    if not settings.PUBLIC_URL and not listener.getsockname()[0].startswith(("127.", "::1")):
        # Whoever opened the server to a network may reach it under any name.
        settings.ALLOWED_HOSTS = ["*"]
    return listener


def serve(listener: socket.socket, processes: int, with_worker: bool) -> None:
    """Serve until told to stop, then end every child process."""
    # Pages come before SQL and models. The worker itself holds locks that pages wait for.
    children.niceness = 5
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": processes,
        "worker_class": _Pages,
        "threads": THREADS,
        "preload_app": True,
        "graceful_timeout": 3,
        "loglevel": "warning",
        "limit_request_line": 8190,
        "control_socket_disable": True,
        "logger_class": _Log,
    }
    _Master(_Application(options), with_worker).run()


class _Pages(ThreadWorker):  # type: ignore[misc]
    """Leaves a new connection to an idle process if there is one: threads share one core."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._answering: set[object] = set()

    def accept(self, listener: socket.socket) -> None:
        if self._answering:
            time.sleep(YIELD_SECONDS)
        super().accept(listener)

    def handle_request(self, req: object, conn: object) -> Any:
        self._answering.add(req)
        try:
            return super().handle_request(req, conn)
        finally:
            self._answering.discard(req)


class _Log(Logger):  # type: ignore[misc]
    """Sends gunicorn's lines to the command's own log."""

    access_log_enabled = True

    def setup(self, cfg: Any) -> None:
        self.cfg, self.loglevel = cfg, logging.WARNING
        self.error_log.propagate = True

    def access(self, resp: Any, req: Any, environ: dict[str, Any], request_time: timedelta) -> None:
        """A query string is left out, as it can hold a token or the text of a case."""
        status = int(str(resp.status or 0).split()[0])
        method, path = environ.get("REQUEST_METHOD"), environ.get("RAW_URI", "").partition("?")[0]
        is_routine = status < 400 and path.startswith((settings.STATIC_URL, settings.HEALTH_PATH))
        fields = {
            "method": method,
            "path": path,
            "status": status,
            "ms": round(request_time.total_seconds() * 1000),
            "client": environ.get("REMOTE_ADDR"),
        }
        level = logging.DEBUG if is_routine else logging.INFO
        logger.log(level, "%s %s %s", method, path, status, extra=fields)


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        share_secret_key()
        application = get_wsgi_application()
        # Loads every page's code and the broker's client once, for all the processes.
        reverse("login")
        import_string(settings.CELERY_APP).connection_for_write().get_transport_cls()
        connections.close_all()
        # Frozen objects are never written to, so the forked processes share their memory.
        gc.freeze()
        return application


class _Master(Arbiter):  # type: ignore[misc]
    def __init__(self, application: _Application, with_worker: bool) -> None:
        super().__init__(application)
        self._with_worker = with_worker
        self._scorer: WorkerProcess | None = None
        self._next_start = 0.0

    def manage_workers(self) -> None:
        super().manage_workers()
        if not self._with_worker or (self._scorer and self._scorer.alive):
            return
        if time.monotonic() >= self._next_start:
            self._next_start = time.monotonic() + RESTART_SECONDS
            try:
                self._scorer = WorkerProcess(private=False, unwanted=self.LISTENERS).enlist()
            except Error as error:
                logger.error("A worker cannot be started yet. %s", outages.explain(error))
            connections.close_all()

    def handle_hup(self) -> None:
        """Closing the terminal stops the server. gunicorn would reload it."""
        if HEEDS_HANG_UP:
            self.handle_term()

    def stop(self, graceful: bool = True) -> None:
        if self._scorer:
            self._scorer.stop()
        super().stop(graceful)
