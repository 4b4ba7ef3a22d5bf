"""The interface that every engine implements."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from pathlib import Path
from typing import Any

from judges.core.sql.errors import Rejected, SqlError, Unavailable
from judges.core.sql.limits import DEFAULT_LIMITS, Limits, deadline, out_of_memory
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Schema, Table

NOT_A_QUERY = "only a single query that reads is allowed"
SCRATCH_LIMITS = Limits(seconds=1.0, rows=20_000)


class Constraint(Flag):
    NOT_NULL = auto()
    # No NULL in a primary key.
    FILLED_KEY = auto()
    UNIQUE = auto()
    FOREIGN_KEY = auto()
    CHECK = auto()
    ALL = NOT_NULL | FILLED_KEY | UNIQUE | FOREIGN_KEY | CHECK


@dataclass(frozen=True, slots=True, kw_only=True)
class Capabilities:
    """What the rest of the product may assume of an engine. None of it has a default."""

    label: str
    dialect: str
    quote_mark: str
    # Any other declared constraint is trusted only once a query has checked it.
    enforces: Constraint
    # If so, no hash of files stands for the rows, and no verdict on them is reused.
    rows_can_change: bool
    # If so, only golds and outputs are sent: no query checks a constraint or looks for a tie.
    queries_cost_money: bool

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, 2 * mark) + mark

    def qualified(self, table: Table) -> str:
        parts = (table.catalog, table.namespace, table.name)
        return ".".join(self.quote(part) for part in parts if part)


class Scratch(ABC):
    """An empty copy of a schema, to fill with generated rows. It enforces no constraint.

    It takes queries in `dialect`. It has no guard against writing: give it only queries that an
    `Engine` has accepted.
    """

    def __init__(self, schema: Schema, dialect: str) -> None:
        self.schema = schema
        self.dialect = dialect

    @abstractmethod
    def fill(self, data: Mapping[str, Sequence[Row]]) -> None:
        """Replace all rows. Tables go by label, and values come in the order of the columns."""

    @abstractmethod
    def run(self, sql: str) -> Rows: ...


class Engine(ABC):
    """A read-only connection. No query can change what a later one sees, or touch a file."""

    capabilities: Capabilities
    # Whether it holds a lock or a connection that could be in its owner's way.
    holds_source = False
    # The user's file that it reads, if it reads one in place.
    path: Path | None = None
    # If so, it keeps results itself, nothing runs merely to see whether it can, and its scratch
    # databases are another engine's.
    is_warehouse = False
    # The dialect of the types, CHECKs and views in `tables`, if it is not the engine's own.
    tables_dialect = ""

    def own_condition(self, check: str) -> str:
        """One of its tables' CHECKs, as the engine can run it."""
        return check

    def limits_for(self, limits: Limits) -> Limits:
        """What a judge's limits come to on this engine."""
        return limits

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

    @abstractmethod
    def _run(self, sql: str, limits: Limits) -> Rows: ...

    @abstractmethod
    def version(self) -> str:
        """Text that changes whenever the rows may have."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """Tables and views, with their constraints as declared."""

    @abstractmethod
    def scratch(self, schema: Schema, dialect: str) -> Scratch:
        """A scratch database on this kind of engine. It may be shared between callers."""

    @abstractmethod
    def close(self) -> None: ...


class EmbeddedEngine(Engine):
    """An engine inside this process, whose rows change only with the file at `path`."""

    # What is added to that file's name for its write-ahead log.
    log_suffix: str

    def version(self) -> str:
        """The sizes and times of the file and its log, if they exist."""
        stamps = []
        for path in (str(self.path), f"{self.path}{self.log_suffix}") if self.path else ():
            try:
                status = os.stat(path)  # noqa: PTH116 - a Path would double the cost
            except OSError:
                continue
            stamps.append(f"{status.st_size} {status.st_mtime_ns}")
        return " ".join(stamps)


class ServerScratch(Scratch):
    """Keeps its rows here and sends them with each query, as the server may not be written to."""

    def __init__(self, schema: Schema, dialect: str, server: Engine) -> None:
        super().__init__(schema, dialect)
        self._server = server
        self._data: dict[str, list[Row]] = {}

    def fill(self, data: Mapping[str, Sequence[Row]]) -> None:
        self._data = {name: list(rows) for name, rows in data.items()}


def attempt(engine: Engine, run: Callable[[], Rows]) -> Rows | None:
    """Run a query of our own making, unless it would cost money. None if it gives no result."""
    try:
        return None if engine.capabilities.queries_cost_money else run()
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
    """The rows of a catalogue query, whose first column tells the table."""
    return by_first_column(engine.run(question).rows)


def by_first_column(rows: Sequence[Row]) -> dict[object, list[Row]]:
    """The rest of each row, filed under its first value. Any other key gives no rows."""
    found = defaultdict(list)
    for row in rows:
        found[row[0]].append(row[1:])
    return found


def literal(value: Any) -> str:
    """An untyped literal, which DuckDB and PostgreSQL convert to the type that its place needs."""
    if value is None:
        return "NULL"
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return "'" + text.replace("'", "''") + "'"
