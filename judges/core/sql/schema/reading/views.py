"""A view's columns, and its query with every table named so that it resolves from anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from judges.core.sql.dialects import TRAITS
from judges.core.sql.errors import Unparsable
from judges.core.sql.schema import Column, Kind, Table, kind_of
from judges.core.sql.schema.ddl import table_sql
from judges.core.sql.schema.names import Name, parts_of, span_of, with_spans_replaced
from judges.core.sql.syntax.nodes import cte_named, from_items, is_star
from judges.core.sql.syntax.parse import parse

Finder = Callable[[list[Name]], Table | None]


def stored_tables(tree: exp.Expr) -> list[exp.Table]:
    """The names of tables and views, as against those of CTEs and table functions."""
    return [node for node in tree.find_all(exp.Table) if parts_of(node) and not cte_named(node)]


def with_full_names(sql: str, dialect: str, find: Finder) -> str:
    edits = {}
    for node in stored_tables(parse(sql, dialect)):
        table = find(parts_of(node))
        if table and (table.namespace or table.catalog or node.db):
            if not (span := span_of(node.parts)):
                raise Unparsable(f"it names {node.name} in a form that is not known")
            edits[span] = table_sql(table, dialect)
    return with_spans_replaced(sql, edits)


class Outputs:
    """Works out a query's columns. One that is computed has no type, and may have no name."""

    def __init__(self, dialect: str, find: Finder) -> None:
        self._traits, self._find = TRAITS[dialect], find

    def of(self, query: exp.Expr) -> list[Column]:
        """Raises `Unparsable` where it cannot be told what `*` stands for."""
        if isinstance(query, exp.Subquery):
            return self.of(query.this)
        if isinstance(query, exp.SetOperation) and not query.args.get("by_name"):
            return [Column(column.name, "", Kind.OTHER) for column in self.of(query.this)]
        if not isinstance(query, exp.Select) or query.args.get("kind"):
            raise Unparsable("its columns cannot be told")
        return [
            column
            for item in query.expressions
            for column in (self._star(item, query) if is_star(item) else [self._one(item, query)])
        ]

    def _one(self, item: exp.Expr, select: exp.Select) -> Column:
        value = item.unalias()
        label = item.args.get("alias") or (item.this if isinstance(item, exp.Cast) else item)
        name = self._name(label.this if isinstance(label, exp.Column) else label)
        if isinstance(value, exp.Cast):
            declared = value.to.sql(self._traits.name)
            kind = kind_of(declared)
            # Text keeps its collation through a cast.
            if kind is Kind.TEXT and self._has_collation(select.root()):
                return Column(name, "", Kind.OTHER)
            return Column(name, declared, kind)
        if isinstance(value, exp.Column):
            sources = self._sources(value.table, select)
            named = (s for s in sources if isinstance(s, exp.Table) and not cte_named(s))
            tables = [self._find(parts_of(source)) for source in named]
            alike = [c for t in tables if t for c in t.columns if c.name == self._name(value.this)]
            if len(alike) == 1:
                return Column(name, alike[0].type, alike[0].kind, collation=alike[0].collation)
        return Column(name, "", Kind.OTHER)

    def _has_collation(self, tree: exp.Expr) -> bool:
        tables = filter(None, (self._find(parts_of(node)) for node in stored_tables(tree)))
        unsure = (column.collation or not column.type for t in tables for column in t.columns)
        return bool(tree.find(exp.Collate)) or any(unsure)

    def _star(self, item: exp.Expr, select: exp.Select) -> list[Column]:
        star, joins = item.find(exp.Star), select.args.get("joins") or []
        shares = not item.text("table") and any(j.args.get("using") or j.method for j in joins)
        hides = any(join.kind in ("SEMI", "ANTI") for join in joins)
        sources = self._sources(item.text("table"), select)
        if (
            not star
            or any(star.args.values())
            or shares
            or hides
            or not sources
            or select.args.get("laterals")
        ):
            raise Unparsable("what its * stands for cannot be told")
        return [column for source in sources for column in self._read(source)]

    def _sources(self, alias: str, select: exp.Select) -> list[exp.Expr]:
        return [s for s in from_items(select) if alias.lower() in ("", s.alias_or_name.lower())]

    def _read(self, source: exp.Expr) -> list[Column]:
        if source.args.get("pivots"):
            raise Unparsable("what its * stands for cannot be told")
        if not isinstance(source, exp.Table):
            return self._renamed(self.of(source), source)
        if cte := cte_named(source):
            return self._renamed(self._renamed(self.of(cte.this), cte), source)
        if (table := self._find(parts_of(source))) is None:
            raise Unparsable(f"it reads {source.name or 'a function'}, which is not in the schema")
        columns = [Column(c.name, c.type, c.kind, collation=c.collation) for c in table.columns]
        return self._renamed(columns, source)

    def _renamed(self, columns: list[Column], source: exp.Expr) -> list[Column]:
        alias = source.args.get("alias")
        return renamed(columns, [self._name(name) for name in (alias.columns if alias else ())])

    def _name(self, node: exp.Expr) -> str:
        if not isinstance(node, exp.Identifier):
            return ""
        return self._traits.fold(node.name, node.quoted) if self._traits.folds_to else node.name


def renamed(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    """A list of names may cover only the first columns."""
    if len(names) > len(columns):
        raise Unparsable("it has more names than columns")
    first = [replace(column, name=name) for column, name in zip(columns, names, strict=False)]
    return [*first, *columns[len(names) :]]
