"""The state of one query's analysis, and its bound."""

from collections.abc import Iterable
from itertools import count, islice

from judges.core.sql.prove.dialects import Traits
from judges.core.sql.prove.relations import Block, redirect
from judges.core.sql.prove.terms import Term

MOST_STEPS = 200_000


class Abstain(Exception):
    """The query holds something that the prover does not model. The message says what, as a
    phrase that completes "The output ..."."""


class Work:
    """Counts steps rather than time, so that a pair always gets the same verdict."""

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
        self.spend(sum(1 for _ in islice(terms, self._steps + 1)))

    def renumbered(self, block: Block) -> Block:
        """A copy whose sources can move into another block without capturing its columns."""
        for source in block.sources:
            new = self.new_id()
            block = redirect(block, source.id, new)
            sources = (s._replace(id=new) if s.id == source.id else s for s in block.sources)
            block = block._replace(sources=tuple(sources))
        return block
