"""Values whose meaning depends on where they stand, which a rule that moved them would change."""

import re
from collections.abc import Iterator

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.facts import is_filled
from judges.core.sql.prove.relations import Block, Compound, Query, Relation, terms_in
from judges.core.sql.prove.terms import COUNTS, SUBQUERIES, TEXT, Term, walk

_LISTED = re.compile(r"(enum|set) ?\(")
_MOMENT = re.compile(r"date|timestamp")
_MATCHING = ("eq", "same", "isnull", "like")


def resists_rewriting(query: Query, traits: Traits) -> bool:
    if traits.dynamic:
        return False
    terms = list(terms_in(query))
    if any(map(_reads_position_in_enum, terms)):
        return True
    if not traits.rounds_quotients and not traits.zero_dates:
        return False
    subqueries = (term.value for term in terms if term.op in SUBQUERIES)
    sources = {i: r for top in (query, *subqueries) for i, r in _sources(top)}
    return any(
        (traits.rounds_quotients and _uses_rounded(term, sources))
        or (traits.zero_dates and _meets_zero_date(term, sources, traits))
        for term in terms
    )


def _reads_position_in_enum(term: Term) -> bool:
    """MySQL sorts and adds an ENUM by its position, until a function or subquery makes it text."""
    operands = [arg.args[0] if arg.op == "compared" else arg for arg in term.args]
    listed = [bool(_LISTED.match(operand.type)) for operand in operands]
    if not any(listed) or term.op == "compared" or term.value in COUNTS:
        return False
    as_text = all(own or arg.type == TEXT for own, arg in zip(listed, operands, strict=True))
    return not (term.op in _MATCHING and as_text)


def _uses_rounded(term: Term, sources: dict[int, Relation]) -> bool:
    """MySQL rounds a quotient, and widens a FLOAT, if its plan happens to store the value."""
    if term.op in ("case", "coalesce", "aggregate") and term.type.startswith("float"):
        return True
    stored = [arg for arg in term.args if arg.op in ("column", "scalar")]
    stored += [part for arg in term.args if arg.op == "aggregate" for part in arg.args]
    return any(_is_quotient(value, sources) for value in stored)


def _is_quotient(term: Term, sources: dict[int, Relation]) -> bool:
    for part in walk([term]):
        if part.op == "div" or (part.op == "aggregate" and part.value in ("avg", "avg distinct")):
            return True
        if part.op == "column" and _gives_quotient(
            sources.get(part.value[0]), part.value[1], sources
        ):
            return True
        if part.op == "scalar" and _gives_quotient(part.value, 0, sources):
            return True
    return False


def _gives_quotient(relation: Relation | None, at: int, sources: dict[int, Relation]) -> bool:
    if isinstance(relation, Compound):
        return any(_gives_quotient(arm, at, sources) for arm in relation.arms)
    return isinstance(relation, Block) and _is_quotient(relation.outputs[at], sources)


def _meets_zero_date(term: Term, sources: dict[int, Relation], traits: Traits) -> bool:
    """0000-00-00 passes IS NULL in a NOT NULL column, and a failed cast gives it or NULL."""
    if term.op == "cast":
        return bool(_MOMENT.match(term.type)) and not _MOMENT.match(term.args[0].type or "date")
    subject = term.args[0] if term.op == "isnull" else term
    if subject is term or subject.op != "column" or not _MOMENT.match(subject.type):
        return False
    relation = sources.get(subject.value[0])
    return relation is not None and is_filled(relation, subject.value[1], traits)


def _sources(relation: Relation) -> Iterator[tuple[int, Relation]]:
    if isinstance(relation, Compound):
        for arm in relation.arms:
            yield from _sources(arm)
    elif isinstance(relation, Block):
        for source in relation.sources:
            yield source.id, source.relation
            yield from _sources(source.relation)
