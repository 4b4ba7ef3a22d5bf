"""The transaction in which verdicts change."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

VERDICTS = int.from_bytes(b"verdicts")

_held: ContextVar[int | None] = ContextVar("held", default=None)


@contextmanager
def writing(lock: int = VERDICTS) -> Iterator[None]:
    """One writer at a time, so that a recount or a carried decision never misses a verdict.

    SQLite's transactions already work this way. Keep the body short. Nesting is free, and an error
    in an inner one undoes the outer one too. Work that touches no verdict may name its own lock.
    """
    nested = _held.get() == lock and connection.in_atomic_block
    with transaction.atomic(savepoint=not nested):
        if connection.vendor == "postgresql" and not nested:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
        token = _held.set(lock)
        try:
            yield
        finally:
            _held.reset(token)
