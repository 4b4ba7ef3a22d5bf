"""Django, on a thread of its own: a notebook's thread runs an event loop, which Django refuses."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from evalsite.start import prepare

_thread = ThreadPoolExecutor(1, "evalsite")


def call(name: str, *args: Any) -> Any:
    """The result of one of the backend's functions."""
    return _thread.submit(lambda: getattr(_backend(), name)(*args)).result()


@cache
def _backend() -> ModuleType:
    zone = os.environ.get("TZ")
    prepare()
    # Django sets the process's time zone, which is the script's to choose.
    os.environ.pop("TZ", None)
    os.environ.update({"TZ": zone} if zone else {})
    time.tzset()
    return import_module("evalsite.scripting.backend")
