"""Rules for what a block's WHERE, ORDER BY and LIMIT imply."""

from judges.core.sql.prove.facts import Closure, EqualTerms, Facts, rejected_by
from judges.core.sql.prove.relations import Block, Role, Scan, empty, is_empty, substitute
from judges.core.sql.prove.rules import Place
from judges.core.sql.prove.rules.scalars import ZERO
from judges.core.sql.prove.terms import COUNTS, FALSE, NULL, Term, predicate

_NULL_ON_NO_ROWS = {"sum", "avg", "min", "max", "bare", "sum distinct", "avg distinct"}


def no_rows(block: Block, facts: Facts, place: Place) -> Block | None:
    """A false filter, LIMIT 0 or an empty inner source leaves no rows. Without GROUP BY,
    aggregates still give one row: 0 for COUNT, and NULL for SUM, AVG, MIN and MAX."""
    nothing = empty(len(block.outputs))
    if block.limit == 0 or FALSE in block.having:
        return nothing
    joined = (s.relation for s in block.sources if s.role is not Role.LEFT)
    if FALSE not in block.where and not any(map(is_empty, joined)):
        return None
    if block.group != ():
        return nothing if block != nothing else None
    values = {term: _on_no_rows(term, facts.traits.dynamic) for term in block.aggregates}
    if None in values.values():
        return None
    row = block._replace(sources=(), where=(), group=None).replaced(values)
    return row._replace(where=row.having, having=())


def _on_no_rows(aggregate: Term, dynamic: bool) -> Term | None:
    if aggregate.value in COUNTS:
        return ZERO._replace(type=aggregate.type)
    # A NULL of a type that has no name here could still decide the type of a COALESCE.
    return NULL if aggregate.value in _NULL_ON_NO_ROWS and (aggregate.type or dynamic) else None


def implied_not_null(block: Block, facts: Facts, place: Place) -> Block | None:
    """Next to a condition that rejects NULL in x, `x IS NOT NULL` is true and `x IS NULL` false."""
    for term in block.where:
        test = term.args[0] if term.op == "not" else term
        if test.op == "isnull":
            others = tuple(other for other in block.where if other is not term)
            place.work.spend(len(others))
            if test.args[0] in rejected_by(others):
                return block._replace(where=others if term.op == "not" else (FALSE,))
    return None


def equal_columns(block: Block, facts: Facts, place: Place) -> Block | None:
    """A column that WHERE equates with another, or with a literal, can stand for it. Their types
    must agree, and equal values of that type must be identical."""
    stated = {condition for group in facts.classes for condition in group.conditions}
    if not stated:
        return None
    chosen: dict[Term, Term] = {}
    conditions = []
    for group in facts.classes:
        first, *others = sorted(group.members, key=lambda term: _preference(term, facts))
        chosen.update((member, first) for member in others if facts.source_of(member))
        conditions += [predicate(_operator(group, facts), member, first) for member in others]
    rest = block._replace(where=tuple(term for term in block.where if term not in stated))
    changed = rest.map(lambda term: substitute(term, lambda used: chosen.get(used, used)))
    if changed == rest and _links(conditions) == _links(list(stated)):
        return None
    return changed.filtered(*conditions)


def _preference(term: Term, facts: Facts) -> tuple[int, str]:
    """A semi-join's column comes last, as nothing outside WHERE may use it."""
    source = facts.source_of(term)
    if not source:
        return int(term.op != "literal"), repr(term.value)
    rank = 4 if source.role is Role.SEMI else 2 if isinstance(source.relation, Scan) else 3
    return rank, repr(term.value)


def _operator(group: EqualTerms, facts: Facts) -> str:
    filled = any(facts.never_null(member) for member in group.members)
    return "eq" if filled else "same"


def _links(conditions: list[Term]) -> set[tuple[str, frozenset[Term]]]:
    return {(term.op, frozenset(term.args)) for term in conditions}


def idle_sort_key(block: Block, facts: Facts, place: Place) -> Block | None:
    """A sort key goes if the keys before it determine it, or leave no ties."""
    kept: list[Term] = []
    for key in block.order:
        before = [earlier.args[0] for earlier in kept]
        place.work.spend(len(before))
        if facts.identifies(before):
            break
        if not Closure(facts, before).fixes(key.args[0]):
            kept.append(key)
    return block._replace(order=tuple(kept)) if len(kept) < len(block.order) else None


def idle_limit(block: Block, facts: Facts, place: Place) -> Block | None:
    """A LIMIT above zero, with no OFFSET, does nothing to a result of at most one row."""
    idle = block.limit and not block.offset and facts.identifies(())
    return block._replace(limit=None) if idle else None
