"""Rules for UNION, INTERSECT and EXCEPT."""

from itertools import combinations

from judges.core.sql.prove.facts import Facts
from judges.core.sql.prove.relations import (
    UNION_ALL,
    Block,
    Compound,
    FromItem,
    Query,
    Role,
    Scan,
    deep_walk,
    is_empty,
    output_types,
    redirect,
    select_all,
    substitute,
)
from judges.core.sql.prove.rules import Place
from judges.core.sql.prove.rules.subqueries import exists
from judges.core.sql.prove.terms import column, connect, is_exact, negation, predicate

_MOST_ARMS = 16


def set_operation_order(query: Compound, place: Place) -> Query | None:
    """UNION ALL and INTERSECT are associative and commutative. EXCEPT is neither."""
    if query.op.startswith("except"):
        return None
    nested = (
        arm.arms if isinstance(arm, Compound) and arm.op == query.op else (arm,)
        for arm in query.arms
    )
    arms = tuple(arm for group in nested for arm in group)
    return Compound(query.op, arms) if len(arms) > len(query.arms) else None


def empty_arm(query: Compound, place: Place) -> Query | None:
    """An arm without rows adds nothing to a union, and empties an INTERSECT or, as its first arm,
    an EXCEPT."""
    empties = [arm for arm in query.arms if is_empty(arm)]
    if not empties:
        return None
    if query.op != UNION_ALL:
        return empties[0] if query.op.startswith("intersect") or is_empty(query.arms[0]) else None
    arms = tuple(arm for arm in query.arms if not is_empty(arm)) or empties[:1]
    return Compound(UNION_ALL, tuple(arms)) if len(arms) > 1 else arms[0]


def set_operation_as_exists(query: Compound, place: Place) -> Query | None:
    """INTERSECT and EXCEPT are DISTINCT with EXISTS and NOT EXISTS, under null-safe equality. The
    arms' types must agree, and equal values of them must be identical."""
    if query.op not in ("intersect", "except"):
        return None
    if not all(is_exact(place.work.traits, type_) for type_ in output_types(query)):
        return None
    first, *others = (select_all(place.work.new_id(), arm) for arm in query.arms)
    for other in others:
        pairs = zip(first.outputs, other.outputs, strict=True)
        match = exists(other.filtered(*(predicate("same", *pair) for pair in pairs)))
        first = first.filtered(match if query.op == "intersect" else negation(match))
    return first._replace(group=first.outputs)


def union_as_or(query: Compound, place: Place) -> Query | None:
    """Where duplicates are ignored, two arms that select the same things from the same tables are
    one arm with OR."""
    if query.op != UNION_ALL or not place.as_set or len(query.arms) > _MOST_ARMS:
        return None
    blocks = [(at, arm) for at, arm in enumerate(query.arms) if isinstance(arm, Block)]
    for (first, one), (second, other) in combinations(blocks, 2):
        if both := _either(one, other, place):
            arms = [both if at == first else a for at, a in enumerate(query.arms) if at != second]
            return Compound(UNION_ALL, tuple(arms)) if len(arms) > 1 else both
    return None


def _either(one: Block, other: Block, place: Place) -> Block | None:
    ours, theirs = _tables(one), _tables(other)
    if ours is None or theirs is None or [s.relation for s in ours] != [s.relation for s in theirs]:
        return None
    other = place.work.renumbered(other)
    for mine, its in zip(ours, _tables(other) or (), strict=True):
        other = redirect(other, its.id, mine.id)
    our_facts = Facts(one, place.work.traits)
    their_facts = Facts(other._replace(sources=one.sources), place.work.traits)
    outputs = []
    for a, b in zip(one.outputs, other.outputs, strict=True):
        shared = [term for term in our_facts.equals(a) if term in their_facts.equals(b)]
        if not shared:
            return None
        outputs.append(shared[0])
    either = predicate("or", connect("and", one.where), connect("and", other.where))
    return Block(one.sources, (either,), tuple(outputs))


def _tables(block: Block) -> list[FromItem] | None:
    """The sources by name, if the block is a plain inner join of stored tables."""
    stored = [(s.relation.name, s) for s in block.sources if isinstance(s.relation, Scan)]
    if not block.is_plain or len(stored) < len(block.sources):
        return None
    inner = all(source.role is Role.INNER for source in block.sources)
    return [source for _, source in sorted(stored, key=lambda item: item[0])] if inner else None


def whole_set_operation(block: Block, facts: Facts, place: Place) -> Query | None:
    """Selecting every column of a set operation, in order, is that set operation."""
    for source_id, relation, *_ in block.sources[:1]:
        if isinstance(relation, Compound) and block == select_all(source_id, relation):
            return relation
    return None


def distribute_over_union(block: Block, facts: Facts, place: Place) -> Query | None:
    """Inner joins, filters and projections apply to each arm of a UNION ALL. Grouping, windows,
    ORDER BY and LIMIT stay outside."""
    for source in block.sources:
        union, alone = source.relation, len(block.sources) == 1
        if source.role is not Role.INNER or not isinstance(union, Compound):
            continue
        if union.op != UNION_ALL or (not alone and len(union.arms) > _MOST_ARMS):
            continue
        if block.is_plain:
            arms = (block.swap(source, source._replace(relation=arm)) for arm in union.arms)
            return Compound(UNION_ALL, tuple(arms))
        if block.where or not alone:
            return _split(block, facts, place)
    return None


def _split(block: Block, facts: Facts, place: Place) -> Block:
    """The block as a plain join, and what is done to its rows."""
    top = block._replace(sources=(), where=())
    used = list(dict.fromkeys(term for term in deep_walk(top.terms) if facts.source_of(term)))
    source = FromItem(place.work.new_id(), Block(block.sources, block.where, tuple(used)))
    moved = {term: column(source.id, position, term.type) for position, term in enumerate(used)}
    top = top.map(lambda term: substitute(term, lambda own: moved.get(own, own)))
    return top._replace(sources=(source,))
