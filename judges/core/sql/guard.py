"""Limits that hold whatever a query is doing. They act only inside a sandbox process."""

import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from judges.core.sql.limits import MEMORY_MB

# How long an engine has to obey an interrupt before its process is ended.
GRACE_SECONDS = 1.0

_armed = False


class Overrun(BaseException):
    """Reasoning took too long. Not an Exception, so that no handler on the way swallows it."""


def arm() -> None:
    """Let this process be ended, by SIGALRM's default action, when a deadline passes."""
    global _armed
    _armed = True
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, _overrun)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """End the process if the block outlasts this. An enclosing deadline waits meanwhile."""
    if not _armed:
        yield
        return
    remaining, _ = signal.setitimer(signal.ITIMER_REAL, seconds + GRACE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, remaining)


@contextmanager
def effort(seconds: float) -> Iterator[None]:
    """Raise `Overrun` once the block has used this much processor time."""
    if not _armed:
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def memory_allowance() -> int:
    """The megabytes that this process may use."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return MEMORY_MB if limit == resource.RLIM_INFINITY else limit >> 20


def _overrun(number: int, frame: FrameType | None) -> None:
    raise Overrun
