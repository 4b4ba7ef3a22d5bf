"""Reads a query's tokens into its parts."""

from functools import cached_property, lru_cache, partial
from itertools import pairwise

from judges.core.sql.causes.expressions import (
    CONSTANTS,
    STARTS_A_QUERY,
    ExpressionReader,
    is_name,
)
from judges.core.sql.causes.parts import Clause, Field, Form, Node, Query, Select, Source, Span
from judges.core.sql.causes.text import NUMBER, QUOTED_NAME, Text
from judges.core.sql.errors import Unparsable
from judges.core.sql.schema import Schema, Table
from judges.core.sql.schema.names import Name, names_in

SET_OPERATORS = {"UNION", "INTERSECT", "EXCEPT", "MINUS"}
# In the order in which they are written, each with what separates its items.
CLAUSES = {
    "DISTINCT": "", "TOP": "", "SELECT": ",", "FROM": "", "WHERE": "AND", "GROUP BY": ",",
    "HAVING": "AND", "WINDOW": "", "QUALIFY": "AND", "ORDER BY": ",", "LIMIT": "",
}  # fmt: skip
OPENS = {name: name for name in list(CLAUSES)[2:]} | {"OFFSET": "LIMIT", "FETCH": "LIMIT"}
SIDES = {"LEFT", "RIGHT", "FULL", "NATURAL", "SEMI", "ANTI", "ASOF"}
JOIN_WORDS = {*SIDES, "INNER", "OUTER", "CROSS"}
DIRECTIONS = {"ASC", "DESC", "NULLS"}
# A word after one of these is an operand, not an alias.
TAKE_AN_OPERAND = {"AND", "OR", "NOT", "IS", "LIKE", "IN", "COLLATE", "OVER", "INTERVAL", "ZONE"}

Ctes = dict[str, Query]


class Outline:
    """A query's parts. Its lists hold all of them, however deeply they are nested.

    Raises `Unparsable` only if the text has no shape of a query at all.
    """

    def __init__(self, text: Text, schema: Schema) -> None:
        self.text, self._words = text, text.words
        self._tables = names_in(schema, text.dialect)
        self.selects: list[Select] = []
        self.columns: list[Node] = []
        self.query = self._query(None, {}, 0, len(text.tokens))

    @cached_property
    def sources(self) -> list[Source]:
        return [source for select in self.selects for source in select.sources]

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for select in self.selects for node in select.nodes]

    @property
    def is_complete(self) -> bool:
        """False if a FROM has something that is not read, such as a table function or a pivot."""
        return all((s.name or s.query) and s.on.start <= s.alias_at + 1 for s in self.sources)

    def _query(self, outer: Select | None, ctes: Ctes, start: int, end: int) -> Query:
        words, text = self._words, self.text
        top = text.top(start, end)
        if top and words[start] == "WITH":
            ctes = dict(ctes)
            name = start + 1 + (words[start + 1 : start + 2] == ["RECURSIVE"])
            for before, at in pairwise(top):
                if words[at] == "(" and words[before] in ("AS", "MATERIALIZED"):
                    body = self._query(outer, ctes, at + 1, text.next[at] - 1)
                    ctes[text.tokens[name].text.lower()] = body
                    start, name = text.next[at], text.next[at] + 1
                    if words[start : start + 1] != [","]:
                        break
            top = text.top(start, end)
        selects, operators = [], []
        for before, at in pairwise(top):
            if words[at] in SET_OPERATORS and words[before] != "*" and at + 1 < end:
                selects.append(self._select(outer, ctes, start, at))
                start = at + 1 + (words[at + 1] in ("ALL", "DISTINCT"))
                operators.append(Span(text, at, start))
        return Query([*selects, self._select(outer, ctes, start, end)], operators)

    def _select(self, outer: Select | None, ctes: Ctes, start: int, end: int) -> Select:
        select = Select(self.text, outer, start, end)
        while start < end and self._words[start] == "(":
            start, end = start + 1, self.text.next[start] - 1
        if start >= end or self._words[start] not in ("SELECT", "FROM"):
            raise Unparsable("it is not a SELECT query")
        self.selects.append(select)
        reader = ExpressionReader(select, self.columns, partial(self._query, select, ctes))
        runs = self._runs(start, end)
        if "FROM" in runs:
            self._sources(select, reader, ctes, runs["FROM"][0] + 1, runs["FROM"][1])
        place = start + 1
        for keyword, separator in CLAUSES.items():
            first, last = runs.get(keyword, (place, place))
            place = last
            if keyword != "FROM":
                reader.aliases_first = keyword == "ORDER BY"
                clause = Clause(keyword, separator, first)
                if first < last:
                    clause.items = self._items(select, reader, clause, last)
                select.clauses[keyword] = clause
        return select

    def _runs(self, start: int, end: int) -> dict[str, tuple[int, int]]:
        """Where each clause that is written starts and ends. SELECT's starts at its first entry."""
        words, starts = self._words, dict[str, int]()
        for at in self.text.top(start, end):
            if words[at] in OPENS and words[at - 1 : at + 1] != ["DISTINCT", "FROM"]:
                starts.setdefault(OPENS[words[at]], at)
        ends = [*list(starts.values())[1:], end]
        runs = {name: (at, last) for (name, at), last in zip(starts.items(), ends, strict=True)}
        if "SELECT" in runs:
            first, last = runs["SELECT"][0] + 1, runs["SELECT"][1]
            for word in ("DISTINCT", "TOP"):
                if first < last and words[first] == word:
                    after = first + 1 + (words[first + 1 : first + 2] == ["ON"])
                    if after < last and (word == "TOP" or after > first + 1):
                        after = self.text.next[after]
                    runs[word], first = (first, after), after
            runs["SELECT"] = first, last
        return runs

    def _items(
        self, select: Select, reader: ExpressionReader, clause: Clause, end: int
    ) -> list[Node]:
        if not clause.separator:
            return [reader.read(clause.start, end)]
        if clause.separator == "AND":
            return _conjuncts(reader, clause.start + 1, end)
        if clause.keyword == "SELECT":
            return [self._entry(reader, *run) for run in reader.split(clause.start, end, ",")]
        return [self._key(select, reader, *run) for run in reader.split(clause.start + 1, end, ",")]

    def _entry(self, reader: ExpressionReader, start: int, end: int) -> Node:
        words, last = self._words, end
        if end - start > 2 and words[end - 2] == "AS":
            last = end - 2
        elif end - start > 1 and self.text.top(start, end)[-1] == end - 1:
            before = words[end - 2]
            operand = before in CONSTANTS or before in ")]" or is_name(before)
            named = is_name(words[end - 1]) and words[end - 1] not in CONSTANTS
            last -= named and operand and before not in TAKE_AN_OPERAND
        value = reader.read(start, last)
        alias = self.text.tokens[end - 1].text if last < end else ""
        return Node(Form.ENTRY, value.select, start, end, value.key, alias, (value,))

    def _key(self, select: Select, reader: ExpressionReader, start: int, end: int) -> Node:
        """An item of GROUP BY or ORDER BY. Its name is its direction, if that is not plain ASC."""
        top = self.text.top(start, end)
        last = next((at for at in top[1:] if self._words[at] in DIRECTIONS), end)
        value = reader.read(start, last)
        ordinal = self._words[start:last] == [NUMBER] and value.name.isdecimal()
        if ordinal and 0 < int(value.name) <= len(select.entries):
            entry = select.entries[int(value.name) - 1]
            value = Node(Form.COLUMN, select, start, last, entry.key, value.name, entry=entry)
            self.columns.append(value)
        way = " ".join(word for word in self._words[last:end] if word != "ASC")
        key = hash((value.key, way)) if way else value.key
        return Node(Form.ENTRY, select, start, end, key, way, (value,), (last, end))

    def _sources(
        self, select: Select, reader: ExpressionReader, ctes: Ctes, start: int, end: int
    ) -> None:
        words, joins = self._words, [(start, start)]
        for at in self.text.top(start, end):
            if words[at] in (",", "JOIN", "APPLY"):
                first = at
                while words[first - 1] in JOIN_WORDS:
                    first -= 1
                joins.append((first, at + 1))
        for (first, name), (last, _) in pairwise([*joins, (end, end)]):
            if name < last:
                select.sources.append(self._source(select, ctes, first, name, last))
        for source in select.sources:
            if source.on.start < source.end and words[source.on.start] == "ON":
                source.on.items = _conjuncts(reader, source.on.start + 1, source.end)
            elif source.on.start < source.end:
                source.on.items = [self._using(reader, source)]

    def _source(self, select: Select, ctes: Ctes, start: int, first: int, end: int) -> Source:
        words, text = self._words, self.text
        first += words[first] == "LATERAL" and first + 1 < end
        on = next((at for at in text.top(first, end)[1:] if words[at] in ("ON", "USING")), end)
        last = text.next[first]
        while last + 1 < on and words[last] in (".", "-"):
            last += 2
        names = [
            Name(part, words[at] == QUOTED_NAME and text.written(at, at + 1)[0] in '"`[')
            for at in range(first, last, 2)
            for part in text.tokens[at].text.split(".")
        ]
        plain = words[first] != "(" and not (last < on and words[last] == "(")
        last = last if plain or words[first] == "(" else text.next[last]
        alias = last + (words[last : last + 1] == ["AS"])
        side = " ".join(word for word in words[start:first] if word in SIDES)
        source = Source(
            select, start, first, last, end, names[-1].text if plain else "",
            alias if alias < on else last - 1, side, Clause("ON", "AND", on),
        )  # fmt: skip
        if plain and len(names) == 1 and source.name.lower() in ctes:
            source.query = ctes[source.name.lower()]
        elif plain and (found := self._tables.candidates(names[-3:])):
            source.table, source.name, source.fields = found[0], found[0].name, _stored(found[0])
        elif words[first] == "(" and words[first + 1 : first + 2][0] in STARTS_A_QUERY:
            source.query = self._query(select, ctes, first + 1, last - 1)
        if source.query:
            source.fields = _derived(source.query.selects[0])
        identity = source.table.path if source.table else tuple(words[first:last])
        source.key = hash(source.query.key if source.query else identity)
        while any(other.key == source.key for other in select.sources):
            source.key += 1
        return source

    def _using(self, reader: ExpressionReader, source: Source) -> Node:
        start, end, equalities = source.on.start, source.end, []
        for at in range(start + 2, end - 1, 2):
            name = self.text.tokens[at].text.lower()
            other = next((s for s in source.select.sources if name in s.fields), source)
            sides = reader.column(at, at + 1, other), reader.column(at, at + 1, source)
            equalities.append(reader.node(Form.COMPARISON, at, at + 1, "=", sides))
        key = equalities[0].key if len(equalities) == 1 else hash(tuple(e.key for e in equalities))
        return Node(Form.USING, source.select, start, end, key, "", tuple(equalities))


def _conjuncts(reader: ExpressionReader, start: int, end: int) -> list[Node]:
    if start >= end:
        return []
    whole = reader.read(start, end)
    return list(whole.children) if whole.form is Form.AND else [whole]


def _stored(table: Table) -> dict[str, Field]:
    return _fields(*[column.name for column in table.columns])


@lru_cache(maxsize=1_024)
def _fields(*names: str) -> dict[str, Field]:
    return {name.lower(): Field(name, hash(name.lower())) for name in names}


def _derived(select: Select) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for entry in select.entries:
        value = entry.bare
        if value.name == "*" and not value.children:
            for source in [value.source] if value.source else select.sources:
                fields = source.fields | fields
        elif name := entry.name or (value.name if value.form is Form.COLUMN else ""):
            fields.setdefault(name.lower(), Field(name, entry.key, entry))
    return fields
