"""Parts of the gold, written in the output's aliases and style."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.parts import Field, Form, Node, Part, Select, Source, Span
from judges.core.sql.causes.text import QUOTED_NAME, STRING
from judges.core.sql.engines.base import literal

MOST_NESTED_CTES = 8


class Borrowed(NamedTuple):
    """Text for the output, and the gold's sources that it names which the output lacks."""

    text: str
    needs: frozenset[Source] = frozenset()


class Unborrowable(Exception):
    """The part names something that has no meaning where it is wanted."""


class Borrower:
    """Holds which parts of the output stand for which of the gold.

    `partners` maps the gold's sources and SELECT entries to the output's. `homes` maps a source
    that an edit could add to the SELECT that it would join.
    """

    def __init__(self, output: Outline, gold: Outline) -> None:
        self.output, self.gold = output, gold
        self.partners: dict[Source, Source] = {}
        self.entries: dict[Node, Node] = {}
        self.homes: dict[Source, Select] = {}
        self._qualifiers: dict[Source, str] = {}
        self._plain: dict[Select, bool] = {}
        self._columns = {column.start: column for column in gold.columns}
        self._sources = {s.name_start: s for s in gold.sources}
        self._strings = {
            node.start: node
            for node in gold.nodes
            if node.form is Form.LITERAL and gold.text.words[node.start] == QUOTED_NAME
        }
        self._joining = {n for s in self._sources.values() for i in s.on.items for n in i.walk()}
        # How the output spells each name that it uses.
        self._spellings = {
            output.text.tokens[c.end - 1].text.lower(): c.last_token
            for c in output.columns
            if c.source and c.name.lower() in c.source.fields
        }

    def replaces(self, source: Source) -> bool:
        """Whether this source of the gold takes the place of another table in the output."""
        partner = self.partners.get(source)
        return partner is not None and not alike(partner, source)

    def qualifier(self, source: Source) -> str:
        """What the repaired output calls this source of the gold."""
        partner = self.partners.get(source)
        if partner and (partner.aliased or not self.replaces(source)):
            return partner.qualifier
        if source not in self._qualifiers:
            home = partner.select if partner else self.homes[source]
            used = {s.qualifier.lower() for select in home.scopes() for s in select.sources}
            used |= {name.lower() for name in self._qualifiers.values()}
            own = self._spelled(source.name_end - 1, source.name)
            names = [own] if source.table or not source.name_end - source.name_start > 1 else []
            aliases = [source.qualifier] if source.aliased else []
            fond = any(other.aliased for other in home.sources) and not partner
            choices = aliases + names if fond or not names else names + aliases
            spare = (f"T{number}" for number in count(len(home.sources) + 1))
            free = (name for group in (choices, spare) for name in group)
            self._qualifiers[source] = next(name for name in free if name.lower() not in used)
        return self._qualifiers[source]

    def table(self, source: Source, scope: Select, *, alias: bool = True) -> str:
        """The source as it would stand in the output's FROM."""
        name = self.write(source.name_span, scope, named=False).text
        qualifier = self.qualifier(source)
        if not alias or name.lower().rpartition(".")[2] == qualifier.lower():
            return name
        words = self.output.text.words
        terse = any(s.aliased and words[s.alias_at - 1] != "AS" for s in scope.sources)
        return f"{name} {'' if terse else self.output.text.keyword('AS ')}{qualifier}"

    def write(
        self, part: Part, scope: Select, old: Iterable[Node] = (), *, named: bool = True
    ) -> Borrowed:
        """The part, for this SELECT of the output. Text of `old` that means the same is reused."""
        if isinstance(part, Node) and part.form is Form.USING:
            pairs = [[self.column(side, scope) for side in e.children] for e in part.children]
            text = self.output.text.keyword(" AND ").join(f"{a.text} = {b.text}" for a, b in pairs)
            return Borrowed(text, frozenset().union(*(a.needs | b.needs for a, b in pairs)))
        needs: set[Source] = set()
        own = {node.key: node for whole in old for node in whole.walk()}
        reused: dict[int, tuple[int, Node]] = {}
        for node in part.walk() if own and isinstance(part, Node) else ():
            twin = own.get(node.key)
            if twin and twin.form is node.form and node.form is not Form.ENTRY:
                reused.setdefault(node.start, (node.end, twin))
        return Borrowed(self._run(part, scope, reused, needs, named, 0), frozenset(needs))

    def column(self, column: Node, scope: Select, like: Node | None = None) -> Borrowed:
        """It is qualified if it has to be, or if `like` or else the output's other columns are."""
        if column.entry:
            entry = self.entries.get(column.entry)
            if entry and entry.name and entry.select is scope:
                return Borrowed(entry.last_token)
            return self.write(column.entry.children[0], scope)
        source, name = column.source, column.name.lower()
        if source is None:
            raise Unborrowable
        stand_in = self._stand_in(column, source, scope)
        own = stand_in or self.partners.get(source)
        kept = own and (
            stand_in or not self.replaces(source) or (own.aliased and name in own.fields)
        )
        needs = frozenset() if kept else frozenset([source])
        written = self._spellings.get(name) or self._spelled(column.end - 1, column.name)
        if own and own.query and kept:
            written = self._derived(source.fields.get(name), own) or written
        near = own in scope.sources or self.homes.get(source) is scope
        rivals = [s for s in scope.sources if s is not own]
        rivals += [s for s, home in self.homes.items() if home is scope and s is not source]
        rivals += [s for s, partner in self.partners.items() if partner in rivals]
        unique = near and name != "*" and not any(name in rival.fields for rival in rivals)
        if unique and self._is_plain(column, scope, like):
            return Borrowed(written, needs)
        qualifier = stand_in.qualifier if stand_in else self.qualifier(source)
        return Borrowed(f"{qualifier}.{written}", needs)

    def _stand_in(self, column: Node, source: Source, scope: Select) -> Source | None:
        """The output's source for a column that is wanted in a SELECT which is not its own's."""
        partner = self.partners.get(source)
        home = partner.select if partner else self.homes.get(source)
        around = list(scope.scopes())
        correlated = source.select is not column.select
        if home is scope or (correlated and home in around):
            return None
        visible = (other for select in scope.scopes() for other in select.sources)
        holders = [other for other in visible if column.name.lower() in other.fields]
        if same := next((holder for holder in holders if alike(holder, source)), None):
            return same
        if home in around:
            return None
        if not holders:
            raise Unborrowable
        return holders[0]

    def _is_plain(self, column: Node, scope: Select, like: Node | None) -> bool:
        """Whether the output would write it with no table."""
        if like and like.source:
            return like.end - like.start == 1
        if scope not in self._plain:
            plain = [node.end - node.start == 1 for node in scope.nodes if node.source]
            self._plain[scope] = any(plain) if plain else len(scope.sources) == 1
        return self._plain[scope] and column not in self._joining

    def literal(self, value: Node, like: Node | None = None) -> str:
        """A string is quoted as `like` is, or else in the standard way."""
        text = value.text
        quoted = text.words[value.start] == QUOTED_NAME
        double = like and like.written[0] == '"'
        if double and (quoted or text.words[value.start] == STRING):
            names = {name for s in like.select.sources for name in s.fields} if like else set()
            if value.name.lower() not in names and not {'"', "\\"} & set(value.name):
                return f'"{value.name}"'
        if quoted:
            return literal(value.name)
        return value.written

    def _spelled(self, at: int, declared: str) -> str:
        """A name of the gold's, in the schema's letter case if that makes no difference."""
        written, traits = self.gold.text.written(at, at + 1), self.gold.text.traits
        free = not (traits.folds_to or traits.exact_table_names)
        return declared if free and written.lower() == declared.lower() else written

    def _derived(self, wanted: Field | None, partner: Source) -> str:
        """The output's name for a column of one of the gold's subqueries."""
        entry = self.entries.get(wanted.entry) if wanted and wanted.entry else None
        for own in partner.fields.values():
            if own.entry and wanted and (own.entry is entry or own.key == wanted.key):
                return own.entry.last_token
        return ""

    def _run(
        self,
        part: Part,
        scope: Select,
        reused: dict[int, tuple[int, Node]],
        needs: set[Source],
        named: bool,
        depth: int,
    ) -> str:
        text, pieces, at = self.gold.text, list[str](), part.start
        while at < part.end:
            if pieces and text.gap(at) and text.words[at] not in ",)" and pieces[-1] != "(":
                pieces.append(" ")
            column, source, end = self._columns.get(at), self._sources.get(at), at + 1
            if at in reused:
                end, twin = reused[at]
                piece = twin.written
            elif column and not _is_within(column.source or column.entry, part):
                piece, more = self.column(column, scope)
                needs |= more
                end = column.end
            elif (
                source
                and source.query
                and source.name
                and not _is_within(source.query.selects[0], part)
            ):
                piece = self._inlined(source, scope, needs, named, depth)
            elif source and source.table and source.name_end == end:
                piece = self._spelled(at, source.name)
            elif at in self._strings:
                piece = self.literal(self._strings[at])
            else:
                piece = text.written(at, end)
                if text.is_keyword(at) and not (column or source):
                    piece = self.output.text.keyword(piece)
            pieces.append(piece)
            at = end
        return "".join(pieces)

    def _inlined(
        self, source: Source, scope: Select, needs: set[Source], named: bool, depth: int
    ) -> str:
        """A CTE of the gold, by the output's name for it or else as a subquery."""
        assert source.query
        for own in self.output.sources:
            if own.query and own.name and own.query.key == source.query.key:
                return own.name if source.aliased or not named else f"{own.name} {source.name}"
        if depth == MOST_NESTED_CTES:
            raise Unborrowable
        selects = source.query.selects
        body = Span(self.gold.text, selects[0].start, selects[-1].end)
        inside = self._run(body, scope, {}, needs, True, depth + 1)
        return f"({inside}) {source.qualifier}" if named and not source.aliased else f"({inside})"


def alike(one: Source, other: Source) -> bool:
    """Whether they are the same table, or both subqueries."""
    if one.query or other.query:
        return bool(one.query and other.query)
    if one.table or other.table:
        return one.table is other.table
    return one.name.lower() == other.name.lower()


def _is_within(inner: Source | Node | Select | None, part: Part) -> bool:
    if isinstance(inner, Source | Node):
        inner = inner.select
    return inner is None or part.start <= inner.start < part.end
