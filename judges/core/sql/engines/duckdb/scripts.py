"""Loads into DuckDB the rows of a script in another dialect.

A table is made when the script first fills it, and made again whenever its columns change.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from judges.core.sql.engines.base import literal
from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.engines.duckdb.conflicts import drop_repeated_keys, take_conflict_clause
from judges.core.sql.engines.duckdb.declared import DeclaredDuckDb, Loaded
from judges.core.sql.engines.duckdb.engine import (
    connect,
    interrupted,
    lock,
    shut_out_files,
    translated,
)
from judges.core.sql.engines.duckdb.numbering import Numbering
from judges.core.sql.engines.duckdb.references import References
from judges.core.sql.engines.duckdb.script_session import ScriptSession
from judges.core.sql.engines.duckdb.triggers import EVENTS, Triggers
from judges.core.sql.engines.duckdb.types import Types
from judges.core.sql.errors import Rejected, SqlError, Unparsable, Untranslatable
from judges.core.sql.limits import LOAD_LIMITS
from judges.core.sql.rows import Row
from judges.core.sql.schema import Kind, Table, kind_of
from judges.core.sql.schema.migrations import Script
from judges.core.sql.schema.names import Name, parts_of
from judges.core.sql.schema.reading.drafts import Draft, DraftColumn
from judges.core.sql.schema.reading.script import ROW_VERBS, Reader
from judges.core.sql.schema.reading.statements import NotUnderstood, Words
from judges.core.sql.schema.reading.views import stored_tables
from judges.core.sql.syntax.parse import statements, tokenize
from judges.core.sql.syntax.transpile import render
from judges.core.sql.translation.mends import EXACT, collation_for

ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# pg_dump's words for a row that brings its own value for an identity column.
_OVERRIDING = re.compile(r"\A([^']*?)\bOVERRIDING\s+SYSTEM\s+VALUE\b", re.IGNORECASE)
_DRAFT = '"#draft"'


@dataclass
class _Made:
    """A table on the engine: its name, and each column's name and definition."""

    name: str
    columns: dict[DraftColumn, tuple[str, str]] = field(default_factory=dict)


def load_script(scripts: Iterable[Script], dialect: str) -> DeclaredDuckDb:
    return _Loader(dialect).load(scripts)


class _Loader:
    def __init__(self, dialect: str) -> None:
        self._reader = Reader(dialect)
        self._drafts, self._dialect = self._reader.drafts, dialect
        self._connection = shut_out_files(connect())
        self._types = Types(self._connection, dialect)
        self._made: dict[Draft, _Made] = {}
        self._as_text: set[DraftColumn] = set()
        self._numbering = Numbering(self._drafts.rules, self._execute)
        self._session = ScriptSession(self._drafts.rules, self._execute)
        self._triggers = Triggers(self._drafts, self._reader.routines)
        # The tables whose text, while the script runs, compares as it does in the dialect.
        self._collated: set[Draft] = set()
        self._references = References(
            self._drafts, self._made, self._make, self._execute, self._keep_numbers
        )

    def load(self, scripts: Iterable[Script]) -> DeclaredDuckDb:
        with interrupted(self._connection, LOAD_LIMITS):
            for statement in self._reader.follow(scripts):
                try:
                    self._follow(statement)
                except (SqlError, NotUnderstood) as error:
                    cause = str(error) or "the statement cannot be read"
                    raise Untranslatable(f"{self._reader.where(statement)}: {cause}") from error
            collated, self._collated = self._collated, set()
            for draft in filter(self._made.__contains__, collated):
                self._make(draft)
            self._gather_children()
            self._session.enter_zone("UTC")
            lock(self._connection)
        as_text = {
            (_table(draft).path, column.name)
            for draft in self._made
            for column in self._as_text.intersection(draft.columns)
        }
        loaded = Loaded(self._connection, as_text) if self._made else None
        return DeclaredDuckDb(self._reader.tables(), self._dialect, loaded)

    def _follow(self, statement: Words) -> None:
        touched = list(dict.fromkeys(self._drafts.touched))
        if statement.peek() == "COPY":
            self._copy(statement)
        elif statement.take("SOURCE"):
            raise Untranslatable("it includes another file. Put that file's statements here")
        elif statement.take("TRUNCATE TABLE", "TRUNCATE"):
            self._truncate(statement)
        elif statement.peek() in ROW_VERBS:
            self._change(statement)
        elif statement.take("REFRESH MATERIALIZED VIEW"):
            statement.take("CONCURRENTLY")
            self._fill(self._drafts.meant(statement.dotted()))
        else:
            self._numbering.follow(copy(statement))
            self._session.follow(copy(statement))
            self._triggers.follow(copy(statement))
        for draft in touched:
            is_new = draft in self._drafts.all and draft not in self._made
            # PostgreSQL's materialized views keep their rows until they are refreshed.
            if is_new and (
                draft.first_rows or (draft.materialized and self._drafts.traits.pg_scripts)
            ):
                self._fill(draft, empty=statement.has("WITH NO DATA"))
        for draft in sorted(touched, key=self._drafts.all.__contains__):
            if draft in self._made and (
                draft not in self._drafts.all or not (draft.columns or draft.query)
            ):
                self._execute(f"DROP TABLE IF EXISTS {self._made.pop(draft).name}")
            elif draft in self._made and not draft.query:
                self._make(draft)

    def _execute(self, sql: str) -> list[Row]:
        with translated(LOAD_LIMITS):
            return self._connection.execute(sql).fetchall()

    def _make(self, draft: Draft) -> str:
        """Bring the table into line with its draft, keeping its rows. Returns its name."""
        collated = draft in self._collated
        columns = {c: (quote(c.name), self._defined(c, collated)) for c in draft.columns}
        new, old = _Made(self._name(draft), columns), self._made.get(draft)
        is_same = old and (old.name, [*old.columns.items()]) == (new.name, [*columns.items()])
        if is_same and not any(column.conversion for column in columns):
            return new.name
        listed = ", ".join(" ".join(each) for each in columns.values())
        if old:
            self._execute(f"CREATE TABLE {_DRAFT} AS FROM {old.name}; DROP TABLE {old.name}")
        self._execute(f"CREATE TABLE {new.name} ({listed})")
        if old:
            kept = [c for c in columns if c in old.columns and not c.formula]
            values = (
                f"{self._value(c.conversion) or old.columns[c][0]} AS {columns[c][0]}" for c in kept
            )
            rows = f"SELECT {', '.join(values)} FROM {_DRAFT}"
            self._execute(f"INSERT INTO {new.name} BY NAME {rows}; DROP TABLE {_DRAFT}")
        for column in columns:
            column.conversion = ""
        self._made[draft] = new
        return new.name

    def _name(self, draft: Draft) -> str:
        table = _table(draft)
        self._execute(f"CREATE SCHEMA IF NOT EXISTS {quote(table.container or 'main')}")
        return CAPABILITIES.qualified(table)

    def _held(self, column: DraftColumn) -> str:
        """Its type on the engine. Empty if it is held as text."""
        held = self._types.holding(column.plain_type, column.kind)
        return "" if column in self._as_text else held

    def _defined(self, column: DraftColumn, collated: bool) -> str:
        """Only what decides a column's values: its type, and a default or a formula."""
        held = self._held(column)
        if column.formula:
            value = self._value(column.formula)
            if self._rounds_quotient(column, column.formula):
                value = f"{value}::{EXACT}"
            return f"{held} AS ({value})"
        if column.numbered:
            return f"{held or 'BIGINT'} DEFAULT {self._numbering.default(column)}"
        if collated and held == "VARCHAR":
            held += self._collation(column)
        return f"{held or 'VARCHAR'} DEFAULT {self._default(column) if held else 'NULL'}"

    def _rounds_quotient(self, column: DraftColumn, sql: str) -> bool:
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
            self._execute(f"SELECT {value}")
        except SqlError:
            return "NULL"
        return f"({value})"

    def _value(self, sql: str, plain: bool = False) -> str:
        if not sql:
            return ""
        value = self._parsed(f"SELECT {sql}").expressions[0]
        is_label = plain and isinstance(value, exp.Cast) and value.this.is_string
        # In parentheses, since `render` cannot replace the root of a tree.
        return render(exp.paren(value.this if is_label else value), CAPABILITIES.dialect)

    def _parsed(self, sql: str) -> exp.Expr:
        [tree] = statements(tokenize(sql, self._dialect), sql, self._dialect)
        if isinstance(tree, exp.Command):
            raise Unparsable("the statement cannot be read")
        return tree

    def _translated(self, tree: exp.Expr) -> str:
        nodes = stored_tables(tree)
        compares = not isinstance(tree, exp.Insert) or len(nodes) > 1
        for node in nodes:
            draft = self._drafts.meant(parts_of(node))
            if draft and draft.query and draft not in self._made:
                alias = node.args.get("alias") or exp.TableAlias(this=node.this)
                if draft.columns and not alias.columns:
                    alias.set("columns", [exp.to_identifier(c.name, True) for c in draft.columns])
                rows = exp.var(self._translated(self._parsed(draft.query)))
                node.replace(exp.Subquery(this=rows, alias=alias))
            elif draft:
                if not draft.query:
                    if compares and self._drafts.traits.usually_ignores_case:
                        self._collated.add(draft)
                    self._make(draft)
                is_filled = isinstance(tree, exp.Insert) and tree.this.find(exp.Table) is node
                if not (node.args.pop("only", None) or is_filled) and self._heirs(draft):
                    self._read_with_heirs(node, draft, tree)
                    continue
                node.set("catalog", None)
                node.set("db", exp.to_identifier(_table(draft).container or "main", quoted=True))
        return render(tree, CAPABILITIES.dialect)

    def _heirs(self, draft: Draft) -> list[Draft]:
        """Those of its heirs and partitions that may have rows."""
        return [heir for heir in draft.family()[1:] if heir in self._made]

    def _read_with_heirs(self, node: exp.Table, draft: Draft, tree: exp.Expr) -> None:
        if node.parent is tree:
            raise Untranslatable(f"it changes the heirs or partitions of {node.name} through it")
        names = ", ".join(quote(column.name) for column in draft.columns)
        parts = (f"SELECT {names} FROM {self._make(each)}" for each in (draft, *self._heirs(draft)))
        alias = node.args.get("alias") or exp.TableAlias(this=node.this)
        node.replace(exp.Subquery(this=exp.var(" UNION ALL ".join(parts)), alias=alias))

    def _fill(self, draft: Draft | None, empty: bool = False) -> None:
        """Make a table from its query. Columns whose types are not known take DuckDB's."""
        if draft is None or not (draft.first_rows or draft.query) or draft.withdrawn:
            return
        self._made.pop(draft, None)
        query = self._translated(self._parsed(draft.first_rows or draft.query))
        name, listed = self._name(draft), ", ".join(quote(c.name) for c in draft.columns)
        rows = f"FROM ({query}) AS q{listed and f'({listed})'}{' LIMIT 0' * empty}"
        self._execute(f"CREATE OR REPLACE TABLE {name} AS {rows}")
        described = self._connection.execute(f"DESCRIBE {name}").fetchall()
        for column, (_, held, *_) in zip(draft.columns, described, strict=False):
            if not column.type:
                column.type, column.kind = held, kind_of(held)
        self._made[draft] = _Made(name, {c: (quote(c.name), "") for c in draft.columns})
        draft.first_rows = ""

    def _change(self, statement: Words) -> None:
        tree = self._parsed(_OVERRIDING.sub(r"\1", statement.rest()))
        target = next(iter(stored_tables(tree)), None)
        draft = self._drafts.meant(parts_of(target)) if target else None
        events = (tree.key.upper(),) if tree.key.upper() in EVENTS else EVENTS
        if draft and not self._begin_change(draft, *events):
            return
        if draft and isinstance(tree, exp.Insert):
            self._add_rows(tree, draft)
            return
        if draft and isinstance(tree, exp.Update):
            self._mend_assignments(tree, draft)
        acting: AbstractContextManager[None] = nullcontext()
        if draft and draft in self._made:
            assigned = {
                c.name.lower() for s in tree.expressions for c in s.this.find_all(exp.Column)
            }
            if not assigned:
                self._keep_numbers(draft)
            if self._session.follows_references:
                acting = self._references.acting(draft, assigned)
        with acting:
            self._insert(draft, lambda: self._translated(tree.copy()))

    def _add_rows(self, insert: exp.Insert, draft: Draft) -> None:
        skips = take_conflict_clause(insert)
        if skips is not None and self._drafts.traits.usually_ignores_case:
            self._collated.add(draft)
        self._drop_computed(insert, draft)
        for column in (column for column in draft.columns if column.numbered):
            cells = self._cells(insert, draft).get(column)
            self._numbering.prepare(draft, column, cells, partial(self._highest, draft, column))
            # Which numbers MySQL spends on skipped rows depends on its settings.
            if skips and self._drafts.rules.mysql_scripts:
                skips = bool(cells) and all(cell.is_int for cell in cells or ())
        self._insert(draft, lambda: self._translated(self._with_texts(insert.copy(), draft)))
        if skips is not None:
            drop_repeated_keys(draft, self._make(draft), self._execute, may_skip=skips)

    def _mend_assignments(self, update: exp.Update, draft: Draft) -> None:
        """In MySQL, each assignment of an UPDATE sees the values that those before it gave."""
        given: dict[str, exp.Expr] = {}
        for each in update.expressions if self._drafts.rules.mysql_scripts else ():
            for used in list(each.expression.find_all(exp.Column)):
                if used.name.lower() in given and not used.find_ancestor(exp.Select):
                    used.replace(given[used.name.lower()].copy())
            if column := self._drafts.column(draft, Name(each.this.name)):
                if self._rounds_quotient(column, each.sql(self._dialect)):
                    each.set("expression", exp.cast(each.expression, EXACT))
                held = self._held(column) or "VARCHAR"
                given[column.name.lower()] = exp.cast(each.expression, held, dialect="duckdb")

    def _keep_numbers(self, draft: Draft) -> None:
        for column in (column for column in draft.columns if column.numbered):
            self._numbering.keep_highest(draft, column, partial(self._highest, draft, column))

    def _begin_change(self, draft: Draft, *events: str) -> bool:
        """Whether the table's rows are followed. If not, neither are its parents' any longer.

        `events` are the kinds of change, such as INSERT, on which triggers may fire.
        """
        if self._session.runs_triggers:
            self._triggers.fire(draft, *events)
        if draft.withdrawn:
            for parent in draft.parents:
                self._drafts.withdraw([parent], f"the rows of {draft.place.name} are not known")
                self._begin_change(parent)
            return False
        if draft.partitioned:
            self._drafts.withdraw(draft.children, "its rows are loaded through its parent")
        zone = self._session.unknown_zone
        if zone and any("TIME ZONE" in self._held(column) for column in draft.columns):
            raise Untranslatable(f"the time zone {zone} is not known. Use a name like Europe/Oslo")
        self._session.changes += 1
        return True

    def _truncate(self, statement: Words) -> None:
        restarts = statement.has("RESTART IDENTITY") or self._drafts.rules.numbers_follow_highest
        emptied: list[Draft] = []
        for each in statement.split():
            only = each.take("ONLY")
            draft = self._drafts.meant(each.dotted())
            if draft is None or each.has("PARTITION"):
                raise Rejected("it empties something other than a table that the script defines")
            emptied += [draft] if only else draft.family()
        for draft in emptied if statement.has("CASCADE") else ():
            emptied += [child for child, _ in self._references.to(draft) if child not in emptied]
        for draft in emptied:
            if draft.withdrawn and not set(draft.parents) <= set(emptied):
                self._begin_change(draft)
            if draft in self._made:
                self._session.changes += 1
                self._execute(f"DELETE FROM {self._made[draft].name}")
            if restarts:
                self._numbering.restart(draft)

    def _drop_computed(self, insert: exp.Insert, draft: Draft) -> None:
        """Dumps give a generated column DEFAULT or its value, and DuckDB takes neither."""
        if any(c.formula for c in draft.columns) and isinstance(insert.expression, exp.Values):
            filled = self._cells(insert, draft)
            kept = {c: cells for c, cells in filled.items() if c and cells and not c.formula}
            if kept and None not in filled:
                names = [exp.to_identifier(column.name, quoted=True) for column in kept]
                table = insert.this.this if isinstance(insert.this, exp.Schema) else insert.this
                insert.set("this", exp.Schema(this=table, expressions=names))
                rows = [exp.Tuple(expressions=[*row]) for row in zip(*kept.values(), strict=False)]
                insert.expression.set("expressions", rows)

    def _highest(self, draft: Draft, column: DraftColumn) -> int:
        sql = f"SELECT max({quote(column.name)}) FROM {self._make(draft)}"
        return int(self._execute(sql)[0][0] or 0)

    def _cells(self, insert: exp.Expr, draft: Draft) -> dict[DraftColumn | None, list[exp.Expr]]:
        """For each column that the INSERT fills, its VALUES. A query gives none."""
        names = [Name(name.name, bool(name.args.get("quoted"))) for name in insert.this.expressions]
        columns = [self._drafts.column(draft, name) for name in names] or draft.columns
        rows = insert.expression.expressions if isinstance(insert.expression, exp.Values) else ()
        return {
            column: [cell for row in rows for cell in row.expressions[at : at + 1]]
            for at, column in enumerate(columns)
        }

    def _with_texts(self, tree: exp.Expr, draft: Draft) -> exp.Expr:
        """Values for columns that are held as text become text, so that no function is needed."""
        for column, cells in self._cells(tree, draft).items():
            for cell in cells if column and not self._held(column) else ():
                if not isinstance(cell, exp.Null | exp.Literal):
                    cell.replace(exp.Literal.string(cell.sql(self._dialect)))
        return tree

    def _insert(self, draft: Draft | None, statement: Callable[[], str]) -> None:
        """If the rows do not load, try again with the columns of rare types held as text."""
        try:
            self._execute(statement())
        except (Rejected, Untranslatable):
            rare = {c for c in draft.columns if c.kind is Kind.OTHER} if draft else set()
            if rare <= self._as_text:
                raise
            self._as_text |= rare
            self._execute(statement())

    def _copy(self, statement: Words) -> None:
        """pg_dump writes rows as lines of fields between tabs."""

        def value(text: str) -> str:
            plain = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), text)
            return literal(None if text == r"\N" else plain)

        if not statement.has("FROM"):
            return
        if statement.rows is None or statement.items[-1].word != "STDIN":
            raise Untranslatable("COPY and \\copy are followed only FROM stdin, with no options")
        statement.next()
        draft = self._drafts.meant(statement.dotted())
        if draft is None:
            raise Rejected("it fills a table that the script does not define")
        if statement.rows and self._begin_change(draft, "INSERT"):
            listed = statement.group().split() if statement.peek() == "(" else []
            names = ", ".join(quote(each.name().text) for each in listed)
            lines = statement.rows.removesuffix("\n").split("\n")
            rows = "), (".join(", ".join(map(value, line.split("\t"))) for line in lines)
            values = f"{names and f'({names})'} VALUES ({rows})"
            self._insert(draft, lambda: f"INSERT INTO {self._make(draft)} {values}")

    def _gather_children(self) -> None:
        """A query of a table also reads the rows of its heirs and partitions."""
        parents = sorted(self._drafts, key=lambda draft: -len(draft.family()))
        for parent in (draft for draft in parents if draft.children and not draft.withdrawn):
            names = ", ".join(quote(c.name) for c in parent.columns if not c.formula)
            for child in self._heirs(parent):
                self._as_text |= {
                    c
                    for c in parent.columns
                    for o in child.columns
                    if o in self._as_text and o.name == c.name
                }
                rows = f"SELECT {names} FROM {self._made[child].name}"
                self._execute(f"INSERT INTO {self._make(parent)} BY NAME {rows}")


def _table(draft: Draft) -> Table:
    catalog, namespace, name = draft.place
    return Table(name, (), namespace=namespace, catalog=catalog)
