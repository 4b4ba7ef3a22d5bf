"""Writes a query as text in which no name, and no order that cannot matter, is left.

Equal text means equal results. The choice among equivalent spellings, such as which of two joined
columns stands for both, affects only how many pairs are proven.
"""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import chain, groupby, islice, permutations, product
from typing import NamedTuple

from judges.core.sql.prove.facts import Closure, Facts
from judges.core.sql.prove.relations import UNION_ALL, Compound, FromItem, Relation, Scan
from judges.core.sql.prove.terms import COMMUTATIVE, SUBQUERIES, Term
from judges.core.sql.prove.work import Work

_MOST_NUMBERINGS = 120


class Shape(NamedTuple):
    """`rows` says which rows there are, and `columns` what each column computes from one."""

    rows: str
    columns: tuple[str, ...]

    def rank(self) -> tuple[str, list[str], tuple[str, ...]]:
        return self.rows, sorted(self.columns), self.columns

    def is_like(self, other: "Shape") -> bool:
        """Whether they differ at most in the order of their columns."""
        return self.rank()[:2] == other.rank()[:2]


class _Names(NamedTuple):
    depth: int
    sources: dict[int, tuple[str, Shape]]
    columns: dict[Term, str]


def shape_of(relation: Relation, work: Work, *, verbatim: bool) -> Shape:
    """With `verbatim`, sources and operands keep their order; only AND and OR are sorted."""
    return _Writer(work, verbatim).relation(relation, _Names(0, {}, {}))


def _short(text: str) -> str:
    """A digest for long text, which enclosing queries would otherwise repeat many times."""
    if len(text) < 200:
        return text
    return "#" + blake2b(text.encode(errors="surrogatepass"), digest_size=20).hexdigest()


def _bag(parts: Iterable[str]) -> str:
    return "{" + ",".join(sorted(parts)) + "}"


class _Writer:
    def __init__(self, work: Work, verbatim: bool) -> None:
        self.work = work
        self.verbatim = verbatim
        self.unordered = frozenset({"and", "or"}) if verbatim else COMMUTATIVE

    def relation(self, relation: Relation, names: _Names) -> Shape:
        if isinstance(relation, Scan):
            return Shape(repr(relation.name), ())
        if isinstance(relation, Compound):
            return self.compound(relation, names)
        shapes = {s.id: self.relation(s.relation, names) for s in relation.sources}
        facts = Facts(relation, self.work.traits)
        if self.verbatim or len(shapes) < 2:
            return self.block(facts, relation.sources, shapes, names)

        def kind(source: FromItem) -> tuple[str, str]:
            return source.role, shapes[source.id].rows

        # Sources that look alike, as in a self-join, are numbered every way; the least text wins.
        alike = groupby(sorted(relation.sources, key=kind), kind)
        ways = product(*(islice(permutations(group), _MOST_NUMBERINGS) for _, group in alike))
        orders = (tuple(chain(*way)) for way in islice(ways, _MOST_NUMBERINGS))
        return min((self.block(facts, order, shapes, names) for order in orders), key=Shape.rank)

    def compound(self, compound: Compound, names: _Names) -> Shape:
        arms = [self.relation(arm, names) for arm in compound.arms]
        if not self.verbatim:
            fixed = 1 if compound.op.startswith("except") else 0
            arms[fixed:] = sorted(arms[fixed:], key=Shape.rank)
        across = zip(*(arm.columns for arm in arms), strict=True)
        columns = tuple(_short(f"({'|'.join(parts)})") for parts in across)
        compared = "" if compound.op == UNION_ALL else _bag(columns)
        return Shape(_short(f"{compound.op}({'|'.join(a.rows for a in arms)}){compared}"), columns)

    def block(
        self, facts: Facts, order: tuple[FromItem, ...], shapes: dict[int, Shape], outer: _Names
    ) -> Shape:
        block = facts.block
        own = {s.id: (f"${outer.depth}.{i}", shapes[s.id]) for i, s in enumerate(order)}
        names = _Names(outer.depth + 1, outer.sources | own, dict(outer.columns))
        where = self.where(facts, names)
        sources = ",".join(f"{s.role} {shapes[s.id].rows}{self.set(s.on, names)}" for s in order)
        rows = f"[{sources} where{where}"
        if block.group is not None:
            rows += f" group{self.grouping(facts, names)} having{self.set(block.having, names)}"
        if block.order or block.is_cut:
            keys = ",".join(self.term(key, names) for key in block.order)
            rows += f" order({keys}) limit {block.limit} offset {block.offset}"
        return Shape(_short(rows + "]"), tuple(_short(self.term(t, names)) for t in block.outputs))

    def where(self, facts: Facts, names: _Names) -> str:
        """The conditions as text. Columns that they make equal are given one name in `names`."""
        if self.verbatim:
            return self.set(facts.block.where, names)
        classes, stated = [], set()
        for members, conditions in facts.classes:
            spelled = [self.term(member, names) for member in members]
            classes.append(min(term.op for term in conditions) + _bag(spelled))
            names.columns.update(dict.fromkeys(filter(facts.source_of, members), min(spelled)))
            stated.update(conditions)
        return _bag(classes) + self.set((t for t in facts.block.where if t not in stated), names)

    def grouping(self, facts: Facts, names: _Names) -> str:
        """Everything that the keys determine, so that keys which determine each other agree."""
        keys = facts.block.group or ()
        if self.verbatim or not keys:
            return "(" + ",".join(self.term(key, names) for key in keys) + ")"
        closure = Closure(facts, keys)
        rows = _bag(names.sources[source_id][0] for source_id in closure.rows)
        columns = (
            t for t in closure.terms if facts.source_of(t) and t.value[0] not in closure.rows
        )
        computed = (key for key in keys if key.args or key.op in SUBQUERIES)
        return rows + self.set(chain(columns, computed), names)

    def set(self, terms: Iterable[Term], names: _Names) -> str:
        return _bag({self.term(term, names) for term in terms})

    def term(self, term: Term, names: _Names) -> str:
        self.work.spend()
        op, args, value, type_ = term
        if op == "column":
            if known := names.columns.get(term):
                return known
            label, shape = names.sources[value[0]]
            name = value[1]
            return f"{label}<{shape.columns[name] if isinstance(name, int) else repr(name)}>"
        if op == "literal":
            return f"{type_}:{value!r}"
        parts = [self.term(arg, names) for arg in args]
        if op in self.unordered:
            parts.sort()
        if op in SUBQUERIES:
            shape = self.relation(value, names)
            detail = shape.rows + ("" if op == "exists" else ",".join(shape.columns))
        else:
            detail = "" if value is None else repr(value)
        return f"{op}[{detail}]({','.join(parts)})"
