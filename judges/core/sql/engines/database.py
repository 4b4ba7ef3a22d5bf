"""A case's target, opened: its engine, dialect and schema.

sqlglot is imported only to translate, so that a process which just opens a database starts quickly.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import TypeVar

from judges.core.attempt import SqlTarget
from judges.core.sql.dialects import dialect_named
from judges.core.sql.engines.base import Engine, Scratch
from judges.core.sql.engines.inspection import with_observations, with_satisfied_constraints
from judges.core.sql.engines.sources import open_schema, open_source, server_at
from judges.core.sql.errors import (
    Broken,
    LimitReached,
    Rejected,
    SqlError,
    Unavailable,
    Untranslatable,
)
from judges.core.sql.limits import DEFAULT_LIMITS, Limits
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema import Schema, Table, dbt, with_declarations, with_resolved_references

T = TypeVar("T")


class Database:
    """An open database. Queries come in `dialect`, and are translated if the engine's differs."""

    # Comments for a prompt, on what a query may read besides the tables.
    notes: Sequence[str] = ()

    def __init__(
        self, engine: Engine, dialect: str, declared: Sequence[Table] = (), location: str = ""
    ) -> None:
        self._engine: Engine | None = engine
        self._location = location
        self.capabilities = engine.capabilities
        self.dialect = dialect or self.capabilities.dialect
        self.transpiled = self.dialect != self.capabilities.dialect
        self.tables = engine.tables()
        self.tables_dialect = engine.tables_dialect or self.capabilities.dialect
        self._declared = declared

    @property
    def engine(self) -> Engine:
        """Connects again after `close`."""
        if self._engine is None:
            with opening(self._location):
                self._engine = open_source(self._location, self.dialect)
        return self._engine

    @property
    def holds_source(self) -> bool:
        return bool(self._engine and self._engine.holds_source)

    def run(self, sql: str, limits: Limits = DEFAULT_LIMITS) -> Rows:
        return self._send(sql, partial(self.engine.run, limits=limits))

    def check(self, sql: str) -> None:
        self._send(sql, self.engine.check)

    def plain_sql(self, sql: str) -> str:
        """A gold or an output with tables' own names, where it has another way to name them."""
        return sql

    def unknown_link(self, gold: str, output: str) -> str:
        """Why generated rows may set the queries apart as no real ones could. Usually empty."""
        from judges.core.sql.schema.selection import tables_used

        has_heirs = any(table.heirs for table in self.tables)
        used = tables_used([gold, output], self.tables, self.dialect) if has_heirs else []
        for table, heir in product(used, used):
            if heir.path in table.heirs:
                return f"{table.name} does not agree with {heir.name}, whose rows it includes"
        return ""

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def check_readable(self) -> None:
        """Raises `Broken` if a file is so damaged that some table's first row cannot be read."""
        with opening(self._location), suppress(LimitReached):
            list(self._first_rows("*") if self.engine.path else ())

    @cached_property
    def names(self) -> Schema:
        """Only the tables' and views' columns: enough to resolve the names in a query."""
        return Schema(tuple(replace(table, view="") for table in self.declared))

    @cached_property
    def declared(self) -> list[Table]:
        """With every constraint that is declared, true or not."""
        own = with_resolved_references(self.tables)
        return with_resolved_references(with_declarations(own, self._declared))

    @cached_property
    def schema(self) -> Schema:
        """With the declared constraints that the rows satisfy."""
        own = with_resolved_references(self.tables)
        tables = with_satisfied_constraints(self.engine, self.declared, own, has_rows=self.has_rows)
        is_foreign = self.dialect != self.tables_dialect
        return Schema(tuple(map(self._in_dialect, tables) if is_foreign else tables))

    @cached_property
    def observed(self) -> Schema:
        """`schema`, and in its `seen_` fields what the rows show besides."""
        if not self.has_rows:
            return self.schema
        return Schema(tuple(with_observations(self.engine, self.schema.tables)))

    @cached_property
    def has_rows(self) -> bool:
        """False when there are tables and every one is empty."""
        unasked = self.capabilities.queries_cost_money or self.engine.is_warehouse
        return unasked or all(table.view for table in self.tables) or any(self._first_rows("1"))

    def scratch(self) -> Scratch:
        """A scratch copy on the engine that the suite's queries run on."""
        return self.engine.scratch(self.schema, self.dialect)

    def _first_rows(self, columns: str) -> Iterator[list[Row]]:
        for table in self.tables:
            if not table.view:
                sql = f"SELECT {columns} FROM {self.capabilities.qualified(table)} LIMIT 1"
                with suppress(Rejected, Untranslatable):
                    yield self.engine.run(sql).rows

    def _send(self, sql: str, to: Callable[[str], T]) -> T:
        if not self.transpiled:
            return to(sql)
        from judges.core.sql.syntax.transpile import refusal_of_translation, transpile

        translation = transpile(sql, self.dialect, self.capabilities.dialect, self.schema)
        try:
            return to(translation)
        except Rejected as error:
            raise refusal_of_translation(
                error, sql, self.dialect, self.capabilities.dialect
            ) from error

    def _in_dialect(self, table: Table) -> Table:
        from judges.core.sql.syntax.transpile import transpile

        def translate(sql: str) -> str:
            try:
                return transpile(sql, self.tables_dialect, self.dialect, self.names)
            except SqlError:
                return sql

        checks = (translate(f"SELECT {check}").removeprefix("SELECT ") for check in table.checks)
        view = table.view and translate(table.view)
        # A translation may not mean quite the same, so no proof rests on it.
        return replace(table, view=view, checks=tuple(checks), opaque=bool(view))


def open_database(target: SqlTarget) -> Database:
    """Raises `Unavailable`, naming the cause. Files are untrusted: call it in the sandbox."""
    if target.schema.endswith(dbt.SUFFIX):
        from judges.core.sql.engines.dbt import open_with_project

        return open_with_project(target)
    dialect = dialect_named(target.dialect)
    if not target.database:
        with opening(target.schema):
            database = Database(open_schema(Path(target.schema), dialect), dialect)
            if not database.tables:
                raise Broken("it defines no table")
        database.has_rows = False
        return database
    with opening(target.database):
        engine = open_source(target.database, dialect)
    declared: list[Table] = []
    if target.schema:
        schema = SqlTarget(schema=target.schema, dialect=dialect or engine.capabilities.dialect)
        with closing(open_database(schema)) as stated:
            declared = stated.declared
    with opening(target.database):
        return Database(engine, dialect, declared, target.database)


@contextmanager
def opening(location: str) -> Iterator[None]:
    """Raises any failure as `Unavailable`, with the name of what is at this location."""
    try:
        yield
    except (SqlError, OSError, UnicodeError) as error:
        server = server_at(location)
        name = f"The {server.label} database" if server else Path(location).name
        cause = error.strerror if isinstance(error, OSError) else error
        may_mend = type(error) is Unavailable or isinstance(error, OSError)
        raise (Unavailable if may_mend else Broken)(f"{name} cannot be opened: {cause}") from error
