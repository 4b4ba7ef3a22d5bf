"""The transaction in which verdicts change."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

_LOCK = int.from_bytes(b"verdicts")


@contextmanager
def writing() -> Iterator[None]:
    """One writer at a time, so that a recount or a carried decision never misses a verdict.

    SQLite's transactions already work this way. Keep the body short, and nest freely.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        yield
