"""The rewrite rules, and what each kind is given.

A rule's docstring states when it is sound. It returns None where it does not apply.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from judges.core.sql.prove.facts import Facts
from judges.core.sql.prove.relations import Block, Compound, Query
from judges.core.sql.prove.terms import Term
from judges.core.sql.prove.work import Work


class Site(NamedTuple):
    """Where a term stands: after WHERE (`filtered`), or where NULL acts as false (`tested`)."""

    facts: Facts
    filtered: bool
    tested: bool

    def never_null(self, term: Term) -> bool:
        return self.facts.never_null(term, self.filtered)


class Place(NamedTuple):
    """Where a query stands. With `as_set`, its reader cannot tell how often a row occurs, nor
    which of two equal values it holds."""

    work: Work
    as_set: bool


TermRule: TypeAlias = Callable[[Term, Site], Term | None]
BlockRule: TypeAlias = Callable[[Block, Facts, Place], Query | None]
CompoundRule: TypeAlias = Callable[[Compound, Place], Query | None]


def name_of(rule: Callable[..., object]) -> str:
    return rule.__name__.replace("_", "-")
