"""Rules for DISTINCT, GROUP BY, and aggregates over a subquery that is itself grouped.

One group of all rows is exempt from most of them: it exists even when there are no rows.
"""

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.facts import Closure, Facts
from judges.core.sql.prove.relations import (
    UNION_ALL,
    Block,
    Compound,
    FromItem,
    Query,
    Role,
    Scan,
    columns_of,
    deep_walk,
    inline,
    sources_used,
    substitute,
)
from judges.core.sql.prove.rules import Place
from judges.core.sql.prove.rules.merging import aggregates_enter_subquery, derived_blocks
from judges.core.sql.prove.rules.scalars import ONE, ZERO
from judges.core.sql.prove.terms import (
    COUNTS,
    INTEGER,
    NULL,
    SUBQUERIES,
    TRUE,
    Term,
    contains,
    is_exact,
    predicate,
    transform,
)
from judges.core.sql.prove.work import Work

_COMPARING_OPERATORS = frozenset({"eq", "lt", "le", "same", "range", "isnull", "compared", "sort"})
_AGGREGATES_OF_SETS = frozenset(
    {"min", "max", "bare", "count distinct", "sum distinct", "avg distinct"}
)
_SKIP_NULLS = ("count", "sum", "avg", "min", "max", "count distinct", "sum distinct")
_COMBINED_BY = {"min": "min", "max": "max", "sum": "sum", "count": "sum"}


def _skips_duplicates(aggregate: Term) -> bool:
    return aggregate.value in _AGGREGATES_OF_SETS


def ignores_duplicates(block: Block, place: Place) -> bool:
    """Whether repeating one of the block's joined rows would change nothing for its reader."""
    if block.group is not None:
        return all(map(_skips_duplicates, block.aggregates))
    return place.as_set and not block.is_cut and not block.has_window


def tells_equals_apart(block: Block, source: FromItem, traits: Traits) -> bool:
    """Whether the block applies a function that could part, say, 1 from 1.0 in the source."""
    return any(
        arg.op == "column" and arg.value[0] == source.id and not is_exact(traits, arg.type)
        for term in deep_walk(block.terms)
        if term.op not in _COMPARING_OPERATORS
        and not (term.op == "aggregate" and _skips_duplicates(term))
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


def _of_one_row(aggregate: Term, traits: Traits) -> Term | None:
    """The aggregate's value over a single row."""
    name, arg = aggregate.value, aggregate.args[0] if aggregate.args else TRUE
    if name in ("min", "max", "bare"):
        return arg
    if name in COUNTS and traits.one_integer:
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
    if loose and not all(map(_skips_duplicates, block.aggregates)):
        return None
    values = {term: _of_one_row(term, facts.traits) for term in block.aggregates}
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


def aggregate_of_distinct(block: Block, facts: Facts, place: Place) -> Block | None:
    """COUNT, SUM or AVG of x over a subquery that is distinct on the outer keys and x is the
    DISTINCT aggregate. COUNT(*) counts x only if x is never NULL."""
    if block.group is None or len(block.sources) != 1:
        return None
    source = block.sources[0]
    inner = source.relation
    if source.role is not Role.INNER or not isinstance(inner, Block) or not inner.group:
        return None
    if not inner.is_open or inner.having or inner.aggregates:
        return None
    inner = place.work.renumbered(inner)
    below = Facts(inner, facts.traits)
    outer = inline(block, source.id, inner.outputs)
    if tells_equals_apart(block._replace(outputs=(), having=(), order=()), source, facts.traits):
        return None
    values = {term: _as_distinct(term, outer.group or (), below) for term in outer.aggregates}
    closure = Closure(below, inner.group or ())
    used = [*(outer.group or ()), *(a for term in values.values() if term for a in term.args)]
    if None in values.values() or not all(map(closure.fixes, used)):
        return None
    merged = outer.replaced(values)
    return merged._replace(sources=inner.sources).filtered(*inner.where)


def _as_distinct(aggregate: Term, keys: tuple[Term, ...], below: Facts) -> Term | None:
    if _skips_duplicates(aggregate):
        return aggregate
    if aggregate.value not in ("count", "sum", "avg"):
        return None
    counts_rows = aggregate.value == "count" and aggregate.args == (ONE,)
    choices = filter(below.never_null, below.block.group or ()) if counts_rows else aggregate.args
    arg = next((arg for arg in choices if below.identifies([*keys, arg])), None)
    return arg and Term("aggregate", (arg,), f"{aggregate.value} distinct", aggregate.type)


def join_before_grouping(block: Block, facts: Facts, place: Place) -> Block | None:
    """A join to a grouped subquery can come before its grouping, if each group matches at most one
    row of every other table, whatever its aggregates are."""
    if block.group is not None:
        return None
    options = [_grouped_last(block, *pair, place.work) for pair in derived_blocks(block)]
    found = [option for option in options if option]
    return found[0] if len(found) == 1 else None


def _grouped_last(block: Block, source: FromItem, inner: Block, work: Work) -> Block | None:
    if source.role is not Role.INNER or not inner.group or not inner.is_open:
        return None
    if aggregates_enter_subquery(block, source, inner):
        return None
    inner, traits = work.renumbered(inner), work.traits
    outer = inline(block.swap(source), source.id, inner.outputs)
    having = tuple(term for term in outer.where if contains([term], "aggregate"))
    where = tuple(term for term in outer.where if term not in having)
    early = where + tuple(term for item in outer.sources for term in item.on)
    semis = {item.id for item in outer.sources if item.role is Role.SEMI}
    if contains(early, "aggregate") or semis & sources_used(having):
        return None
    # The other tables' columns count as constants here, and the subquery's in the next test.
    if not all(map(Closure(Facts(inner, traits), inner.group or ()).preserves, early)):
        return None
    if not Facts(outer._replace(where=where), traits).identifies(()):
        return None
    return outer._replace(
        sources=inner.sources + outer.sources,
        where=inner.where + where,
        group=inner.group,
        having=inner.having + having,
    )


def partial_aggregate(block: Block, facts: Facts, place: Place) -> Block | None:
    """A MIN of MINs, a MAX of MAXes, or a SUM of COUNTs or of integer SUMs needs no inner grouping.
    Nothing else may read those columns, or count the subquery's rows."""
    if block.group is None:
        return None
    for source in block.sources:
        if source.role is not Role.INNER or isinstance(source.relation, Scan):
            continue
        readers = _readers(block, source)
        if readers is None or tells_equals_apart(block, source, facts.traits):
            continue
        ungrouped = _ungrouped(source.relation, readers, facts.traits)
        if ungrouped != source.relation:
            return block.swap(source, source._replace(relation=ungrouped))
    return None


def _readers(block: Block, source: FromItem) -> dict[int, set[str]] | None:
    """For each column used, the aggregates that read it directly, and "" for any other use."""
    readers: dict[int, set[str]] = {}
    direct = {}
    for term in block.aggregates:
        arg = term.args[0] if term.args else NULL
        if term.value in _COMBINED_BY.values() and arg.op == "column" and arg.value[0] == source.id:
            readers.setdefault(arg.value[1], set()).add(term.value)
            direct[term] = NULL
        elif not _skips_duplicates(term):
            return None
    for position in columns_of(source.id, (transform(term, direct.get) for term in block.terms)):
        readers.setdefault(position, set()).add("")
    return readers


def _ungrouped(query: Query, readers: dict[int, set[str]], traits: Traits) -> Query:
    if isinstance(query, Compound):
        if query.op != UNION_ALL:
            return query
        return Compound(UNION_ALL, tuple(_ungrouped(arm, readers, traits) for arm in query.arms))
    if not query.group or not query.is_open or query.having:
        return query
    closure = Closure(Facts(query, traits), query.group)
    outputs = []
    for position, term in enumerate(query.outputs):
        uses = readers.get(position, set())
        if term.op == "aggregate" and uses == {_COMBINED_BY.get(term.value)}:
            value = _of_one_row(term, traits)
        elif uses and ("sum" in uses or contains([term], "aggregate") or not closure.fixes(term)):
            value = None
        else:
            value = term if uses else NULL
        if value is None:
            return query
        outputs.append(value)
    return query._replace(outputs=tuple(outputs), group=None)
