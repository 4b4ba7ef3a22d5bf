"""A database, or a schema alone, together with the dbt project that builds it.

A project may have thousands of models. So tests are checked, and models' SQL is read, only for the
`Scope` of tables around a job's queries.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice, product
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from judges.core.attempt import SqlTarget
from judges.core.sql.dialects import dialect_named, dialect_of_adapter
from judges.core.sql.engines.base import Engine
from judges.core.sql.engines.database import Database, opening
from judges.core.sql.engines.inspection import with_observations, with_satisfied_constraints
from judges.core.sql.engines.on_demand import OnDemand
from judges.core.sql.engines.sources import open_source
from judges.core.sql.errors import Broken, SqlError, Unavailable, Untranslatable
from judges.core.sql.limits import MAX_LENGTH
from judges.core.sql.rows import excerpt
from judges.core.sql.schema import Schema, Table, with_resolved_references
from judges.core.sql.schema.dbt.project import Project
from judges.core.sql.schema.dbt.refs import Refs
from judges.core.sql.schema.dbt.tables import UNLISTED, find_tables, table_alone, with_tests
from judges.core.sql.schema.ddl import comment, quoted_list
from judges.core.sql.schema.selection import tables_used
from judges.core.sql.syntax.parse import parse, uses_chance, uses_clock
from judges.core.sql.syntax.transpile import transpile

# Besides those that the queries name.
MOST_IN_SCOPE = 40
SCOPES_KEPT = 128
MOST_NOTES = 20

T = TypeVar("T")


def open_with_project(target: SqlTarget) -> "DbtDatabase":
    """The queries are in the dialect of the project's adapter, unless the target names another."""
    with opening(target.schema):
        try:
            project = Project.model_validate_json(Path(target.schema).read_bytes())
        except ValidationError:
            raise Broken("it is not a dbt project as Evalsite stores one") from None
    dialect = dialect_named(target.dialect) or dialect_of_adapter(project.adapter)
    if target.database:
        with opening(target.database):
            engine = open_source(target.database, dialect)
            return DbtDatabase(project, engine, dialect, target.database)
    from judges.core.sql.engines.duckdb.declared import DeclaredDuckDb

    with opening(target.schema):
        if not dialect:
            raise Broken(f"the dialect of its adapter, {project.adapter!r}, is not known: name one")
        stored = (table_alone(r, dialect) for r in project.relations.values() if not r.ephemeral)
        # A source may be one of the project's own seeds or models.
        tables = {table.path.lower(): table for table in sorted(stored, key=_is_complete)}
        database = DbtDatabase(project, DeclaredDuckDb([*tables.values()], dialect), dialect, "")
    database.has_rows = False
    return database


def _is_complete(table: Table) -> bool:
    return UNLISTED.name not in (column.name for column in table.columns[-1:])


class DbtDatabase(Database):
    def __init__(self, project: Project, engine: Engine, dialect: str, location: str) -> None:
        super().__init__(engine, dialect, location=location)
        self.project = project
        self._found = find_tables(project, self.tables, self.tables_dialect)
        self.refs = Refs(project, self._found, self.dialect)
        self.notes = self._notes()
        self._by_word = OnDemand(self.tables, self.dialect, lambda table: None)
        self._views = {table.path: table.view for table in self.tables if table.view}
        self._keys: dict[str, list[str]] = defaultdict(list)
        self._parents: dict[str, list[str]] = defaultdict(list)
        self._children: dict[str, list[str]] = defaultdict(list)
        for key, table in self._found.items():
            self._keys[table.path].append(key)
            reads = project.relations[key].reads if project.relations[key].sql else ()
            for parent in filter(None, map(self._found.get, reads)):
                self._parents[table.path].append(parent.path)
                self._children[parent.path].append(table.path)
        self._scope = lru_cache(SCOPES_KEPT)(lambda paths: Scope(self, paths))
        self.definition = lru_cache(None)(self._definition)
        # What the rows have shown of a table, for every scope that has it.
        self.satisfied: dict[Table, Table] = {}
        self.seen: dict[Table, Table] = {}

    @cached_property
    def own(self) -> dict[str, Table]:
        """The engine's tables by path. A model is a table here, even if it is built as a view."""
        return {
            table.path: replace(table, view="", opaque=False, withdrawn="")
            if table.path in self._keys and (table.view or not table.withdrawn)
            else table
            for table in with_resolved_references(self.tables)
        }

    @cached_property
    def declared(self) -> list[Table]:
        tables = dict(self.own)
        found = {key: tables[table.path] for key, table in self._found.items()}
        for key, table in self._found.items():
            found[key] = tables[table.path]
            tables[table.path] = with_tests(
                key, self.project, self.refs.calls, found, self.tables_dialect
            )
        return with_resolved_references([*tables.values()])

    @cached_property
    def by_path(self) -> dict[str, Table]:
        return {table.path: table for table in self.declared}

    def _notes(self) -> list[str]:
        """Ephemeral models have no table to carry their descriptions."""
        notes = (
            f"{self.refs.calls.shortest(key).tag} is an ephemeral model. {relation.description} "
            + " ".join(f"Column {c.name}: {c.description}" for c in relation.columns)
            for key, relation in self.project.relations.items()
            if relation.ephemeral and (relation.description or relation.columns)
        )
        return [excerpt(comment(note), MAX_LENGTH) for note in islice(notes, MOST_NOTES)]

    def plain_sql(self, sql: str) -> str:
        return self.refs.resolve(sql).sql

    def scope(self, queries: Iterable[str]) -> "Scope":
        """The queries' tables, then what those are built from, then what they feed or refer to."""
        named = sorted(self.paths_named(queries, self.dialect))
        found: dict[str, None] = {}
        upstream, nearby = deque(named), deque[str]()
        while (upstream or nearby) and len(found) < len(named) + MOST_IN_SCOPE:
            if (path := (upstream or nearby).popleft()) not in found:
                found[path] = None
                table = self.by_path[path]
                upstream += self._parents[path] or self._read_by_view(path)
                nearby += (*(key.path for key in table.foreign_keys), *self._children[path])
        return self._scope(frozenset(found))

    def paths_named(self, queries: Iterable[str], dialect: str) -> list[str]:
        """As `tables_used`, but at a cost that does not grow with the project."""
        texts = list(queries)
        alike = {t.path: t for sql in texts for t in self._by_word.named_in(sql)}
        return [t.path for t in tables_used(texts, [*alike.values()], dialect) if t.path in alike]

    def lineage(self, path: str) -> set[str]:
        """The table's path, and those of all that it is built from."""
        keys, waiting = set[str](), list(self._keys.get(path, ()))
        while waiting:
            if (key := waiting.pop()) not in keys:
                keys.add(key)
                waiting += self.project.relations[key].reads
        return {path, *(self._found[key].path for key in keys if key in self._found)}

    def _read_by_view(self, path: str) -> list[str]:
        views = [self._views[path]] if path in self._views else []
        return self.paths_named(views, self.tables_dialect)

    def _definition(self, path: str) -> str:
        """The query that builds a model: dbt's, or else the database's own if it is a view."""
        written = dialect_of_adapter(self.project.adapter) or self.dialect
        texts = [(self.project.relations[key].sql, written) for key in self._keys.get(path, ())]
        if texts and path in self._views:
            texts.append((self._views[path], self.tables_dialect))
        usable = (self._usable(sql, dialect, self.by_path[path]) for sql, dialect in texts if sql)
        return next(filter(None, usable), "")

    def _usable(self, sql: str, dialect: str, table: Table) -> str:
        """Empty unless generated rows can be put through it, and it gives the table's columns."""
        try:
            self.refs.check(sql := self.plain_sql(sql))
            if dialect != self.dialect:
                sql = transpile(sql, dialect, self.dialect, self.names)
            if uses_clock(tree := parse(sql, self.dialect)) or uses_chance(tree):
                return ""
            made = self.engine.scratch(self._plain_tables, self.dialect).run(sql).columns
        except Unavailable:
            raise
        except SqlError:
            return ""
        columns = [column.name for column in table.columns]
        wanted, given = ([name.lower() for name in names] for names in (columns, made))
        if given == wanted:
            return sql
        chosen = f"SELECT {quoted_list(columns, self.dialect)} FROM ({sql}\n) AS model"
        return chosen if set(given).issuperset(wanted) else ""

    @cached_property
    def _plain_tables(self) -> Schema:
        is_foreign = self.dialect != self.tables_dialect
        return Schema(tuple(t for t in self.own.values() if not (is_foreign and t.view)))


class Scope(Database):
    """Some of a `DbtDatabase`'s tables, on its engine. It takes queries with no Jinja left."""

    def __init__(self, whole: DbtDatabase, paths: frozenset[str]) -> None:
        self._whole = whole
        self.capabilities, self.dialect = whole.capabilities, whole.dialect
        self.transpiled, self.tables_dialect = whole.transpiled, whole.tables_dialect
        self.has_rows = whole.has_rows
        self.tables = [table for table in whole.tables if table.path in paths]
        self.declared = with_resolved_references([whole.by_path[t.path] for t in self.tables])
        self.names = whole.names

    @property
    def engine(self) -> Engine:
        return self._whole.engine

    @cached_property
    def schema(self) -> Schema:
        known, own = self._whole.satisfied, [self._whole.own[t.path] for t in self.declared]
        # A table that has been checked is still needed as the parent of others.
        asked = [
            replace(native, keys=(), foreign_keys=(), checks=()) if table in known else table
            for table, native in zip(self.declared, own, strict=True)
        ]
        found = with_satisfied_constraints(self.engine, asked, own, has_rows=self.has_rows)
        for table, satisfied in zip(self.declared, found, strict=True):
            known.setdefault(table, satisfied)
        return Schema(tuple(self._defined(known[table]) for table in self.declared))

    @cached_property
    def observed(self) -> Schema:
        if not self.has_rows:
            return self.schema
        seen = self._whole.seen
        new = [table for table in self.schema.tables if table not in seen]
        seen.update(zip(new, with_observations(self.engine, new), strict=True))
        return Schema(tuple(seen[table] for table in self.schema.tables))

    def unknown_link(self, gold: str, output: str) -> str:
        """A model with no definition gets rows of its own, which need not fit its relatives'."""
        ours, theirs = self._generated_for(gold), self._generated_for(output)
        lineages = {path: self._whole.lineage(path) for path in ours | theirs}
        for pair in product(sorted(ours ^ theirs), sorted(lineages)):
            model, other = sorted(pair, key=lambda path: -len(lineages[path]))
            if model != other and lineages[model] & lineages[other]:
                return (
                    f"{model} does not agree with {other}. The project relates them, but no query "
                    f"says which rows {model} keeps"
                )
        return ""

    def _generated_for(self, sql: str) -> set[str]:
        """The paths of the tables with rows of their own that the query reads, however deep."""
        views = {table.path: table.view for table in self.schema.tables}
        found, waiting = set[str](), [sql]
        while waiting:
            new = set(self._whole.paths_named([waiting.pop()], self.dialect)) - found
            waiting += filter(None, map(views.get, new))
            found |= new
        return {path for path in found if not views.get(path)}

    def _defined(self, table: Table) -> Table:
        """A model's table may be stale, so its definition is no ground for a proof."""
        if self.dialect != self.tables_dialect:
            table = self._in_dialect(table)
        sql = self._whole.definition(table.path) if _is_complete(table) else ""
        paths = {each.path for each in self.tables if _is_complete(each)} - {table.path}
        if sql and paths.issuperset(self._whole.paths_named([sql], self.dialect)):
            return replace(table, view=sql, opaque=True)
        return table

    def _send(self, sql: str, to: Callable[[str], T]) -> T:
        self._whole.refs.check(sql)
        partial = [table for table in self.declared if not _is_complete(table)]
        if used := partial and tables_used([sql], partial, self.dialect):
            raise Untranslatable(
                f"no catalogue lists the columns of {used[0].name}: run `dbt docs generate`"
            )
        return super()._send(sql, to)
