"""Caching what is worked out from a whole run or suite version."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.core.cache import cache

from judges import __version__
from judges.core.digest import digest
from runs.results.models import Run
from runs.suites.models import SuiteVersion

T = TypeVar("T")


def identity(row: Run | SuiteVersion) -> str:
    """Stands for one row, even if a restored backup reuses its number or a version grows."""
    size = row.size if isinstance(row, SuiteVersion) else ""
    return f"{row.pk}@{row.created.timestamp()}:{size}"


def cached(key: tuple[object, ...], compute: Callable[[], T], state: object = None) -> T:
    """What `compute` returns, from the cache unless `state` has changed since it was stored."""
    stored = cache.get(_name(key))
    if stored is None or stored[0] != state:
        stored = (state, compute())
        cache.set(_name(key), stored, timeout=None)
    value: T = stored[1]
    return value


def last_cached(key: tuple[object, ...]) -> Any:
    """What was last cached under this key, in whatever state; None if nothing was."""
    return cache.get(_name(key), (None, None))[1]


def _name(key: tuple[object, ...]) -> str:
    """Values are pickled, so no release reads another's."""
    return f"reports:{digest(__version__, *key)}"
