"""What is learned about a query as a whole while its parts are read."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.reading.catalog import ANY_AFFINITY, NO_AFFINITY, Catalog
from judges.core.sql.prove.relations import Block, FromItem, Query, select_all
from judges.core.sql.prove.terms import Term
from judges.core.sql.prove.work import Abstain, Work


@dataclass(slots=True)
class Field:
    """A column that a name can reach; `name` is empty where the engine invents one.

    Without a schema, one field stands for all the columns of the table that `wide` names, and
    each name in the query is `guessed` to be a column of the table named there.
    """

    name: str
    term: Term
    collated: bool = False
    guessed: str = ""
    wide: str = ""

    def at(self, term: Term) -> "Field":
        return Field(self.name, term, self.collated, self.guessed, self.wide)


class Result(NamedTuple):
    """A query that has been read, with a field for each of its columns."""

    query: Query
    fields: list[Field]

    @property
    def is_wide(self) -> bool:
        return any(item.wide for item in self.fields)


@dataclass
class Context:
    """`risks` lists what could make the engine refuse the query. A rule may discard the part that
    holds one, so a proof requires that the gold, which runs, takes each risk of the output.

    A `verbatim` query is never rewritten. In a `sequenced` one, the order of a subquery's rows
    may show in the result.
    """

    work: Work
    traits: Traits
    catalog: Catalog | None
    read_text: Callable[[str, "Context"], Result]
    verbatim: bool
    sequenced: bool = False
    mentioned: list[str] = field(default_factory=list)
    calls: set[str] = field(default_factory=set)
    # The query, then any views being read.
    texts: list[str] = field(default_factory=list)
    risks: set[Hashable] = field(default_factory=set)
    # What the query's tree may not show, so that two queries must agree on it too.
    signature: list[str] = field(default_factory=list)
    affinities: dict[int, Mapping[str | int, str]] = field(default_factory=dict)

    def name(self, node: exp.Expr | None) -> str:
        if not isinstance(node, exp.Identifier):
            raise Abstain("holds a name in a form that the prover does not model")
        return self.traits.fold(node.this, bool(node.args.get("quoted")))

    def may_be_string(self, name: exp.Expr) -> bool:
        """SQLite takes a word in double quotes for a string if it names no column."""
        quoted = self.traits.quoted_strings and name.args.get("quoted")
        start = name.meta_get("start") if quoted else None
        return start is not None and self.texts[-1][start] == '"'

    def use(self, item: Field) -> Term:
        # A collation belongs to a comparison's left operand, and follows rules of precedence.
        self.verbatim |= item.collated
        if item.guessed:
            self.risks.add((item.guessed, item.name))
        return item.term

    def affinity(self, term: Term) -> str:
        """The affinity that SQLite gives the expression as it was written."""
        if term.op == "column":
            return self.affinities.get(term.value[0], {}).get(term.value[1], ANY_AFFINITY)
        if term.op == "cast":
            return str(term.value[1])
        if term.op == "scalar":
            return self.output_affinities(term.value)[0]
        if term.op == "aggregate" and term.value == "bare":
            return self.affinity(term.args[0])
        return ANY_AFFINITY if term.op in ("either", "nearest") else NO_AFFINITY

    def output_affinities(self, query: Query) -> list[str]:
        if isinstance(query, Block):
            return [self.affinity(term) for term in query.outputs]
        across = zip(*map(self.output_affinities, query.arms), strict=True)
        return [kinds[0] if len(set(kinds)) == 1 else ANY_AFFINITY for kinds in across]

    def derived_source(self, query: Query) -> FromItem:
        """The query as an item of a FROM clause, whose columns keep their affinities."""
        source = FromItem(self.work.new_id(), query)
        if self.traits.dynamic:
            self.affinities[source.id] = dict(enumerate(self.output_affinities(query)))
        return source

    def select_all(self, query: Query) -> Block:
        return select_all(self.derived_source(query).id, query)


def allow_only(node: exp.Expr, *parts: str) -> None:
    """Abstain if the node carries anything but these parts, which the caller goes on to read."""
    for key, value in node.args.items():
        if value and key not in parts:
            raise unmodelled(f"{key.strip('_')} in {node.key}")


def unmodelled(what: str) -> Abstain:
    return Abstain(f"uses SQL that the prover does not model ({what.replace('_', ' ')})")
