"""Rules for ORDER BY and LIMIT."""

from judges.core.sql.prove.facts import Closure, Facts
from judges.core.sql.prove.relations import Block
from judges.core.sql.prove.rules.rule import Place
from judges.core.sql.prove.terms import Term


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
