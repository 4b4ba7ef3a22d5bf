"""A case's target, opened: its engine, dialect and schema."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from judges.core.attempt import Target
from judges.core.sql.dialects import dialect_named
from judges.core.sql.engines.base import Engine, qualified
from judges.core.sql.engines.constraints import (
    borne_out,
    with_declarations,
    with_observations,
    with_resolved_references,
)
from judges.core.sql.engines.sources import is_url, open_script, open_source, read_text
from judges.core.sql.errors import Broken, LimitReached, Rejected, SqlError, Unavailable
from judges.core.sql.schema import Schema, Table

if TYPE_CHECKING:
    from judges.core.sql.engines.scratch import Scratch


class Database:
    """`engine` takes queries in `dialect`; `native` is the engine beneath any translation."""

    def __init__(
        self, native: Engine, dialect: str, declared: Sequence[Table] = (), location: str = ""
    ) -> None:
        self._native: Engine | None = native
        self._location = location
        self.dialect = dialect or native.dialect
        self.transpiled = self.dialect != native.dialect
        self.tables = native.tables()
        self._declared = declared

    @property
    def native(self) -> Engine:
        """Connects again after `close`."""
        if self._native is None:
            with _opening(self._location):
                self._native, _ = open_source(self._location, self.dialect)
        return self._native

    @property
    def engine(self) -> Engine:
        if not self.transpiled:
            return self.native
        from judges.core.sql.engines.transpile import Transpiling

        return Transpiling(self.native, self.dialect, lambda: self.schema)

    @property
    def holds_source(self) -> bool:
        return bool(self._native and self._native.holds_source)

    def close(self) -> None:
        native, self._native = self._native, None
        if native:
            native.close()

    def check_readable(self) -> None:
        """Raises `Unavailable` if the first row of some table cannot be read for damage."""
        with _opening(self._location):
            for table in self.tables if self.native.path else ():
                with suppress(Rejected, LimitReached):
                    if not table.view:
                        self.native.run(f"SELECT * FROM {qualified(table)} LIMIT 1")

    @cached_property
    def declared(self) -> list[Table]:
        """With every constraint that is declared, true or not."""
        own = with_resolved_references(self.tables)
        return with_resolved_references(with_declarations(own, self._declared))

    @cached_property
    def schema(self) -> Schema:
        """With the declared constraints that the rows satisfy."""
        tables = borne_out(self.native, self.declared, with_resolved_references(self.tables))
        return Schema(tuple(map(self._in_dialect, tables) if self.transpiled else tables))

    @cached_property
    def observed(self) -> Schema:
        """`schema`, and in its `seen_` fields what the rows show besides."""
        if not self.has_rows:
            return self.schema
        return Schema(tuple(with_observations(self.native, self.schema.tables)))

    @cached_property
    def has_rows(self) -> bool:
        """False when there are tables and every one is empty."""
        tables = [table for table in self.tables if not table.view]
        for table in tables:
            with suppress(Rejected):
                if self.native.run(f"SELECT 1 FROM {qualified(table)} LIMIT 1").rows:
                    return True
        return not tables

    def scratch(self) -> "Scratch":
        """A scratch copy on the engine that the suite's queries run on."""
        if self.native.dialect == "postgres":
            from judges.core.sql.engines.postgres_scratch import PostgresScratch

            return PostgresScratch(self.schema, self.dialect, self.native)
        from judges.core.sql.engines.scratch import scratch

        return scratch(self.schema, self.dialect, self.native.dialect)

    def _in_dialect(self, table: Table) -> Table:
        from judges.core.sql.engines.transpile import transpile

        def translate(sql: str) -> str:
            try:
                return transpile(sql, self.native.dialect, self.dialect)
            except SqlError:
                return sql

        checks = (translate(f"SELECT {check}").removeprefix("SELECT ") for check in table.checks)
        return replace(table, view=table.view and translate(table.view), checks=tuple(checks))


def open_database(target: Target) -> Database:
    """Raises `Unavailable`, naming the cause. Files are untrusted: call it in the sandbox."""
    dialect = dialect_named(target.dialect)
    if not target.database:
        with _opening(target.schema):
            native, declared = open_script(read_text(Path(target.schema)), dialect)
            return _schema_only(Database(native, dialect, declared))
    with _opening(target.database):
        native, declared = open_source(target.database, dialect)
    if target.schema:
        schema = Target(schema=target.schema, dialect=dialect or native.dialect)
        with closing(open_database(schema)) as stated:
            declared = [*declared, *map(_constraints_of, stated.schema.tables)]
    with _opening(target.database):
        return Database(native, dialect, declared, target.database)


@contextmanager
def _opening(location: str) -> Iterator[None]:
    """Raises any failure as `Unavailable`, with the name of what is at this location."""
    try:
        yield
    except (SqlError, OSError, UnicodeError) as error:
        name = "The PostgreSQL database" if is_url(location) else Path(location).name
        cause = error.strerror if isinstance(error, OSError) else error
        may_mend = type(error) is Unavailable or isinstance(error, OSError)
        raise (Unavailable if may_mend else Broken)(f"{name} cannot be opened: {cause}") from error


def _constraints_of(table: Table) -> Table:
    """Types and collations are those of the database that holds the rows."""
    return replace(table, columns=tuple(replace(c, type="", collation="") for c in table.columns))


def _schema_only(database: Database) -> Database:
    if not database.tables:
        raise Broken("it defines no table")
    database.has_rows = False
    return database
