"""What every engine offers."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from judges.core.sql.errors import Rejected, SqlError, Unavailable
from judges.core.sql.guard import deadline
from judges.core.sql.limits import DEFAULT_LIMITS, Limits, out_of_memory
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Table

NOT_A_QUERY = "only a single query that reads is allowed"


class Runner(Protocol):
    """Anything that answers queries written in its dialect."""

    @property
    def dialect(self) -> str: ...

    def run(self, sql: str) -> Rows: ...


class Engine(ABC):
    """A read-only connection. No query can change what a later one sees, or touch a file."""

    dialect: str
    # Whether the engine itself keeps the rows true to every constraint that `tables` reports.
    enforces_constraints = True
    # Whether it holds a lock or a connection that could be in its owner's way.
    holds_source = False
    # Whether the rows can change while the target's fingerprint stays the same.
    rows_can_change = False
    # The user's file that it reads, if it reads one in place.
    path: Path | None = None

    def run(self, sql: str, limits: Limits = DEFAULT_LIMITS) -> Rows:
        """The whole result, or a `SqlError`: never a part."""
        if "\0" in sql:
            raise Rejected("it contains a NUL character")
        try:
            sql.encode()
            with deadline(limits.seconds):
                return self._run(sql, limits)
        except UnicodeEncodeError as error:
            raise Rejected("it contains an invalid character") from error
        except MemoryError as error:
            raise out_of_memory() from error

    def check(self, sql: str) -> None:
        """Raise what `run` would for a query that cannot be compiled, without running it."""
        self.run(f"EXPLAIN {sql}")

    def version(self) -> str:
        """Changes when the rows may have. Empty for rows that were loaded into the engine."""
        stamps = []
        for ending in ("", "-wal", ".wal") if self.path else ():
            with suppress(OSError):
                status = os.stat(f"{self.path}{ending}")  # noqa: PTH116 - a Path would double the cost
                stamps.append(f"{status.st_size} {status.st_mtime_ns}")
        return " ".join(stamps)

    @abstractmethod
    def _run(self, sql: str, limits: Limits) -> Rows: ...

    @abstractmethod
    def tables(self) -> list[Table]:
        """Tables and views, with their constraints as declared."""

    @abstractmethod
    def close(self) -> None: ...


def attempt(engine: Runner, sql: str) -> Rows | None:
    """For a query of our own making, whose failure only leaves something unknown."""
    try:
        return engine.run(sql)
    except Unavailable:
        raise
    except SqlError:
        return None


def fetch_within(fetch: Callable[[int], Sequence[Row]], width: int, limits: Limits) -> list[Row]:
    most = limits.most_rows(width)
    rows = list(fetch(most + 1))
    if len(rows) > most:
        raise limits.too_many(width)
    return rows


def by_table(engine: Engine, question: str) -> dict[object, list[Row]]:
    """The rows of a catalogue query, filed under their first column. Any other key gives none."""
    found = defaultdict(list)
    for row in engine.run(question).rows:
        found[row[0]].append(row[1:])
    return found


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def qualified(table: Table) -> str:
    return f"{quote(table.namespace)}.{quote(table.name)}" if table.namespace else quote(table.name)
