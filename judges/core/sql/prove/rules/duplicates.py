"""Rules for places where it does not matter how often a row occurs."""

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.facts import Closure, Facts
from judges.core.sql.prove.relations import Block, FromItem, Role, deep_walk
from judges.core.sql.prove.rules.rule import Place
from judges.core.sql.prove.terms import Term, is_exact

_BLIND_OPERATORS = frozenset({"eq", "lt", "le", "same", "range", "isnull", "compared", "sort"})
_BLIND_AGGREGATES = frozenset(
    {"min", "max", "bare", "count distinct", "sum distinct", "avg distinct"}
)


def skips_duplicates(aggregate: Term) -> bool:
    return aggregate.value in _BLIND_AGGREGATES


def ignores_duplicates(block: Block, place: Place) -> bool:
    """Whether repeating one of the block's joined rows would change nothing for its reader."""
    if block.group is not None:
        return all(map(skips_duplicates, block.aggregates))
    return place.as_set and not block.is_cut and not block.has_window


def tells_equals_apart(block: Block, source: FromItem, traits: Traits) -> bool:
    """Whether the block applies a function that could part, say, 1 from 1.0 in the source."""
    return any(
        arg.op == "column" and arg.value[0] == source.id and not is_exact(traits, arg.type)
        for term in deep_walk(block.terms)
        if term.op not in _BLIND_OPERATORS
        and not (term.op == "aggregate" and skips_duplicates(term))
        for arg in term.args
    )


def without_grouping(block: Block, traits: Traits) -> Block | None:
    """The block with the same set of rows and no GROUP BY, if it only removes duplicates."""
    if not block.group or block.having or block.is_cut or block.has_window or block.aggregates:
        return None
    closure = Closure(Facts(block, traits), block.group)
    return block._replace(group=None) if all(map(closure.fixes, block.outputs)) else None


def needless_distinct(block: Block, facts: Facts, place: Place) -> Block | None:
    """DISTINCT does nothing under IN, EXISTS, UNION or another DISTINCT, unless a LIMIT or a
    window counts its rows."""
    return without_grouping(block, facts.traits) if place.as_set else None


def semi_join_as_join(block: Block, facts: Facts, place: Place) -> Block | None:
    """A semi-join is a join where duplicates are ignored."""
    if all(s.role is not Role.SEMI for s in block.sources) or not ignores_duplicates(block, place):
        return None
    joined = (s._replace(role=Role.INNER) if s.role is Role.SEMI else s for s in block.sources)
    return block._replace(sources=tuple(joined))
