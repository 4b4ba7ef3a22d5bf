"""The tables that hold a script's rows on DuckDB.

A table is made when the script first fills it, and made again whenever its columns change.
"""

from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.engines.duckdb.declared import Loaded
from judges.core.sql.engines.duckdb.engine import (
    connect,
    shut_out_files,
    translated,
)
from judges.core.sql.engines.duckdb.numbering import Numbering
from judges.core.sql.engines.duckdb.types import Types
from judges.core.sql.errors import SqlError, Unparsable
from judges.core.sql.limits import LOAD_LIMITS
from judges.core.sql.rows import Row
from judges.core.sql.schema import Kind, Table
from judges.core.sql.schema.reading.drafts import Draft, DraftColumn, Drafts
from judges.core.sql.syntax.parse import statements, tokenize
from judges.core.sql.syntax.transpile import render
from judges.core.sql.translation.mends import EXACT, collation_for

_DRAFT = '"#draft"'


@dataclass
class Made:
    """A table on the engine: its name, and each column's name and definition."""

    name: str
    columns: dict[DraftColumn, tuple[str, str]] = field(default_factory=dict)


class ScriptTables:
    def __init__(self, drafts: Drafts) -> None:
        self._drafts, self._dialect = drafts, drafts.dialect
        self.connection = shut_out_files(connect())
        self._types = Types(self.connection, drafts.dialect)
        self.made: dict[Draft, Made] = {}
        self.as_text: set[DraftColumn] = set()
        self.numbering = Numbering(drafts.rules, self.execute)
        # The tables whose text, while the script runs, compares as it does in the dialect.
        self.collated: set[Draft] = set()

    def finish(self) -> None:
        """Once the script has run, drop its collations and give parents their children's rows."""
        collated, self.collated = self.collated, set()
        for draft in filter(self.made.__contains__, collated):
            self.make(draft)
        self._gather_children()

    def loaded(self) -> Loaded | None:
        """None if the script filled no table."""
        as_text = {
            (table_of(draft).path, column.name)
            for draft in self.made
            for column in self.as_text.intersection(draft.columns)
        }
        return Loaded(self.connection, as_text) if self.made else None

    def execute(self, sql: str) -> list[Row]:
        with translated(LOAD_LIMITS):
            return self.connection.execute(sql).fetchall()

    def make(self, draft: Draft) -> str:
        """Bring the table into line with its draft, keeping its rows. Returns its name."""
        collated = draft in self.collated
        columns = {c: (quote(c.name), self._defined(c, collated)) for c in draft.columns}
        new, old = Made(self.name(draft), columns), self.made.get(draft)
        is_same = old and (old.name, [*old.columns.items()]) == (new.name, [*columns.items()])
        if is_same and not any(column.conversion for column in columns):
            return new.name
        listed = ", ".join(" ".join(each) for each in columns.values())
        if old:
            self.execute(f"CREATE TABLE {_DRAFT} AS FROM {old.name}; DROP TABLE {old.name}")
        self.execute(f"CREATE TABLE {new.name} ({listed})")
        if old:
            kept = [c for c in columns if c in old.columns and not c.formula]
            values = (
                f"{self._value(c.conversion) or old.columns[c][0]} AS {columns[c][0]}" for c in kept
            )
            rows = f"SELECT {', '.join(values)} FROM {_DRAFT}"
            self.execute(f"INSERT INTO {new.name} BY NAME {rows}; DROP TABLE {_DRAFT}")
        for column in columns:
            column.conversion = ""
        self.made[draft] = new
        return new.name

    def name(self, draft: Draft) -> str:
        table = table_of(draft)
        self.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(table.container or 'main')}")
        return CAPABILITIES.qualified(table)

    def held(self, column: DraftColumn) -> str:
        """Its type on the engine. Empty if it is held as text."""
        held = self._types.holding(column.plain_type, column.kind)
        return "" if column in self.as_text else held

    def _defined(self, column: DraftColumn, collated: bool) -> str:
        """Only what decides a column's values: its type, and a default or a formula."""
        held = self.held(column)
        if column.formula:
            value = self._value(column.formula)
            if self.rounds_quotient(column, column.formula):
                value = f"{value}::{EXACT}"
            return f"{held} AS ({value})"
        if column.numbered:
            return f"{held or 'BIGINT'} DEFAULT {self.numbering.default(column)}"
        if collated and held == "VARCHAR":
            held += self._collation(column)
        return f"{held or 'VARCHAR'} DEFAULT {self._default(column) if held else 'NULL'}"

    def rounds_quotient(self, column: DraftColumn, sql: str) -> bool:
        """MySQL stores 5 / 2 as 3. DuckDB's quotient is a float, which it would round to even."""
        is_exact = column.kind in (Kind.INTEGER, Kind.DECIMAL)
        return self._drafts.traits.rounds_quotients and is_exact and "/" in sql

    def _collation(self, column: DraftColumn) -> str:
        marks = set(column.collation.lower().split("_"))
        if column.collation and "ci" not in marks:
            return ""
        stated = "nocase" if "as" in marks else "nocase.noaccent" if "ai" in marks else ""
        return f" COLLATE {stated or collation_for(self._drafts.traits)}"

    def _default(self, column: DraftColumn) -> str:
        """Its own, or else its domain's. One that DuckDB cannot compute is left out."""
        default = next((each.default for each in column.with_bases() if each.default), "")
        if not default:
            return "NULL"
        try:
            value = self._value(default, plain=column.kind is Kind.TEXT)
            self.execute(f"SELECT {value}")
        except SqlError:
            return "NULL"
        return f"({value})"

    def _value(self, sql: str, plain: bool = False) -> str:
        if not sql:
            return ""
        value = self.parsed(f"SELECT {sql}").expressions[0]
        is_label = plain and isinstance(value, exp.Cast) and value.this.is_string
        # In parentheses, since `render` cannot replace the root of a tree.
        return render(exp.paren(value.this if is_label else value), CAPABILITIES.dialect)

    def parsed(self, sql: str) -> exp.Expr:
        [tree] = statements(tokenize(sql, self._dialect), sql, self._dialect)
        if isinstance(tree, exp.Command):
            raise Unparsable("the statement cannot be read")
        return tree

    def heirs(self, draft: Draft) -> list[Draft]:
        """Those of its heirs and partitions that may have rows."""
        return [heir for heir in draft.family()[1:] if heir in self.made]

    def highest(self, draft: Draft, column: DraftColumn) -> int:
        sql = f"SELECT max({quote(column.name)}) FROM {self.make(draft)}"
        return int(self.execute(sql)[0][0] or 0)

    def keep_numbers(self, draft: Draft) -> None:
        for column in (column for column in draft.columns if column.numbered):
            self.numbering.keep_highest(draft, column, partial(self.highest, draft, column))

    def _gather_children(self) -> None:
        """A query of a table also reads the rows of its heirs and partitions."""
        parents = sorted(self._drafts, key=lambda draft: -len(draft.family()))
        for parent in (draft for draft in parents if draft.children and not draft.withdrawn):
            names = ", ".join(quote(c.name) for c in parent.columns if not c.formula)
            for child in self.heirs(parent):
                self.as_text |= {
                    c
                    for c in parent.columns
                    for o in child.columns
                    if o in self.as_text and o.name == c.name
                }
                rows = f"SELECT {names} FROM {self.made[child].name}"
                self.execute(f"INSERT INTO {self.make(parent)} BY NAME {rows}")


def table_of(draft: Draft) -> Table:
    catalog, namespace, name = draft.place
    return Table(name, (), namespace=namespace, catalog=catalog)
