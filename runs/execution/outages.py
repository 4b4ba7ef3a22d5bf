"""Messages for a full disk, and for a failure of Evalsite's own database."""

import errno
import shutil

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection

LOW_DISK = 2**20
DISK_FULL = "The disk is full. Nothing stored is lost; free some space"

_POSTGRES_DISK_FULL = "53100"


class Stalled(Exception):
    """A command has waited long enough for runs that cannot move."""


def free_bytes() -> int:
    """On the disk that holds the home."""
    return shutil.disk_usage(settings.HOME).free


def explain(error: BaseException | None) -> str:
    """One line, or nothing if the cause is neither a disk nor Evalsite's own database."""
    if isinstance(error, OSError):
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return f"{DISK_FULL} and try again." if is_full else ""
    # SQLite reports a damaged file with the base class.
    if not (isinstance(error, OperationalError | InterfaceError) or type(error) is DatabaseError):
        return ""
    cause = first_line(error)
    if connection.vendor == "postgresql":
        if getattr(error.__cause__, "sqlstate", "") == _POSTGRES_DISK_FULL:
            return f"{DISK_FULL} on the PostgreSQL server and try again."
        return f"Evalsite's own database, at EVALSITE_DATABASE_URL, cannot be used: {cause}"
    # With no room for its side files, SQLite reports only an I/O error.
    if "is full" in cause or free_bytes() < LOW_DISK:
        return f"{DISK_FULL} and try again."
    return f"Evalsite's own database cannot be used: {cause}"


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
