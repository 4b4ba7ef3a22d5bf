"""The databases that one sandbox process has open, and the results it remembers."""

import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from judges.core.attempt import Target
from judges.core.sql.engines.database import Database, open_database
from judges.core.sql.errors import SqlError, Unavailable
from judges.core.sql.guard import deadline
from judges.core.sql.limits import LOAD_SECONDS, Limits
from judges.core.sql.rows import Rows

# An open SQLite file costs next to nothing; any other database holds memory or a connection.
ROOM = 64
HEAVY = 8
REMEMBERED_BYTES = 200 << 20
VALUE_BYTES = 80
RETRY_SECONDS = 2.0
SCHEMA_SECONDS = 1.0


@dataclass(eq=False)
class Opened:
    """A database, or the reason that there is none and when to try again."""

    database: Database | None
    problem: tuple[type[Unavailable], str] = (Unavailable, "")
    expires: float = float("inf")
    weight: int = 1
    first_version: str = ""
    version: str = ""
    next_look: float = 0.0


_opened: OrderedDict[Target, Opened] = OrderedDict()


class Results:
    """Results and failures by query. When it is full, the longest unused go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[object, tuple[Rows | SqlError, int]] = OrderedDict()
        self._bytes = 0

    def get(self, key: object) -> Rows | SqlError | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: object, sql: str, result: Rows | SqlError) -> None:
        size = 2_000 + len(sql) + (_size(result) if isinstance(result, Rows) else 0)
        if size <= REMEMBERED_BYTES:
            self._entries[key] = result, size
            self._bytes += size
        while self._bytes > REMEMBERED_BYTES:
            self._bytes -= self._entries.popitem(last=False)[1][1]


_results = Results()


@dataclass
class Session:
    """One job's use of a database. With `remember`, a query that has run is not run again."""

    database: Database
    limits: Limits
    version: str
    remember: bool = True
    # Whether the rows are still those that the target's fingerprint stands for.
    steady: bool = True

    @property
    def dialect(self) -> str:
        return self.database.dialect

    def run(self, sql: str) -> Rows:
        if not self.remember:
            return self.database.engine.run(sql, self.limits)
        key = (self.database, self.version, self.limits, sql)
        result = _results.get(key)
        if result is None:
            try:
                result = self.database.engine.run(sql, self.limits)
            except Unavailable:
                raise
            except SqlError as error:
                result = type(error)(*error.args)
            _results.put(key, sql, result)
        if isinstance(result, SqlError):
            # A new one each time: a traceback would keep its frames' rows alive.
            raise type(result)(*result.args)
        return result


def session(target: Target, limits: Limits) -> Session | None:
    """None for a target that names neither database nor schema. Raises `Unavailable`."""
    if not (target.database or target.schema):
        return None
    opened = _opened.get(target)
    if opened is None or opened.expires < time.monotonic():
        forget(target)
        opened = _opened[target] = _open(target)
        while sum(other.weight for other in _opened.values()) > ROOM:
            forget(next(iter(_opened)))
    _opened.move_to_end(target)
    if opened.database is None:
        kind, message = opened.problem
        raise kind(message)
    version = opened.database.native.version()
    if version != opened.version and (started := time.monotonic()) >= opened.next_look:
        # Something was written, which may have been the schema. A busy server is asked seldom.
        if opened.database.native.path:
            opened.database.close()
        if opened.database.native.tables() != opened.database.tables:
            forget(target)
            return session(target, limits)
        now = time.monotonic()
        opened.version, opened.next_look = version, now + max(SCHEMA_SECONDS, 20 * (now - started))
    steady = version == opened.first_version and not opened.database.native.rows_can_change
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


def _open(target: Target) -> Opened:
    started = time.monotonic()
    try:
        with deadline(LOAD_SECONDS):
            database = open_database(target)
    except Unavailable as error:
        # A slow failure is remembered for longer, so that it is not paid for by every case.
        now = time.monotonic()
        return Opened(
            None, (type(error), str(error)), now + max(RETRY_SECONDS, 5 * (now - started))
        )
    weight = 1 if database.native.dialect == "sqlite" else HEAVY
    version = database.native.version()
    return Opened(database, weight=weight, first_version=version, version=version)


def _size(result: Rows) -> int:
    """Roughly its bytes in memory, from a spread of its rows."""
    sample = result.rows[:: len(result.rows) // 20 + 1]
    text = sum(len(v) for row in sample for v in row if isinstance(v, str | bytes | list | dict))
    return len(result.rows) * (VALUE_BYTES * len(result.columns) + text // max(len(sample), 1))
