"""Using Django from a script, which has not set it up and may be running an event loop."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, wraps
from typing import ParamSpec, TypeVar

from django.db import connections

from evalsite.start import prepare

P = ParamSpec("P")
T = TypeVar("T")

# Set when the caller has stopped waiting, as at Ctrl-C, which reaches only the main thread.
interrupted: ContextVar[threading.Event] = ContextVar("interrupted")
_preparing = threading.Lock()


def with_django(function: Callable[P, T]) -> Callable[P, T]:
    """Run each call on a new thread, with Django set up.

    Django refuses a thread that runs an event loop, as a notebook's does. No call waits for
    another, and none leaves a connection open for a forked child to inherit.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        given_up = threading.Event()

        def run() -> T:
            interrupted.set(given_up)
            with _preparing:
                _prepare()
            try:
                return function(*args, **kwargs)
            finally:
                connections.close_all()

        with ThreadPoolExecutor(1, "evalsite") as thread:
            try:
                return thread.submit(run).result()
            finally:
                given_up.set()

    return call


@cache
def _prepare() -> None:
    zone = os.environ.get("TZ")
    prepare()
    # Django sets the process's time zone, which is the script's to choose.
    os.environ.pop("TZ", None)
    os.environ.update({"TZ": zone} if zone else {})
    time.tzset()
