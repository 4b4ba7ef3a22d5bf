"""The parts of a query, each with its place in the text.

sqlglot's tree does not say where most of its nodes were written, and has none for a query with a
slip in its syntax. A repair needs both.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from judges.core.sql.causes.text import Text
from judges.core.sql.schema import Table


class Form(Enum):
    COLUMN = auto()
    LITERAL = auto()
    WORD = auto()
    CALL = auto()
    BRACKET = auto()
    SUBQUERY = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    COMPARISON = auto()
    ARITHMETIC = auto()
    # Any other run of words and expressions, such as a CASE or a window.
    SEQUENCE = auto()
    USING = auto()
    # An entry of SELECT with its alias, or of ORDER BY with its direction.
    ENTRY = auto()


class Span(NamedTuple):
    """A run of tokens."""

    text: Text
    start: int
    end: int


@dataclass(eq=False, slots=True)
class Node:
    """An expression. Two have the same `key` if they differ only in spelling and aliases.

    `name` is that of a column, function, operator or alias, or a literal's value. `head` is where
    an operator, a function's name or a direction stands. A column comes from `source`, or else
    stands for the SELECT `entry` that it names.
    """

    form: Form
    select: "Select"
    start: int
    end: int
    key: int
    name: str = ""
    children: tuple["Node", ...] = ()
    head: tuple[int, int] = (0, 0)
    distinct: bool = False
    source: "Source | None" = None
    entry: "Node | None" = None
    query: "Query | None" = None

    @property
    def text(self) -> Text:
        return self.select.text

    @property
    def written(self) -> str:
        return self.text.written(self.start, self.end)

    @property
    def last_token(self) -> str:
        """As it is written: a column's name without its table, or an entry's alias."""
        return self.text.written(self.end - 1, self.end)

    @property
    def definition(self) -> "Node | None":
        """The SELECT entry that makes it, if it is an alias or a column of a subquery."""
        known = self.source.fields.get(self.name.lower()) if self.source else None
        return self.entry or (known.entry if known else None)

    @property
    def holds_query(self) -> bool:
        return any(node.query for node in self.walk())

    @property
    def bare(self) -> "Node":
        """The expression without an alias, a direction or brackets."""
        node = self
        while node.form in (Form.BRACKET, Form.ENTRY) and len(node.children) == 1:
            node = node.children[0]
        return node

    def walk(self) -> Iterator["Node"]:
        """Itself and its descendants, but nothing inside a subquery."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)


@dataclass(eq=False, slots=True)
class Clause:
    """A list of `items` after a `keyword`, which stands at `start` or would be put there."""

    keyword: str
    separator: str
    start: int
    items: list[Node] = field(default_factory=list)


class Field(NamedTuple):
    """A column of a source, with the SELECT entry that makes it if the source is a query."""

    name: str
    key: int
    entry: Node | None = None


@dataclass(eq=False, slots=True)
class Source:
    """A table or subquery in FROM, from the words that join it at `start` to the end of `on`.

    Its name or brackets run from `name_start` to `name_end`, and its alias follows them. `fields`
    go by lower-case name, and are empty if they are not known.
    """

    select: "Select"
    start: int
    name_start: int
    name_end: int
    end: int
    name: str
    alias_at: int
    side: str
    on: Clause
    key: int = 0
    table: Table | None = None
    query: "Query | None" = None
    fields: dict[str, Field] = field(default_factory=dict)

    @property
    def qualifier(self) -> str:
        """What its columns are prefixed with, as it is written."""
        return self.select.text.written(self.alias_at, self.alias_at + 1)

    @property
    def aliased(self) -> bool:
        return self.alias_at >= self.name_end

    @property
    def name_span(self) -> Span:
        return Span(self.select.text, self.name_start, self.name_end)


@dataclass(eq=False)
class Select:
    """`clauses` holds every clause but FROM, by keyword, whether it is written or not."""

    text: Text
    outer: "Select | None"
    start: int
    end: int
    sources: list[Source] = field(default_factory=list)
    clauses: dict[str, Clause] = field(default_factory=dict)

    @property
    def entries(self) -> list[Node]:
        return self.clauses["SELECT"].items if "SELECT" in self.clauses else []

    @cached_property
    def nodes(self) -> list[Node]:
        """Every expression that is not in a subquery."""
        clauses = [*self.clauses.values(), *(source.on for source in self.sources)]
        return [node for clause in clauses for item in clause.items for node in item.walk()]

    @cached_property
    def key(self) -> int:
        ordered = tuple(item.key for item in self.entries + self.clauses["ORDER BY"].items)
        others = [(name, item.key) for name, c in self.clauses.items() for item in c.items]
        joined = [(s.side, item.key) for s in self.sources for item in s.on.items]
        return hash((ordered, frozenset(others + joined), frozenset(s.key for s in self.sources)))

    def scopes(self) -> Iterator["Select"]:
        """Itself, and then those whose columns it may also name."""
        select: Select | None = self
        while select:
            yield select
            select = select.outer


@dataclass(eq=False)
class Query:
    """SELECTs, and the set operators between them. A closing ORDER BY counts as the last one's."""

    selects: list[Select]
    operators: list[Span]

    @cached_property
    def key(self) -> int:
        operators = [tuple(text.words[start:end]) for text, start, end in self.operators]
        return hash((*(select.key for select in self.selects), *operators))


Part = Node | Select | Span
