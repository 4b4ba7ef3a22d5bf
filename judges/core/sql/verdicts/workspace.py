"""The databases that one sandbox process has open."""

import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from judges.core.attempt import Target
from judges.core.sql.engines import sqlite
from judges.core.sql.engines.database import Database, open_database
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import SqlError, Unavailable
from judges.core.sql.limits import LOAD_SECONDS, Limits, deadline

# An open SQLite file costs next to nothing; any other database holds memory or a connection.
MOST_WEIGHT = 64
HEAVY = 8
RETRY_SECONDS = 2.0
SCHEMA_SECONDS = 1.0


@dataclass(eq=False)
class _Entry:
    """A database, or the reason that there is none and when to try again."""

    database: Database | None
    problem: tuple[type[Unavailable], str] = (Unavailable, "")
    expires: float = float("inf")
    weight: int = 1
    first_version: str = ""
    version: str = ""
    next_look: float = 0.0


_opened: OrderedDict[Target, _Entry] = OrderedDict()


def session(target: Target, limits: Limits) -> Session | None:
    """None for a target that names neither database nor schema. Raises `Unavailable`."""
    if not (target.database or target.schema):
        return None
    opened = _opened.get(target)
    if opened is None or opened.expires < time.monotonic():
        forget(target)
        opened = _opened[target] = _open(target)
        while sum(other.weight for other in _opened.values()) > MOST_WEIGHT:
            forget(next(iter(_opened)))
    _opened.move_to_end(target)
    if opened.database is None:
        kind, message = opened.problem
        raise kind(message)
    version = opened.database.engine.version()
    if version != opened.version and (started := time.monotonic()) >= opened.next_look:
        # Something was written, which may have been the schema. A busy server is asked seldom.
        if opened.database.engine.path:
            opened.database.close()
        if opened.database.engine.tables() != opened.database.tables:
            forget(target)
            return session(target, limits)
        now = time.monotonic()
        opened.version, opened.next_look = version, now + max(SCHEMA_SECONDS, 20 * (now - started))
    steady = version == opened.first_version and not opened.database.capabilities.rows_can_change
    return Session(opened.database, limits, version, steady=steady)


def holding() -> list[Database]:
    """The open databases whose lock or connection could be in their owner's way."""
    return [db for opened in _opened.values() if (db := opened.database) and db.holds_source]


def discard_if_open(target: Target) -> None:
    """Close a database that has failed, so that the next job opens it afresh."""
    if target in _opened and _opened[target].database:
        forget(target)


def forget(target: Target) -> None:
    opened = _opened.pop(target, None)
    if opened and opened.database:
        with suppress(SqlError):
            opened.database.close()


def _open(target: Target) -> _Entry:
    started = time.monotonic()
    try:
        with deadline(LOAD_SECONDS):
            database = open_database(target)
    except Unavailable as error:
        # A slow failure is remembered for longer, so that it is not paid for by every case.
        now = time.monotonic()
        return _Entry(
            None, (type(error), str(error)), now + max(RETRY_SECONDS, 5 * (now - started))
        )
    weight = 1 if database.capabilities is sqlite.CAPABILITIES else HEAVY
    version = database.engine.version()
    return _Entry(database, weight=weight, first_version=version, version=version)
