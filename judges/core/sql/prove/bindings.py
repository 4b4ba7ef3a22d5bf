"""A query's tree, with each name replaced by every definition that it could refer to.

An engine binds two queries of one such form alike, whatever its rules of scope.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.dialects import SYNONYMS, TRAITS
from judges.core.sql.schema import Kind, Schema
from judges.core.sql.schema.names import as_stored, find_table, names_in
from judges.core.sql.syntax.nodes import from_items, is_star

# With one of these, a column's name can decide what is joined or shown, or become a value.
_READ_NAMES = (exp.Pivot, exp.Columns, exp.MatchRecognize, exp.Connect, exp.Lambda, exp.StarMap)
_SOURCES = (exp.Table, exp.Subquery, exp.Lateral, exp.Unnest, exp.TableFromRows, exp.Values)


class _Offer(NamedTuple):
    """The named columns of a table or query. An `is_open` one may have others."""

    columns: tuple[tuple[str, Hashable], ...] = ()
    is_open: bool = False


def _joined(offers: Iterable[_Offer]) -> _Offer:
    listed = list(offers)
    columns = tuple(column for offer in listed for column in offer.columns)
    return _Offer(columns, any(offer.is_open for offer in listed))


def _children(node: exp.Expr) -> Iterator[tuple[str, object]]:
    """Without the aliases of a SELECT's columns and of the items in its FROM clause."""
    for key, value in sorted(node.args.items()):
        if key != "alias" or not isinstance(node, (*_SOURCES, exp.CTE)):
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, exp.Alias) and isinstance(node, exp.Select):
                    yield key, part.this
                elif part is not None and part is not False:
                    yield key, part


def nodes_of(tree: exp.Expr) -> Iterator[exp.Expr]:
    """In a fixed order, and without aliases."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        pending += [part for _, part in _children(node) if isinstance(part, exp.Expr)]


def _is_element(source: exp.Expr) -> bool:
    """In BigQuery, the one name of an UNNEST stands both for its table and for its column."""
    alias = source.args.get("alias")
    return isinstance(source, exp.Unnest) and alias is not None and not alias.this


def _has_width(source: exp.Expr | None, width: int) -> bool:
    """Whether so many names cover all its columns. FLATTEN's and EXPLODE's always do."""
    if isinstance(source, exp.Query):
        return len(source.selects) == width and not any(map(is_star, source.selects))
    return isinstance(source, exp.Explode)


class Bindings:
    def __init__(self, tree: exp.Expr, schema: Schema | None, dialect: str) -> None:
        self._tree, self._schema, self._traits = tree, schema, TRAITS[dialect]
        self._numbers = {id(node): at for at, node in enumerate(nodes_of(tree))}
        self._offers: dict[int, _Offer] = {}

    def form(self) -> Iterator[object]:
        """Part by part, so that a comparison of two can stop at their first difference."""
        yield from map(self._describe, nodes_of(self._tree))
        if self._shows_names:
            yield from ([self._label(item) for item in s.expressions] for s in self._selects)
            yield from map(self._listed, self._tree.find_all(*_SOURCES, exp.CTE))

    @cached_property
    def _selects(self) -> list[exp.Select]:
        return [node for node in nodes_of(self._tree) if isinstance(node, exp.Select)]

    @cached_property
    def _shows_names(self) -> bool:
        """Whether the names of columns can matter other than by being referred to."""
        for node in self._tree.walk():
            if isinstance(node, exp.Star):
                item = node.parent if isinstance(node.parent, exp.Column) else node
                if any(node.args.values()) or not isinstance(item.parent, exp.Select | exp.Count):
                    return True
            elif isinstance(node, exp.Column):
                # It may be a whole row, or name a column after the text of its expression.
                rows = [] if node.table else self._relations(node.this)
                if (
                    not all(map(_is_element, rows))
                    or isinstance(node.parent, exp.Struct)
                    or not re.fullmatch(r"[\w $%-]+|\*", node.name)
                ):
                    return True
            elif (
                isinstance(node, _READ_NAMES)
                or (isinstance(node, exp.Join) and node.method)
                or (
                    isinstance(node, exp.Query)
                    and any(map(node.args.get, ("kind", "by_name", "for_")))
                )
            ):
                return True
        return False

    def _describe(self, node: exp.Expr) -> object:
        if isinstance(node, exp.Identifier):
            return self._meaning(node)
        parts = [
            (key, self._setting(node, part))
            for key, part in _children(node)
            if key not in ("quoted", "variant_extract")
        ]
        alias = node.args.get("alias") if isinstance(node, (*_SOURCES, exp.CTE)) else None
        if isinstance(node, exp.CTE):
            return parts, self._numbered(self._ctes(node.args["alias"].this, node))
        if isinstance(node, _SOURCES):
            # Two items of one name are an error, and so is a derived table without one, for some.
            name = self._called(node)
            rivals = [
                s for s in self._items(node.parent_select) if name and self._called(s) == name
            ]
            return parts, len(rivals) > 1, isinstance(node, exp.Table) or bool(alias)
        if isinstance(node, exp.Select):
            labels = [self._label(item) for item in node.expressions]
            is_last = node.parent_select is None and not node.find_ancestor(exp.CTE)
            return parts, is_last or [
                at and labels.index(at) for at in labels if labels.count(at) > 1
            ]
        return parts

    def _setting(self, node: exp.Expr, part: object) -> str:
        if isinstance(part, exp.DType):
            return SYNONYMS.get(self._traits.name, {}).get(part.name, part.name)
        text = "" if isinstance(part, exp.Expr) else str(part)
        is_call = isinstance(node, exp.Anonymous) and not isinstance(node.parent, exp.Dot)
        return text.upper() if is_call else text

    def _meaning(self, name: exp.Identifier) -> object:
        owner, key, spelling = name.parent, name.arg_key, (name.name, name.quoted)
        if isinstance(owner, exp.Table) and len(owner.parts) == 1:
            return self._numbered(self._ctes(name, owner)), self._is_surely_cte(owner) or spelling
        if isinstance(owner, exp.Join):
            return self._columns(name, None)
        if not isinstance(owner, exp.Column):
            return spelling
        first, *others = owner.parts
        relations = self._relations(first)
        if name is first:
            # BigQuery takes a name for a table's before a column's, and all take a sort key for
            # an alias.
            select = owner.parent_select
            is_row = self._traits.rows_before_columns and any(
                r.parent_select is select for r in relations
            )
            order = owner.parent.parent if isinstance(owner.parent, exp.Ordered) else None
            sorted_items = select.expressions if select and order and order.parent is select else []
            is_alias = not others and self._fold(name) in map(self._label, sorted_items)
            columns = self._columns(
                name, None, nested=bool(others and relations), sure=is_row or is_alias
            )
            return self._numbered(relations), columns
        if relations and name is others[0]:
            return self._columns(name, self._fold(first))
        # A field, or a part of a name like `db.t.x`.
        return (
            spelling,
            key == "table" and self._numbered(self._relations(name)),
            key == "this" and owner.db and self._columns(name, None),
        )

    def _numbered(self, nodes: Iterable[exp.Expr]) -> list[int]:
        return [self._numbers[id(node)] for node in nodes]

    def _fold(self, name: exp.Expr | None) -> str:
        return self._traits.fold(name.name, name.quoted) if isinstance(name, exp.Identifier) else ""

    def _label(self, item: exp.Expr) -> str:
        return self._fold(
            item.args.get("alias") or (item.this if isinstance(item, exp.Column) else None)
        )

    def _listed(self, source: exp.Expr) -> list[str]:
        alias = source.args.get("alias")
        return [self._fold(name) or name.sql() for name in (alias.columns if alias else ())]

    def _called(self, source: exp.Expr) -> str:
        alias = source.args.get("alias")
        if alias:
            return self._fold(alias.this or next(iter(alias.columns), None))
        return self._fold(source.this) if isinstance(source, exp.Table) else ""

    def _items(self, select: exp.Expr | None) -> list[exp.Expr]:
        return [*from_items(select), *(select.args.get("laterals") or ())] if select else []

    def _around(self, node: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
        """The queries around a node from the inside out, each with its clause that holds it."""
        while node.parent:
            if isinstance(node.parent, exp.Query):
                yield node.parent, node
            node = node.parent

    def _relations(self, name: exp.Expr) -> list[exp.Expr]:
        found: list[exp.Expr] = []
        wanted = self._fold(name)
        for query, clause in self._around(name) if wanted else ():
            if not (isinstance(clause, exp.With) and found):
                found += [source for source in self._items(query) if self._called(source) == wanted]
        return found

    def _ctes(self, name: exp.Expr, node: exp.Expr) -> list[exp.CTE]:
        withs = (query.args.get("with_") for query, _ in self._around(node))
        ctes = [cte for each in withs if each for cte in each.expressions]
        return [cte for cte in ctes if self._fold(cte.args["alias"].this) == self._fold(name)]

    def _is_surely_cte(self, node: exp.Table) -> bool:
        """Inside or before its own definition, a CTE's name may mean a stored table."""
        for cte in self._ctes(node.this, node):
            within = node.find_ancestor(exp.CTE)
            while within and within.parent is not cte.parent:
                within = within.find_ancestor(exp.CTE)
            if not within or (within.index or 0) > (cte.index or 0):
                return True
            names = self._schema and names_in(self._schema, self._traits.name)
            is_recursive = cte.parent and cte.parent.args.get("recursive")
            if (
                within is cte
                and isinstance(cte.this, exp.Union)
                and (is_recursive or (names and not names.namesakes(node.name)))
            ):
                return True
        return False

    def _columns(
        self, name: exp.Identifier, table: str | None, *, nested: bool = False, sure: bool = False
    ) -> object:
        """What the name could be a column of, with its spelling if it could be a stored one's.

        With `nested`, only columns that may have fields count. With `sure`, unknown ones do not.
        """
        wanted, found, is_defined = self._fold(name), list[object](), False
        for query, clause in self._around(name):
            in_cte = isinstance(clause, exp.With)
            if in_cte and is_defined:
                continue
            sources = [s for s in self._items(query) if table in (None, self._called(s))]
            offers = [(s, self._offer(s)) for s in sources if not self._is_hidden(s, name)]
            if table is None and not in_cte:
                offers.append((query, self._own_names(query, clause, name)))
            for source, offer in offers:
                hits = [meaning for label, meaning in offer.columns if label == wanted]
                hits = [hit for hit in hits if hit is Kind.OTHER] if nested else hits
                is_open = offer.is_open and not (nested or sure)
                is_defined |= bool(hits)
                if hits or is_open:
                    is_stored = is_open or any(isinstance(hit, Kind) for hit in hits)
                    spelling = name.name if is_open else is_stored and wanted
                    found.append((self._numbers[id(source)], hits, spelling))
        return found, is_defined or nested or sure or (name.name, name.quoted)

    def _is_hidden(self, source: exp.Expr, name: exp.Expr | None) -> bool:
        """A derived table's own columns are out of reach inside it."""
        while name and name is not source:
            name = name.parent
        return name is source and isinstance(source, exp.Subquery) and not source.args.get("joins")

    def _own_names(self, query: exp.Expr, clause: exp.Expr, name: exp.Expr) -> _Offer:
        """The names of a query's columns, which its clauses and its other columns may use."""
        if isinstance(query, exp.Select):
            is_late = clause.arg_key not in ("expressions", "from_", "joins", "where")
            items = [
                i
                for i in query.expressions
                if i is not clause and (is_late or isinstance(i, exp.Alias))
            ]
            # An engine may name a column after anything in it, as PostgreSQL names `a::text` a.
            may_invent = is_late and any(
                not (self._label(i) or is_star(i)) and name.name.lower() in i.sql().lower()
                for i in items
            )
            return _Offer(
                tuple((self._label(i), self._numbers[id(i.unalias())]) for i in items), may_invent
            )
        if clause.arg_key != "order":
            return _Offer()
        return _joined(
            self._offer(select)
            for select in query.find_all(exp.Select)
            if select.parent_select is query.parent_select
        )

    def _offer(self, source: exp.Expr) -> _Offer:
        if id(source) not in self._offers:
            # A recursive CTE's own columns are those of its first arm, which does not read it.
            self._offers[id(source)] = _Offer(is_open=True)
            offer, listed = self._unlisted(source), self._listed(source)
            number = self._numbers[id(source)]
            own = tuple((label, (number, at)) for at, label in enumerate(listed))
            is_whole = bool(listed) and _has_width(source.this, len(listed))
            is_open = (offer.is_open and not is_whole) or bool(source.args.get("pivots"))
            self._offers[id(source)] = _Offer(own + offer.columns, is_open)
        return self._offers[id(source)]

    def _unlisted(self, source: exp.Expr) -> _Offer:
        if isinstance(source, exp.Subquery | exp.CTE | exp.Lateral | exp.SetOperation):
            return self._offer(source.this)
        if isinstance(source, exp.Select):
            offers = [offer for item in source.expressions for offer in self._shown(item, source)]
        elif isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
            ctes = [] if source.db or source.catalog else self._ctes(source.this, source)
            offers = [self._offer(cte) for cte in ctes]
            if not (ctes and self._is_surely_cte(source)):
                offers.append(self._stored(source))
        else:
            return _Offer(is_open=True)
        return _joined(offers)

    def _shown(self, item: exp.Expr, select: exp.Select) -> list[_Offer]:
        if is_star(item):
            table = self._fold(item.args.get("table"))
            sources = [s for s in self._items(select) if table in ("", self._called(s))]
            return [self._offer(source) for source in sources] or [_Offer(is_open=True)]
        if label := self._label(item):
            return [_Offer(((label, self._numbers[id(item.unalias())]),))]
        return [_Offer(is_open=True)]

    def _stored(self, node: exp.Table) -> _Offer:
        table = self._schema and find_table(node, self._schema, self._traits.name)
        if not table or table.withdrawn:
            return _Offer(is_open=True)
        return _Offer(
            tuple((as_stored(c.name, table, self._traits), c.kind) for c in table.columns)
        )
