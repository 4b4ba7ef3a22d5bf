"""Rules for GROUP BY and DISTINCT. One group of all rows is exempt: it exists even when empty."""

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.facts import Closure, Facts
from judges.core.sql.prove.relations import Block, Role, sources_used, substitute
from judges.core.sql.prove.rules.duplicates import skips_duplicates
from judges.core.sql.prove.rules.rule import Place
from judges.core.sql.prove.rules.scalars import ONE, ZERO
from judges.core.sql.prove.terms import (
    INTEGER,
    NULL,
    SUBQUERIES,
    TRUE,
    Term,
    contains,
    predicate,
    transform,
)

_SKIP_NULLS = ("count", "sum", "avg", "min", "max", "count distinct", "sum distinct")


def of_one_row(aggregate: Term, traits: Traits) -> Term | None:
    """The aggregate's value over a single row."""
    name, arg = aggregate.value, aggregate.args[0] if aggregate.args else TRUE
    if name in ("min", "max", "bare"):
        return arg
    if name in ("count", "count distinct") and traits.one_integer:
        return Term("case", (predicate("isnull", arg), ZERO, ONE), None, INTEGER)
    # SQLite's SUM makes numbers of text, and elsewhere it may widen the type.
    exact = arg.type == INTEGER and traits.one_integer and not traits.dynamic
    return arg if name in ("sum", "sum distinct") and exact else None


def determined_column(block: Block, facts: Facts, place: Place) -> Block | None:
    """MIN, MAX or SQLite's bare choice of a value that the keys determine is that value."""
    picks = [term for term in block.aggregates if term.value in ("min", "max", "bare")]
    if not block.group or not picks:
        return None
    closure = Closure(facts, block.group)
    values = {term: term.args[0] for term in picks if closure.fixes(term.args[0])}
    return block.replaced(values) if values else None


def having_as_where(block: Block, facts: Facts, place: Place) -> Block | None:
    """A HAVING condition without aggregates filters rows, if it is the same throughout a group."""
    plain = [term for term in block.having if not contains([term], "aggregate")]
    if not block.group or not plain:
        return None
    moved = list(filter(Closure(facts, block.group).preserves, plain))
    having = tuple(term for term in block.having if term not in moved)
    return block._replace(having=having).filtered(*moved) if moved else None


def shared_filter(block: Block, facts: Facts, place: Place) -> Block | None:
    """Without GROUP BY, a condition under which every aggregate reads its rows is a WHERE. Each
    must be COUNT, SUM, AVG, MIN or MAX, which skip the NULL that they get from the other rows."""
    if block.group != () or not block.aggregates or contains(block.results, *SUBQUERIES):
        return None
    tests, plain = set(), {}
    for term in block.aggregates:
        choice = term.args[0] if term.value in _SKIP_NULLS else NULL
        if choice.op != "case" or choice.args[2:] != (NULL,) or choice.type != choice.args[1].type:
            return None
        tests.add(choice.args[0])
        plain[term] = term.with_args([choice.args[1]])
    if len(tests) > 1:
        return None
    return block.replaced(plain).filtered(*tests)


def determined_key(block: Block, facts: Facts, place: Place) -> Block | None:
    """A grouping key goes if the others determine it, through keys, equalities or functions."""
    keys = list(dict.fromkeys(block.group or ()))
    for key in keys[::-1]:
        others = [other for other in keys if other is not key]
        place.work.spend(len(others))
        if Closure(facts, others).fixes(key):
            keys = others
    group = tuple(keys) or (TRUE,)
    return block._replace(group=group) if block.group and group != block.group else None


def unique_groups(block: Block, facts: Facts, place: Place) -> Block | None:
    """Grouping does nothing if the keys determine one row of each table. A table that they do not
    determine becomes a semi-join, if only WHERE uses it and no aggregate counts duplicates."""
    if not block.group:
        return None
    rows = Closure(facts, block.group).rows
    loose = {s.id for s in block.sources if s.id not in rows and s.role is not Role.SEMI}
    if loose and not all(map(skips_duplicates, block.aggregates)):
        return None
    values = {term: of_one_row(term, facts.traits) for term in block.aggregates}
    if None in values.values() or any(facts.sources[i].role is Role.LEFT for i in loose):
        return None
    kept = {i for i in rows if facts.sources[i].role is not Role.SEMI}

    def from_kept(term: Term) -> Term:
        same = (t for t in facts.equals(term) if t.op == "column" and t.value[0] in kept)
        return next(same, term) if term.value[0] in loose else term

    flat = block._replace(where=()).map(lambda t: substitute(transform(t, values.get), from_kept))
    if loose & sources_used(flat.terms):
        return None
    sources = tuple(s._replace(role=Role.SEMI) if s.id in loose else s for s in flat.sources)
    return flat._replace(sources=sources, where=block.where + flat.having, group=None, having=())


def distinct_values(block: Block, facts: Facts, place: Place) -> Block | None:
    """DISTINCT inside an aggregate does nothing if the keys and the value determine the row."""
    if block.group is None:
        return None
    rows = Facts(block._replace(group=None), facts.traits)
    plain = {
        term: term._replace(value=term.value.removesuffix(" distinct"))
        for term in block.aggregates
        if term.value in ("count distinct", "sum distinct", "avg distinct")
        and rows.identifies([*block.group, term.args[0]])
    }
    return block.replaced(plain) if plain else None
