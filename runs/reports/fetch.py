"""What reports read of runs and cases, and the cache that keeps them from reading it twice."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.core.cache import cache
from django.db.models import Prefetch, QuerySet

from judges.core.digest import digest
from runs.results.models import Run, RunJudge
from runs.suites.models import Case, SuiteVersion

T = TypeVar("T")

# Raise this when the shape of a cached value changes.
FORMAT = 1


def runs_to_report() -> QuerySet[Run]:
    """Runs with all that a comparison reads of them."""
    judges = Prefetch("judges", RunJudge.objects.defer("spec"))
    return Run.objects.select_related("suite_version__head").prefetch_related(judges)


def cases_of(version: SuiteVersion) -> QuerySet[Case]:
    """Those that it had when it was read: an open run's version grows."""
    return version.cases.filter(position__lt=version.size)


def identity(row: Run | SuiteVersion) -> str:
    """Stands for one row, even if a restored backup reuses its number or a version grows."""
    size = row.size if isinstance(row, SuiteVersion) else ""
    return f"{row.pk}@{row.created.timestamp()}:{size}"


def remembered(key: tuple[object, ...], compute: Callable[[], T], state: object = None) -> T:
    """What `compute` returns, from the cache unless `state` has changed since it was stored."""
    stored = cache.get(_name(key))
    if stored is None or stored[0] != state:
        stored = (state, compute())
        cache.set(_name(key), stored, timeout=None)
    value: T = stored[1]
    return value


def recalled(key: tuple[object, ...]) -> Any:
    """What was last remembered under this key, in whatever state; None if nothing was."""
    return cache.get(_name(key), (None, None))[1]


def _name(key: tuple[object, ...]) -> str:
    return f"reports:{digest(FORMAT, *key)}"
