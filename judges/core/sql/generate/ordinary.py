"""What ordinary data is like, beyond what a schema declares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from itertools import product
from typing import Any

from sqlglot import exp

from judges.core.sql.generate.guesses import Guess, Partners, guesses, partners_along, words_of
from judges.core.sql.generate.layout import Field, Layout, Link, Shape
from judges.core.sql.generate.profile import QueryProfile
from judges.core.sql.schema import Kind
from judges.core.sql.syntax.lineage import Lineage, Place

_NAMING = {"name", "title", "description", "label", "email", "username"}
_OF_A_NAME = {"full", "first", "last", "middle", "official", "display", "long", "short"}
# A count or a rank is often just this large, so up to here it lies on no rare boundary.
_COMMON_COUNT = 5

_Rule = Callable[[exp.Expr, Lineage], Callable[..., exp.Expr] | None]


class Oddity(Enum):
    """What ordinary data lacks, in the order in which each is tried as an explanation."""

    GUESS = auto()
    BOUNDARY = auto()
    NEGATIVE = auto()
    WHOLE = auto()
    SHARE = auto()
    REPEAT = auto()
    ORPHAN = auto()
    NULL = auto()
    TEXT = auto()
    EMPTY = auto()


@dataclass(frozen=True)
class Ordinary:
    """What is assumed of the data for one pair of queries, apart from the `allowed` oddities.

    `references` are the joins on which every row finds a partner. `rewritten` has, for an oddity,
    the pair as it would be if that made no difference to one query or both.
    """

    filled: set[Place]
    unique: set[Place]
    references: Partners
    guesses: list[Guess]
    rewritten: dict[Oddity, list[tuple[str, str]]]
    loose_keys: list[tuple[Place, ...]]
    allowed: frozenset[Oddity] = frozenset()

    def allowing(self, *oddities: Oddity) -> "Ordinary":
        return replace(self, allowed=frozenset(oddities))

    def forbids(self, oddity: Oddity) -> bool:
        return oddity not in self.allowed

    @property
    def oddities(self) -> list[Oddity]:
        """Those that these queries and this schema leave room for."""
        possible = {
            Oddity.GUESS: self.guesses,
            Oddity.BOUNDARY: self.rewritten.get(Oddity.BOUNDARY),
            Oddity.WHOLE: self.rewritten.get(Oddity.WHOLE),
            Oddity.SHARE: self.rewritten.get(Oddity.SHARE),
            Oddity.REPEAT: self.unique or self.loose_keys,
            Oddity.NULL: self.filled,
            Oddity.ORPHAN: self.references,
        }
        return [oddity for oddity in Oddity if possible.get(oddity, True)]

    def restrict(self, layout: Layout) -> None:
        """Add the assumptions to the layout's constraints."""
        made = self.guesses if self.forbids(Oddity.GUESS) else []
        values = {place: value for guess in made for place, value in guess.values.items()}
        for place, value in values.items():
            layout.fields[place].hold_only(value)
        for place in self.filled if self.forbids(Oddity.NULL) else ():
            layout.fields[place].nullable = False
        keys = [*zip(sorted(self.unique - values.keys())), *self.loose_keys]
        for places in keys if self.forbids(Oddity.REPEAT) else ():
            layout.shapes[places[0][0]].keys.append(tuple(layout.fields[p].index for p in places))
        references = self.references if self.forbids(Oddity.ORPHAN) else ()
        for ends in (*references, *(pair for guess in made for pair in guess.partners)):
            (child, column), (parent, key) = ((layout.shapes[p[0]], layout.fields[p]) for p in ends)
            layout.links.append(Link(child, (column,), parent, (key,)))
        layout.fills_unused = True


def ordinary_for(layout: Layout, queries: list[QueryProfile]) -> Ordinary:
    # NULL is ordinary where a query looks for it, and at the top of a table that is a tree.
    sought = {place for query in queries for place in _sought_as_null(query.lineage)}
    sought |= {c.place for link in layout.links if link.child is link.parent for c in link.columns}
    filled = {place for place, each in layout.fields.items() if each.nullable} - sought
    linked = {column for link in layout.links for column in link.columns}
    unique = {
        each.place
        for shape in layout.shapes.values()
        for each in shape.fields
        if each not in linked and (each.index,) not in shape.keys and _names_its_row(shape, each)
    }
    rules: dict[Oddity, _Rule] = {
        Oddity.BOUNDARY: _inclusive,
        Oddity.NEGATIVE: _unsigned,
        Oddity.WHOLE: partial(_fractional, layout),
        Oddity.SHARE: partial(_as_fraction, layout),
    }
    rewritten = {
        oddity: texts
        for oddity, rule in rules.items()
        if (texts := _rewritten([query.lineage for query in queries], rule))
    }
    # A gold that reads both ends of a foreign key may well mean to tell parents by their children.
    gold_reads, output_reads = ({table for table, _ in query.used} for query in queries)
    added = [
        link
        for link in layout.links
        if (ends := {link.child.name, link.parent.name}) <= output_reads and not ends <= gold_reads
    ]
    implied = _references(layout, queries, linked, unique)
    references = tuple(dict.fromkeys((*implied, *partners_along(added))))
    loose_keys = [
        places
        for shape in layout.shapes.values()
        for key in shape.table.loose_keys
        if layout.fields.keys() >= set(places := tuple((shape.name, name) for name in key))
    ]
    return Ordinary(filled, unique, references, guesses(layout, *queries), rewritten, loose_keys)


def _sought_as_null(lineage: Lineage) -> Iterator[Place]:
    for node in lineage.nodes:
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            is_denied = isinstance(node.parent, exp.Not) or node.args.get("negate")
            select = node.parent_select
            joins = (select and select.args.get("joins")) or []
            # After an outer join, it is a row with no partner that is sought.
            if not (is_denied or any(join.side for join in joins)):
                yield from (cell.place for cell in lineage.trace(node.this).cells)


def _names_its_row(shape: Shape, each: Field) -> bool:
    """Whether the column is the name or title of its table's rows, or their undeclared key."""
    words, table = words_of(each.column.name), words_of(shape.table.name)
    others = {word for word in words if not any(own.startswith(word) for own in table)}
    if words[-1:] == ["id"]:
        return not shape.table.keys and words[:-1] in ([], table, table[-1:])
    if each.domain.kind is not Kind.TEXT or each.domain.choices:
        return False
    if not others:
        return words[-1:] == table[-1:]
    # As in `fname` and `lastname`.
    others = {"name" if word.endswith("name") else word for word in others} - _OF_A_NAME
    return bool(others) and others <= _NAMING


def _references(
    layout: Layout, queries: list[QueryProfile], linked: set[Field], unique: set[Place]
) -> Iterator[tuple[Place, Place]]:
    """The foreign keys that the queries' joins imply and the schema does not declare."""

    def is_key(each: Field) -> bool:
        is_id = each.place in unique and words_of(each.column.name)[-1:] == ["id"]
        return is_id or (each.index,) in layout.shapes[each.place[0]].keys

    for query in queries:
        for left, right in query.needs.equal:
            key, column = sorted(
                (layout.fields[left.place], layout.fields[right.place]), key=is_key, reverse=True
            )
            is_free = not is_key(column) and column not in linked
            if is_key(key) and is_free and key.place[0] != column.place[0]:
                yield column.place, key.place


def _rewritten(lineages: list[Lineage], rule: _Rule) -> list[tuple[str, str]]:
    """The pairs that come of applying the rule throughout either query, or both."""
    versions = []
    for lineage in lineages:
        tree, copy = lineage.trees[0], lineage.trees[0].copy()
        before = copy.sql(lineage.dialect)
        for node, twin in reversed(list(zip(tree.walk(), copy.walk(), strict=True))):
            if build := rule(node, lineage):
                twin.replace(build(**twin.args))
        versions.append(dict.fromkeys((before, copy.sql(lineage.dialect, copy=False))))
    gold, output = versions
    return list(product(gold, output))[1:]


def _inclusive(node: exp.Expr, lineage: Lineage) -> type[exp.Expr] | None:
    """`>=` for `>`, unless ordinary data has values on that boundary, as it does at a maximum."""
    if not isinstance(node, exp.GT | exp.LT) or node.find(exp.Min, exp.Max):
        return None
    sides = node.this, node.expression
    is_small = any(side.is_int and abs(side.to_py()) <= _COMMON_COUNT for side in sides)
    if is_small and not any(lineage.trace(side).plain for side in sides):
        return None
    return exp.GTE if isinstance(node, exp.GT) else exp.LTE


def _fractional(layout: Layout, node: exp.Expr, lineage: Lineage) -> Callable[..., exp.Expr] | None:
    """SQLite divides a decimal column as integers where its values happen to be whole."""
    if not (isinstance(node, exp.Div) and lineage.traits.dynamic):
        return None
    amounts = (side.this if isinstance(side, exp.Sum) else side for side in (node.left, node.right))
    cells = [c for a in amounts if isinstance(a, exp.Column) for c in lineage.trace(a).cells]
    fields = filter(None, (layout.fields.get(cell.place) for cell in cells))
    # Only a declared scale says that there are fractions.
    if not any("," in each.column.type and each.domain.scale for each in fields):
        return None

    def divided(this: exp.Expr, **args: Any) -> exp.Expr:
        return exp.Div(this=exp.Mul(this=exp.Literal.number("1.0"), expression=this), **args)

    return divided


def _as_fraction(
    layout: Layout, node: exp.Expr, lineage: Lineage
) -> Callable[..., exp.Expr] | None:
    """A hundred times the average of an integer column says that it holds only 0 and 1."""
    if not isinstance(node, exp.Mul):
        return None
    for factor, mean in ((node.left, node.right), (node.right, node.left)):
        if factor.is_number and factor.to_py() == 100 and isinstance(mean, exp.Avg):
            fields = [layout.fields.get(cell.place) for cell in lineage.trace(mean.this).cells]
            whole = all(each and each.domain.kind is Kind.INTEGER for each in fields)
            if whole and isinstance(mean.this, exp.Column):
                return lambda **args: args[str(mean.arg_key)]
    return None


def _unsigned(node: exp.Expr, lineage: Lineage) -> type[exp.Expr] | None:
    return exp.Paren if isinstance(node, exp.Abs) else None
