"""Rules for aggregates over a subquery that is itself grouped."""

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
    inline,
    sources_used,
)
from judges.core.sql.prove.rules.duplicates import skips_duplicates, tells_equals_apart
from judges.core.sql.prove.rules.grouping import of_one_row
from judges.core.sql.prove.rules.merging import aggregates_enter_subquery, derived_blocks
from judges.core.sql.prove.rules.rule import Place
from judges.core.sql.prove.rules.scalars import ONE
from judges.core.sql.prove.terms import NULL, Term, contains, transform
from judges.core.sql.prove.work import Work

_COMBINED_BY = {"min": "min", "max": "max", "sum": "sum", "count": "sum"}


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
    if skips_duplicates(aggregate):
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
        elif not skips_duplicates(term):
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
            value = of_one_row(term, traits)
        elif uses and ("sum" in uses or contains([term], "aggregate") or not closure.fixes(term)):
            value = None
        else:
            value = term if uses else NULL
        if value is None:
            return query
        outputs.append(value)
    return query._replace(outputs=tuple(outputs), group=None)
