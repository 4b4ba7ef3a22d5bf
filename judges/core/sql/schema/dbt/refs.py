"""Puts tables' names in place of `ref()` and `source()`, and the calls back in their place."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from judges.core.sql.dialects import DEFAULT_DIALECT, TRAITS, ddl_rules
from judges.core.sql.errors import Rejected, SqlError, Untranslatable
from judges.core.sql.limits import MAX_LENGTH
from judges.core.sql.schema import Table
from judges.core.sql.schema.dbt.jinja import jinja_in, with_calls_replaced
from judges.core.sql.schema.dbt.project import Call, Calls, Project
from judges.core.sql.schema.dbt.tables import table_alone
from judges.core.sql.schema.ddl import quoted, readable
from judges.core.sql.schema.names import TableNames, parts_of, span_of, with_spans_replaced
from judges.core.sql.schema.reading.views import stored_tables
from judges.core.sql.syntax.parse import parse

_WITH = re.compile(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+with\s++(?:recursive\s++)?", re.I | re.DOTALL)
# A call that means nothing is left as a quoted name, so that the query can still be repaired.
_UNKNOWN = re.compile(r"""["`\[]((?:ref|source)\('[^"`\]\n]*\))["`\]]""")


@dataclass
class Resolved:
    """A query in plain SQL, and what it takes to write it as it was."""

    sql: str = ""
    # Each relation that it calls, by id, with the tag as it was written.
    tags: dict[str, str] = field(default_factory=dict)
    has_calls: bool = False
    # The text that was added to define its ephemeral models.
    added: str = ""


class Refs:
    """`tables` has each relation's table, by id, if the database has one."""

    def __init__(self, project: Project, tables: Mapping[str, Table], dialect: str) -> None:
        self.calls = Calls(project)
        self._relations, self._tables, self._dialect = project.relations, tables, dialect
        self._keys = {table.path: key for key, table in tables.items()}
        self._names = TableNames({t.path: t for t in tables.values()}.values(), TRAITS[dialect])
        # DuckDB calls a database after its file, which a copy or a schema alone does not have.
        places = {(r.catalog, r.namespace) for r in project.relations.values() if r.catalog}
        self._catalogs = "|".join(
            rf'"?{re.escape(catalog)}"?\.(?="?{re.escape(namespace)}"?\.)'
            for catalog, namespace in (places if dialect == DEFAULT_DIALECT else ())
        )

    def resolve(self, sql: str) -> Resolved:
        if len(sql) > MAX_LENGTH:
            return Resolved(sql)
        found, ctes = Resolved(), dict[str, str]()
        sql = self._plain(sql, found, ctes)
        if ctes:
            listed = ", ".join(f"{name} AS (\n{body}\n)" for name, body in ctes.items() if body)
            start = opening.end() if (opening := _WITH.match(sql)) else 0
            found.added = f"{listed}, " if start else f"WITH {listed}\n"
            sql = sql[:start] + found.added + sql[start:]
        found.sql = sql
        return found

    def as_written(self, sql: str, original: Resolved) -> str:
        """An edited copy of a resolved query, with calls again if the original had any."""
        if not original.has_calls:
            return sql
        inlined = {self._cte(key): tag for key, tag in original.tags.items()}
        if original.added not in sql:
            inlined = {}
        sql, edits = sql.replace(original.added, "", 1), {}
        with suppress(SqlError):
            for node in stored_tables(parse(sql, self._dialect)):
                table = self._names.find(parts_of(node))
                key = table and self._keys[table.path]
                tag = key and (original.tags.get(key) or self.calls.shortest(key).tag)
                if (tag := inlined.get(node.name, tag)) and (span := span_of(node.parts)):
                    edits[span] = tag
        return with_spans_replaced(sql, edits)

    def as_called(self, sentence: str, queries: Sequence[Resolved]) -> str:
        """Quotes each table that the queries call by its model's or source's name, not an alias."""
        names: dict[str, set[str]] = {}
        for key in {key for query in queries for key in query.tags}:
            relation = self._relations[key]
            table = self._tables.get(key) or table_alone(relation, self._dialect)
            spellings = (
                [self._cte(key)] if relation.ephemeral else [table.name, self._name(key, "")]
            )
            call = relation.call
            called = call.name if call.function == "ref" else f"{call.owner}.{call.name}"
            for spelling in spellings:
                names.setdefault(spelling.replace("`", '"'), set()).add(called)

        def renamed(quote: re.Match[str]) -> str:
            found = names.get(quote[1], set())
            # A model's name may be in the sentence already, as the table that an output asked for.
            is_clear = len(found) == 1 and f"`{min(found)}`" not in sentence
            return f"`{min(found)}`" if is_clear else quote[0]

        return re.sub(r"`([^`]*)`", renamed, sentence)

    def check(self, sql: str) -> None:
        """Raises for whatever was left of a query's Jinja when it was resolved."""
        if unknown := _UNKNOWN.search(sql):
            raise Rejected(f"the dbt project has nothing that {unknown[1]} could mean")
        if jinja := jinja_in(sql):
            raise Untranslatable(
                f"it has Jinja that only dbt can run, at {jinja}. `dbt compile` gives plain SQL"
            )

    def _plain(self, sql: str, found: Resolved, ctes: dict[str, str]) -> str:
        def name(call: Call, written: str) -> str:
            found.has_calls = True
            if (key := self.calls.find(call)) is None:
                return quoted(str(call).replace(".", "_"), self._dialect)
            found.tags.setdefault(key, written)
            relation = self._relations[key]
            if not relation.ephemeral:
                return self._name(key, sql + "".join(ctes.values()))
            if not relation.sql:
                return written
            if (cte := self._cte(key)) not in ctes:
                ctes[cte] = ""
                body = self._plain(relation.sql, Resolved(), ctes)
                # Last, after those that it reads.
                del ctes[cte]
                ctes[cte] = body
            return cte

        sql = with_calls_replaced(sql, name)
        if not self._catalogs:
            return sql
        return re.sub(rf"('[^']*+')|(?<![\w.\"])(?:{self._catalogs})", r"\1", sql, flags=re.I)

    def _cte(self, key: str) -> str:
        return "__dbt__cte__" + re.sub(r"\W", "_", self._relations[key].table)

    def _name(self, key: str, sql: str) -> str:
        """With a namespace wherever a CTE could otherwise hide the table."""
        table = self._tables.get(key) or table_alone(self._relations[key], self._dialect)
        parts = [table.catalog, table.namespace, table.name]
        as_cte = rf"""\b{re.escape(table.name)}["`\]]?\s*+(?:\([^()]*+\)\s*+)?as\b"""
        if not table.namespace and re.search(as_cte, sql, re.I):
            # In MySQL the namespace is the database, which has no usual name.
            is_database = ddl_rules(self._dialect).mysql_scripts
            usual = TRAITS[self._dialect].default_namespace
            parts[1] = self._relations[key].namespace if is_database else usual
        return ".".join(readable(part, table, self._dialect) for part in parts if part)
