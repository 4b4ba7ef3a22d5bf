"""The web server: gunicorn, whose master process also keeps a worker alive."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterable
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections
from django.urls import reverse
from django.utils.module_loading import import_string
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from evalsite.address import note_address
from judges.core.errors import BadInput
from runs.accounts.signing import share_secret_key
from runs.execution import outages

THREADS = 6
RESTART_SECONDS = 1.0
# Pages come before scoring when cores are short.
WORKER_NICENESS = 5
# `nohup` starts a command with this signal ignored.
HEEDS_HANG_UP = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN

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
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": processes,
        "worker_class": "gthread",
        "threads": THREADS,
        "preload_app": True,
        "graceful_timeout": 3,
        "loglevel": "warning",
        "limit_request_line": 8190,
        "control_socket_disable": True,
        "logger_class": _Log,
    }
    _Master(_Application(options), with_worker).run()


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
        # Loads every page's code, SciPy and the broker's client once, for all the processes.
        reverse("login")
        import_module("scipy.special")
        import_string(settings.CELERY_APP).connection_for_write().get_transport_cls()
        connections.close_all()
        return application


class _WorkerProcess:
    """A worker forked from the server, whose code it shares. It stops when the server is gone."""

    def __init__(self, listeners: Iterable[socket.socket]) -> None:
        connections.close_all()
        sys.stdout.flush()
        server, self._pid = os.getpid(), os.fork()
        if self._pid:
            return
        try:
            for signum in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM):
                signal.signal(signum, signal.SIG_DFL)
            for listener in listeners:
                listener.close()
            os.nice(WORKER_NICENESS)
            threading.Thread(target=_stop_after, args=[server], daemon=True).start()
            from evalsite.worker import run_shared_worker

            run_shared_worker()
        except Exception as error:
            logger.error("The worker could not start. %s", outages.explain(error) or repr(error))
        finally:
            os._exit(0)

    @property
    def alive(self) -> bool:
        try:
            return os.waitpid(self._pid, os.WNOHANG) == (0, 0)
        except ChildProcessError:  # gunicorn's master reaps every child.
            return False

    def stop(self) -> None:
        """It has ended on return: a worker that cannot stop in time ends itself."""
        if self.alive:
            os.kill(self._pid, signal.SIGTERM)
            os.kill(self._pid, signal.SIGCONT)
        while self.alive:
            time.sleep(0.005)


def _stop_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGTERM)


class _Master(Arbiter):  # type: ignore[misc]
    def __init__(self, application: _Application, with_worker: bool) -> None:
        super().__init__(application)
        self._with_worker = with_worker
        self._scorer: _WorkerProcess | None = None
        self._next_start = 0.0

    def manage_workers(self) -> None:
        super().manage_workers()
        if not self._with_worker or (self._scorer and self._scorer.alive):
            return
        if time.monotonic() >= self._next_start:
            self._next_start = time.monotonic() + RESTART_SECONDS
            self._scorer = _WorkerProcess(self.LISTENERS)

    def handle_hup(self) -> None:
        """Closing the terminal stops the server. gunicorn would reload it."""
        if HEEDS_HANG_UP:
            self.handle_term()

    def stop(self, graceful: bool = True) -> None:
        if self._scorer:
            self._scorer.stop()
        super().stop(graceful)
