"""The state of one query's analysis, and its bound."""

from collections.abc import Iterable
from itertools import count, islice

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.relations import Block, substitute
from judges.core.sql.prove.terms import Term, column

MOST_STEPS = 200_000
_STEPS_PER_TERM = 4


class Abstain(Exception):
    """The query holds something that the prover does not model. The message says what, as a
    phrase that completes "The output ..."."""


class Work:
    """One analysis's rules used and steps left. Steps, unlike time, always give one verdict."""

    def __init__(self, traits: Traits, first_id: int = 0) -> None:
        self.traits = traits
        self.rules: set[str] = set()
        self._ids = count(first_id)
        self._steps = MOST_STEPS

    def new_id(self) -> int:
        return next(self._ids)

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Abstain("is too large to analyse")

    def weigh(self, terms: Iterable[Term]) -> None:
        """Pay for terms that share subterms, whose size could otherwise double at each step."""
        self.spend(_STEPS_PER_TERM * sum(1 for _ in islice(terms, self._steps + 1)))

    def renumbered(self, block: Block) -> Block:
        """A copy whose sources can move into another block without capturing its columns."""
        ids = {source.id: self.new_id() for source in block.sources}

        def move(term: Term) -> Term:
            source_id, name = term.value
            return column(ids[source_id], name, term.type) if source_id in ids else term

        sources = tuple(source._replace(id=ids[source.id]) for source in block.sources)
        return block._replace(sources=sources).map(lambda term: substitute(term, move))
