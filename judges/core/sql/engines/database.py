"""A case's target, opened: its engine, dialect and schema."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from sqlglot.dialects.dialect import Dialect

from judges.core.attempt import Target
from judges.core.sql.engines.base import Engine, qualified
from judges.core.sql.engines.constraints import (
    borne_out,
    with_declarations,
    with_observations,
    with_resolved_references,
)
from judges.core.sql.engines.scratch import Scratch, scratch
from judges.core.sql.engines.sources import is_url, open_script, open_source, read_text
from judges.core.sql.engines.transpile import Transpiling, transpile
from judges.core.sql.errors import Rejected, SqlError, Unavailable
from judges.core.sql.schema import Schema, Table

DIALECT_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}


class Database:
    """`engine` takes queries in `dialect`; `native` is the engine beneath any translation."""

    def __init__(self, native: Engine, dialect: str, declared: Sequence[Table] = ()) -> None:
        self.native = native
        self.dialect = dialect or native.dialect
        self.transpiled = self.dialect != native.dialect
        self.tables = native.tables()
        self._declared = declared
        self.engine = native
        if self.transpiled:
            self.engine = Transpiling(native, self.dialect, lambda: self.schema)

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

    def scratch(self) -> Scratch:
        """A scratch copy on the engine that the suite's queries run on."""
        if self.native.dialect == "postgres":
            from judges.core.sql.engines.postgres_scratch import PostgresScratch

            return PostgresScratch(self.schema, self.dialect, self.native)
        return scratch(self.schema, self.dialect, self.native.dialect)

    def _in_dialect(self, table: Table) -> Table:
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
    source = target.database or target.schema
    try:
        if not target.database:
            native, declared = open_script(read_text(Path(source)), dialect)
            return _schema_only(Database(native, dialect, declared))
        native, declared = open_source(source, dialect)
        if target.schema:
            source = target.schema
            stated = open_database(Target(schema=source, dialect=dialect or native.dialect))
            with closing(stated.native):
                declared = [*declared, *map(_constraints_of, stated.schema.tables)]
        return Database(native, dialect, declared)
    except (SqlError, OSError, UnicodeError) as error:
        name = "The PostgreSQL database" if is_url(source) else Path(source).name
        cause = error.strerror if isinstance(error, OSError) else error
        raise Unavailable(f"{name} cannot be opened: {cause}") from error


def dialect_named(name: str) -> str:
    """The sqlglot name of a dialect, or an empty one for none."""
    name = DIALECT_NAMES.get(name.lower(), name.lower())
    if Dialect.get(name) is None:
        raise Unavailable(f"There is no SQL dialect named {name!r}")
    return name


def _constraints_of(table: Table) -> Table:
    """Types and collations are those of the database that holds the rows."""
    return replace(table, columns=tuple(replace(c, type="", collation="") for c in table.columns))


def _schema_only(database: Database) -> Database:
    if not database.tables:
        raise Unavailable("it defines no table")
    database.has_rows = False
    return database
