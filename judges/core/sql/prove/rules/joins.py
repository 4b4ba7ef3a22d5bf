"""Rules that simplify outer joins, and remove joins that constraints make idle."""

from collections.abc import Iterator
from itertools import permutations

from judges.core.sql.prove.facts import (
    Facts,
    is_filled,
    matches_once,
    nullifiers,
    rejected_by,
)
from judges.core.sql.prove.relations import (
    Block,
    FromItem,
    Role,
    Scan,
    columns_of,
    is_empty,
    redirect,
    replace_columns,
    substitute,
)
from judges.core.sql.prove.rules import Place
from judges.core.sql.prove.rules.grouping import ignores_duplicates
from judges.core.sql.prove.rules.merging import derived_blocks
from judges.core.sql.prove.rules.subqueries import exists
from judges.core.sql.prove.terms import FALSE, NULL, Term, column, is_exact, negation, not_null


def _left_joins(block: Block) -> Iterator[FromItem]:
    return (source for source in block.sources if source.role is Role.LEFT)


def _as_inner(block: Block, source: FromItem) -> Block:
    return block.swap(source, FromItem(source.id, source.relation)).filtered(*source.on)


def _unmatched(block: Block, source: FromItem) -> Block:
    return replace_columns(block.swap(source), source.id, lambda _: NULL)


def filtered_outer_join(block: Block, facts: Facts, place: Place) -> Block | None:
    """A filter that rejects the NULLs of an outer join's missing side makes that side required."""
    for source in _left_joins(block):
        if source.id in facts.rejected:
            return _as_inner(block, source)
    for source, inner in derived_blocks(block):
        if not inner.is_full_join:
            continue
        tested = (t for t in facts.rejected if isinstance(t, Term) and facts.source_of(t) is source)
        causes = {cause for term in tested for cause in nullifiers(inner.outputs[term.value[1]])}
        for kept, other in permutations(inner.sources):
            if kept.id in causes:
                sources = FromItem(kept.id, kept.relation), other._replace(role=Role.LEFT)
                return block.swap(source, source._replace(relation=inner._replace(sources=sources)))
    return None


def idle_left_join(block: Block, facts: Facts, place: Place) -> Block | None:
    """A left join goes if nothing can match, or if none of its columns is used and either at most
    one row can match or duplicates are ignored."""
    for source in _left_joins(block):
        if FALSE in source.on or is_empty(source.relation):
            return _unmatched(block, source)
        unused = not columns_of(source.id, block.swap(source).terms)
        if unused and (matches_once(source, facts.traits) or ignores_duplicates(block, place)):
            return block.swap(source)
    return None


def anti_join(block: Block, facts: Facts, place: Place) -> Block | None:
    """A left join with `x IS NULL` is NOT EXISTS, if x is never NULL in a row that matches."""
    for term in block.where:
        tested = term.args[0] if term.op == "isnull" else NULL
        source = facts.source_of(tested)
        if not source or source.role is not Role.LEFT:
            continue
        if tested in rejected_by(source.on) or is_filled(
            source.relation, tested.value[1], facts.traits
        ):
            match = Block((FromItem(source.id, source.relation),), source.on, ())
            return _unmatched(block, source).filtered(negation(exists(match)))
    return None


def _references(block: Block) -> Iterator[tuple[FromItem, FromItem, dict[Term, Term]]]:
    """Each child and parent with a foreign key, and the child's column for each of the parent's."""
    for child, parent in permutations(block.sources, 2):
        below, above = child.relation, parent.relation
        if not isinstance(below, Scan) or not isinstance(above, Scan):
            continue
        for key in below.foreign_keys:
            if key.table == above.name and any(set(key.references) >= set(k) for k in above.keys):
                targets = [column(parent.id, name, above.types[name]) for name in key.references]
                origins = [column(child.id, name, below.types[name]) for name in key.columns]
                yield child, parent, dict(zip(targets, origins, strict=True))


def foreign_key(block: Block, facts: Facts, place: Place) -> Block | None:
    """A foreign key that is not NULL finds exactly one parent, if the columns' types agree. So a
    left join along it is an inner join, and one that reads only the key is a NULL test."""
    place.work.spend(len(block.sources) ** 2)
    for child, parent, pairs in _references(block):
        if parent.role is Role.LEFT:
            alike = all(
                a.type == b.type and is_exact(facts.traits, a.type) for a, b in pairs.items()
            )
            joins = {(term.op, frozenset(term.args)) for term in parent.on}
            along = joins == {("eq", frozenset(pair)) for pair in pairs.items()}
            if alike and along and all(map(facts.never_null, pairs.values())):
                return _as_inner(block, parent)
        elif child.role is Role.INNER or child.role is parent.role:
            joined = all(b in facts.equals(a) and facts.never_null(a) for a, b in pairs.items())
            if joined and columns_of(parent.id, block.terms) <= {term.value[1] for term in pairs}:
                rest = replace_columns(block.swap(parent), parent.id, pairs.__getitem__)
                return rest.filtered(*map(not_null, pairs.values()))
    return None


def _same_table_pairs(block: Block, place: Place) -> Iterator[tuple[FromItem, FromItem, Scan]]:
    """Two uses of one table, of which the first could give way to the second."""
    for spare, kept in permutations(block.sources, 2):
        table = spare.relation
        if (
            table is kept.relation
            and isinstance(table, Scan)
            and Role.LEFT not in (spare.role, kept.role)
        ):
            place.work.spend(len(block.where))
            if spare.role is Role.SEMI or kept.role is Role.INNER:
                yield spare, kept, table


def self_join(block: Block, facts: Facts, place: Place) -> Block | None:
    """Two uses of a table that WHERE equates on a key, which is then not NULL, are one row."""
    for spare, kept, table in _same_table_pairs(block, place):
        for key in table.keys:
            pairs = [[column(s.id, name, table.types[name]) for s in (spare, kept)] for name in key]
            if all(b in facts.equals(a) and facts.never_null(a) for a, b in pairs):
                return redirect(block.swap(spare), spare.id, kept.id)
    return None


def redundant_join(block: Block, facts: Facts, place: Place) -> Block | None:
    """A second use of a table goes if the first use's row meets all its conditions and gives the
    same outputs. It must be a semi-join, or duplicates must be ignored."""
    first = {member: group.members[0] for group in facts.classes for member in group.members}

    def plain(term: Term) -> Term:
        term = substitute(term, lambda used: first.get(used, used))
        return term._replace(args=tuple(sorted(term.args, key=repr))) if term.op == "eq" else term

    for spare, kept, _ in _same_table_pairs(block, place):
        if spare.role is not Role.SEMI and not ignores_duplicates(block, place):
            continue
        before, after = block.swap(spare), redirect(block.swap(spare), spare.id, kept.id)
        known = set(map(plain, before.where))
        if not all(plain(term) in known or _is_trivial(term, facts) for term in after.where):
            continue
        if before._replace(where=()).map(plain) == after._replace(where=()).map(plain):
            return after
    return None


def _is_trivial(term: Term, facts: Facts) -> bool:
    if term.op not in ("eq", "same") or term.args[0] != term.args[1]:
        return False
    comparable = facts.traits.total_order and term.args[0].op == "column"
    return comparable and (term.op == "same" or facts.never_null(term.args[0]))
