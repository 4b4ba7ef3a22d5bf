"""Rules that remove the border between a block and its derived tables."""

from collections.abc import Iterator

from judges.core.sql.prove.facts import Closure, Facts, nullifiers
from judges.core.sql.prove.relations import (
    UNION_ALL,
    Block,
    Compound,
    FromItem,
    Query,
    Role,
    Scan,
    columns_of,
    inline,
    sources_used,
)
from judges.core.sql.prove.rules import Place
from judges.core.sql.prove.terms import NULL, SUBQUERIES, Term, column, contains, transform, walk


def derived_blocks(block: Block) -> Iterator[tuple[FromItem, Block]]:
    return ((s, s.relation) for s in block.sources if isinstance(s.relation, Block))


def aggregates_enter_subquery(block: Block, source: FromItem, inner: Block) -> bool:
    """Whether merging would put an aggregate or a window in a subquery, which would then own it."""
    subqueries = (term.with_args([]) for term in walk(block.terms) if term.op in SUBQUERIES)
    nested = (inner.outputs[position] for position in columns_of(source.id, subqueries))
    return contains(nested, "aggregate", "window")


def derived_table(block: Block, facts: Facts, place: Place) -> Block | None:
    """A derived table that only joins, filters and projects merges into its reader. Under a left
    join it must have one table, and each column used must be NULL when that table's are."""
    for source, inner in derived_blocks(block):
        roles = [item.role for item in inner.sources]
        if not inner.is_plain or (source.role is Role.SEMI and Role.LEFT in roles):
            continue
        if source.role is Role.LEFT and not _extends_with_nulls(block, source, inner):
            continue
        inner = place.work.renumbered(inner)
        if source.role is Role.LEFT:
            moved = inner.sources[0]._replace(role=Role.LEFT, on=source.on + inner.where)
            merged = block.swap(source, moved)
        else:
            semi = source.role is Role.SEMI
            sources = (s._replace(role=Role.SEMI) if semi else s for s in inner.sources)
            merged = block.swap(source, *sources).filtered(*inner.where)
        return inline(merged, source.id, inner.outputs)
    return None


def _extends_with_nulls(block: Block, source: FromItem, inner: Block) -> bool:
    if [item.role for item in inner.sources] != [Role.INNER]:
        return False
    used = columns_of(source.id, block.swap(source).terms)
    return all(inner.sources[0].id in nullifiers(inner.outputs[position]) for position in used)


def outer_select(block: Block, facts: Facts, place: Place) -> Block | None:
    """A SELECT over one grouped subquery merges into it, and its WHERE becomes HAVING. Past a
    LIMIT or a window, it may only project, and limit further in the same order."""
    if len(block.sources) != 1 or block.group is not None:
        return None
    source = block.sources[0]
    inner = source.relation
    if source.role is not Role.INNER or not isinstance(inner, Block) or inner.is_full_join:
        return None
    if aggregates_enter_subquery(block, source, inner):
        return None
    if not inner.is_open and (block.where or block.has_window):
        return None
    inner = place.work.renumbered(inner)
    outer = inline(block, source.id, inner.outputs)
    merged = inner._replace(outputs=outer.outputs, having=inner.having + outer.where)
    if not inner.order and not inner.is_cut:
        return merged._replace(order=outer.order, limit=outer.limit, offset=outer.offset)
    if outer.order == inner.order and not outer.offset:
        limits = [limit for limit in (inner.limit, outer.limit) if limit is not None]
        return merged._replace(limit=min(limits, default=None))
    return merged if not outer.order and not outer.is_cut else None


def unused_column(block: Block, facts: Facts, place: Place) -> Block | None:
    """A derived table need not compute a column that nothing reads. DISTINCT keeps its keys, and
    INTERSECT and EXCEPT read every column."""
    for source in block.sources:
        if not isinstance(source.relation, Scan):
            pruned = _keeping(source.relation, columns_of(source.id, block.terms))
            if pruned != source.relation:
                return block.swap(source, source._replace(relation=pruned))
    return None


def _keeping(query: Query, used: set[int]) -> Query:
    if isinstance(query, Block):
        outputs = (term if i in used else NULL for i, term in enumerate(query.outputs))
        return query._replace(outputs=tuple(outputs))
    if query.op != UNION_ALL:
        return query
    return Compound(UNION_ALL, tuple(_keeping(arm, used) for arm in query.arms))


def filter_after_grouping(block: Block, facts: Facts, place: Place) -> Block | None:
    """A grouped subquery's HAVING, and the parts of its WHERE that keep or drop whole groups, move
    to the query that joins it. It must have no LIMIT or window."""
    for source, inner in derived_blocks(block):
        if inner.group and inner.is_open and (moved := _group_filters(inner, facts)):
            return _move_up(block, source, inner, moved)
    return None


def _group_filters(inner: Block, facts: Facts) -> list[Term]:
    exposed = dict.fromkeys([*(inner.group or ()), *inner.aggregates], NULL)
    closure = Closure(Facts(inner._replace(where=()), facts.traits), inner.group or ())
    own = {source.id for source in inner.sources}

    def can_move(term: Term) -> bool:
        rest = [transform(term, exposed.get)]
        return not contains(rest, *SUBQUERIES) and own.isdisjoint(sources_used(rest))

    return list(filter(can_move, [*filter(closure.preserves, inner.where), *inner.having]))


def _move_up(block: Block, source: FromItem, inner: Block, conditions: list[Term]) -> Block:
    outputs = list(inner.outputs)

    def expose(term: Term) -> Term | None:
        if term.op != "aggregate" and term not in (inner.group or ()):
            return None
        if term not in outputs:
            outputs.append(term)
        return column(source.id, outputs.index(term), term.type)

    tests = tuple(transform(term, expose) for term in conditions)
    lighter = inner._replace(
        outputs=tuple(outputs),
        where=tuple(term for term in inner.where if term not in conditions),
        having=tuple(term for term in inner.having if term not in conditions),
    )
    if source.role is Role.LEFT:
        return block.swap(source, source._replace(relation=lighter, on=source.on + tests))
    return block.swap(source, source._replace(relation=lighter)).filtered(*tests)
