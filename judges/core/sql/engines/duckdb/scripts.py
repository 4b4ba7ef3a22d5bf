"""Loads into DuckDB the rows of a script in another dialect, by following each statement."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from functools import partial

from sqlglot import exp

from judges.core.sql.engines.base import literal
from judges.core.sql.engines.duckdb import CAPABILITIES, quote
from judges.core.sql.engines.duckdb.conflicts import drop_repeated_keys, take_conflict_clause
from judges.core.sql.engines.duckdb.declared import DeclaredDuckDb
from judges.core.sql.engines.duckdb.engine import (
    interrupted,
    lock,
)
from judges.core.sql.engines.duckdb.references import References
from judges.core.sql.engines.duckdb.script_session import ScriptSession
from judges.core.sql.engines.duckdb.script_tables import Made, ScriptTables, table_of
from judges.core.sql.engines.duckdb.triggers import EVENTS, Triggers
from judges.core.sql.errors import Rejected, SqlError, Untranslatable
from judges.core.sql.limits import LOAD_LIMITS
from judges.core.sql.schema import Kind, kind_of
from judges.core.sql.schema.migrations import Script
from judges.core.sql.schema.names import Name, parts_of
from judges.core.sql.schema.reading.drafts import Draft, DraftColumn
from judges.core.sql.schema.reading.script import ROW_VERBS, Reader
from judges.core.sql.schema.reading.statements import NotUnderstood, Words
from judges.core.sql.schema.reading.views import stored_tables
from judges.core.sql.syntax.transpile import render
from judges.core.sql.translation.mends import EXACT

ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# pg_dump's words for a row that brings its own value for an identity column.
_OVERRIDING = re.compile(r"\A([^']*?)\bOVERRIDING\s+SYSTEM\s+VALUE\b", re.IGNORECASE)


def load_script(scripts: Iterable[Script], dialect: str) -> DeclaredDuckDb:
    return _Loader(dialect).load(scripts)


class _Loader:
    def __init__(self, dialect: str) -> None:
        self._reader = Reader(dialect)
        self._drafts, self._dialect = self._reader.drafts, dialect
        self._tables = ScriptTables(self._drafts)
        self._session = ScriptSession(self._drafts.rules, self._tables.execute)
        self._triggers = Triggers(self._drafts, self._reader.routines_called_in)
        self._references = References(self._drafts, self._tables)

    def load(self, scripts: Iterable[Script]) -> DeclaredDuckDb:
        with interrupted(self._tables.connection, LOAD_LIMITS):
            for statement in self._reader.follow(scripts):
                try:
                    self._follow(statement)
                except (SqlError, NotUnderstood) as error:
                    cause = str(error) or "the statement cannot be read"
                    raise Untranslatable(f"{self._reader.where(statement)}: {cause}") from error
            self._tables.finish()
            self._session.enter_zone("UTC")
            lock(self._tables.connection)
        return DeclaredDuckDb(self._reader.tables(), self._dialect, self._tables.loaded())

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
            self._tables.numbering.follow(copy(statement))
            self._session.follow(copy(statement))
            self._triggers.follow(copy(statement))
        for draft in touched:
            is_new = draft in self._drafts.all and draft not in self._tables.made
            # PostgreSQL's materialized views keep their rows until they are refreshed.
            if is_new and (
                draft.first_rows or (draft.materialized and self._drafts.traits.pg_scripts)
            ):
                self._fill(draft, empty=statement.has("WITH NO DATA"))
        for draft in sorted(touched, key=self._drafts.all.__contains__):
            if draft in self._tables.made and (
                draft not in self._drafts.all or not (draft.columns or draft.query)
            ):
                self._tables.execute(f"DROP TABLE IF EXISTS {self._tables.made.pop(draft).name}")
            elif draft in self._tables.made and not draft.query:
                self._tables.make(draft)

    def _translated(self, tree: exp.Expr) -> str:
        nodes = stored_tables(tree)
        compares = not isinstance(tree, exp.Insert) or len(nodes) > 1
        for node in nodes:
            draft = self._drafts.meant(parts_of(node))
            if draft and draft.query and draft not in self._tables.made:
                alias = node.args.get("alias") or exp.TableAlias(this=node.this)
                if draft.columns and not alias.columns:
                    alias.set("columns", [exp.to_identifier(c.name, True) for c in draft.columns])
                rows = exp.var(self._translated(self._tables.parsed(draft.query)))
                node.replace(exp.Subquery(this=rows, alias=alias))
            elif draft:
                if not draft.query:
                    if compares and self._drafts.traits.usually_ignores_case:
                        self._tables.collated.add(draft)
                    self._tables.make(draft)
                is_filled = isinstance(tree, exp.Insert) and tree.this.find(exp.Table) is node
                if not (node.args.pop("only", None) or is_filled) and self._tables.heirs(draft):
                    self._read_with_heirs(node, draft, tree)
                    continue
                node.set("catalog", None)
                node.set("db", exp.to_identifier(table_of(draft).container or "main", quoted=True))
        return render(tree, CAPABILITIES.dialect)

    def _read_with_heirs(self, node: exp.Table, draft: Draft, tree: exp.Expr) -> None:
        if node.parent is tree:
            raise Untranslatable(f"it changes the heirs or partitions of {node.name} through it")
        names = ", ".join(quote(column.name) for column in draft.columns)
        parts = (
            f"SELECT {names} FROM {self._tables.make(each)}"
            for each in (draft, *self._tables.heirs(draft))
        )
        alias = node.args.get("alias") or exp.TableAlias(this=node.this)
        node.replace(exp.Subquery(this=exp.var(" UNION ALL ".join(parts)), alias=alias))

    def _fill(self, draft: Draft | None, empty: bool = False) -> None:
        """Make a table from its query. Columns whose types are not known take DuckDB's."""
        if draft is None or not (draft.first_rows or draft.query) or draft.withdrawn:
            return
        self._tables.made.pop(draft, None)
        query = self._translated(self._tables.parsed(draft.first_rows or draft.query))
        name, listed = self._tables.name(draft), ", ".join(quote(c.name) for c in draft.columns)
        rows = f"FROM ({query}) AS q{listed and f'({listed})'}{' LIMIT 0' * empty}"
        self._tables.execute(f"CREATE OR REPLACE TABLE {name} AS {rows}")
        described = self._tables.connection.execute(f"DESCRIBE {name}").fetchall()
        for column, (_, held, *_) in zip(draft.columns, described, strict=False):
            if not column.type:
                column.type, column.kind = held, kind_of(held)
        self._tables.made[draft] = Made(name, {c: (quote(c.name), "") for c in draft.columns})
        draft.first_rows = ""

    def _change(self, statement: Words) -> None:
        tree = self._tables.parsed(_OVERRIDING.sub(r"\1", statement.rest()))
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
        if draft and draft in self._tables.made:
            assigned = {
                c.name.lower() for s in tree.expressions for c in s.this.find_all(exp.Column)
            }
            if not assigned:
                self._tables.keep_numbers(draft)
            if self._session.follows_references:
                acting = self._references.acting(draft, assigned)
        with acting:
            self._insert(draft, lambda: self._translated(tree.copy()))

    def _add_rows(self, insert: exp.Insert, draft: Draft) -> None:
        skips = take_conflict_clause(insert)
        if skips is not None and self._drafts.traits.usually_ignores_case:
            self._tables.collated.add(draft)
        self._drop_computed(insert, draft)
        for column in (column for column in draft.columns if column.numbered):
            cells = self._cells(insert, draft).get(column)
            self._tables.numbering.prepare(
                draft, column, cells, partial(self._tables.highest, draft, column)
            )
            # Which numbers MySQL spends on skipped rows depends on its settings.
            if skips and self._drafts.rules.mysql_scripts:
                skips = bool(cells) and all(cell.is_int for cell in cells or ())
        self._insert(draft, lambda: self._translated(self._with_texts(insert.copy(), draft)))
        if skips is not None:
            drop_repeated_keys(
                draft, self._tables.make(draft), self._tables.execute, may_skip=skips
            )

    def _mend_assignments(self, update: exp.Update, draft: Draft) -> None:
        """In MySQL, each assignment of an UPDATE sees the values that those before it gave."""
        given: dict[str, exp.Expr] = {}
        for each in update.expressions if self._drafts.rules.mysql_scripts else ():
            for used in list(each.expression.find_all(exp.Column)):
                if used.name.lower() in given and not used.find_ancestor(exp.Select):
                    used.replace(given[used.name.lower()].copy())
            if column := self._drafts.column(draft, Name(each.this.name)):
                if self._tables.rounds_quotient(column, each.sql(self._dialect)):
                    each.set("expression", exp.cast(each.expression, EXACT))
                held = self._tables.held(column) or "VARCHAR"
                given[column.name.lower()] = exp.cast(each.expression, held, dialect="duckdb")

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
        if zone and any("TIME ZONE" in self._tables.held(column) for column in draft.columns):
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
            if draft in self._tables.made:
                self._session.changes += 1
                self._tables.execute(f"DELETE FROM {self._tables.made[draft].name}")
            if restarts:
                self._tables.numbering.restart(draft)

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
            for cell in cells if column and not self._tables.held(column) else ():
                if not isinstance(cell, exp.Null | exp.Literal):
                    cell.replace(exp.Literal.string(cell.sql(self._dialect)))
        return tree

    def _insert(self, draft: Draft | None, statement: Callable[[], str]) -> None:
        """If the rows do not load, try again with the columns of rare types held as text."""
        try:
            self._tables.execute(statement())
        except (Rejected, Untranslatable):
            rare = {c for c in draft.columns if c.kind is Kind.OTHER} if draft else set()
            if rare <= self._tables.as_text:
                raise
            self._tables.as_text |= rare
            self._tables.execute(statement())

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
            self._insert(draft, lambda: f"INSERT INTO {self._tables.make(draft)} {values}")
