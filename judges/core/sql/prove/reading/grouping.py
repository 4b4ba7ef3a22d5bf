"""Checks a block's use of aggregates, and marks its bare columns."""

from judges.core.sql.prove.reading.context import Context, unmodelled
from judges.core.sql.prove.relations import Block, Scan, deep_walk
from judges.core.sql.prove.terms import SUBQUERIES, Term, column, contains, transform, walk
from judges.core.sql.prove.work import Abstain


def grouped(block: Block, context: Context) -> Block:
    """The block with each column that is not constant in its group inside a `bare` aggregate."""
    early = block.where + (block.group or ()) + tuple(t for s in block.sources for t in s.on)
    if contains(early, "aggregate", "window") or contains(block.having, "window"):
        raise Abstain("uses an aggregate or a window where none is allowed")
    if block.group is None:
        if contains(block.outputs, "aggregate"):
            block = block._replace(group=())
        elif block.having or contains(block.order, "aggregate"):
            raise unmodelled("HAVING or ORDER BY with aggregates, but none selected")
        else:
            return block
    keys = set(block.group or ())
    loose = {source.id for source in block.sources} - _grouped_by_key(block, context)
    # SQLite takes bare columns from a row that holds the MIN or the MAX.
    extremes = tuple(dict.fromkeys(t for t in block.aggregates if t.value in ("min", "max")))

    def is_loose(term: Term) -> bool:
        return term.op == "column" and term.value[0] in loose and term not in keys

    def mark(term: Term) -> Term | None:
        if term in keys or term.op == "aggregate":
            return term
        if term.op in SUBQUERIES and any(map(is_loose, deep_walk([term.with_args([])]))):
            raise unmodelled("a subquery that uses a column outside the grouping")
        if not is_loose(term):
            return None
        if not context.traits.dynamic and context.catalog:
            raise Abstain("uses a column that is neither grouped nor aggregated")
        if not context.traits.dynamic:
            context.risks.add(("bare column", term.value[1]))
        context.sequenced = True
        context.work.weigh(walk(extremes))
        return Term("aggregate", (term, *extremes), "bare", term.type)

    outputs, having, order = (
        tuple(transform(term, mark) for term in terms)
        for terms in (block.outputs, block.having, block.order)
    )
    return block._replace(outputs=outputs, having=having, order=order)


def _grouped_by_key(block: Block, context: Context) -> set[int]:
    """The tables whose primary key is grouped, if the dialect then allows their other columns."""
    if not context.traits.groups_by_key:
        return set()
    return {
        source.id
        for source in block.sources
        if isinstance(scan := source.relation, Scan)
        and scan.keys
        and scan.not_null.issuperset(scan.keys[0])
        and {column(source.id, name, scan.types[name]) for name in scan.keys[0]}
        <= set(block.group or ())
    }
