"""Applies the rules to a query until none applies."""

from judges.core.sql.prove.facts import Facts
from judges.core.sql.prove.relations import (
    UNION_ALL,
    Block,
    Compound,
    FromItem,
    Query,
    Role,
    Scan,
    terms_in,
)
from judges.core.sql.prove.rules.duplicates import ignores_duplicates, tells_equals_apart
from judges.core.sql.prove.rules.order import BLOCK_RULES, COMPOUND_RULES, TERM_RULES
from judges.core.sql.prove.rules.rule import Place, Site, name_of
from judges.core.sql.prove.terms import SUBQUERIES, Term, connect, contains, operands, transform
from judges.core.sql.prove.work import Work


def rewrite(query: Query, work: Work, *, sequenced: bool) -> Query:
    """Unless the query is `sequenced`, a subquery's ORDER BY without a LIMIT is dropped."""
    return _Rewriter(work, sequenced).query(query, as_set=False)


class _Rewriter:
    def __init__(self, work: Work, sequenced: bool) -> None:
        self.work = work
        self.sequenced = sequenced
        self._finished: dict[tuple[int, bool], Query] = {}

    def query(self, query: Query, as_set: bool) -> Query:
        place = Place(self.work, as_set)
        while True:
            if isinstance(query, Block):
                query, changed = self._block(query, place)
            else:
                query, changed = self._compound(query, place)
            if not changed:
                return query
            self.work.weigh(terms_in(query))

    def _nested(self, query: Query, as_set: bool) -> Query:
        if (id(query), as_set) in self._finished:
            return query
        if isinstance(query, Block) and query.order and not (query.is_cut or self.sequenced):
            self.work.rules.add("inner-order")
            query = query._replace(order=())
        query = self.query(query, as_set)
        self._finished[id(query), as_set] = query
        return query

    def _compound(self, query: Compound, place: Place) -> tuple[Query, bool]:
        as_set = place.as_set if query.op == UNION_ALL else not query.op.endswith("all")
        query = Compound(query.op, tuple(self._nested(arm, as_set) for arm in query.arms))
        for rule in COMPOUND_RULES:
            if (result := rule(query, place)) is not None:
                self.work.rules.add(name_of(rule))
                return result, True
        return query, False

    def _block(self, block: Block, place: Place) -> tuple[Query, bool]:
        self.work.spend(50 + len(block.sources) ** 2)
        if any(not isinstance(source.relation, Scan) for source in block.sources):
            sources = (self._source(source, block, place) for source in block.sources)
            block = block._replace(sources=tuple(sources))
        block, facts = self._simplified(block)
        for rule in () if block.is_full_join else BLOCK_RULES:
            if (result := rule(block, facts, place)) is not None:
                self.work.rules.add(name_of(rule))
                return result, True
        # Subqueries come last, so that one which can become a join does so as it was written.
        if not contains(block.terms, *SUBQUERIES):
            return block, False
        result = block.map(lambda term: transform(term, self._subquery))
        return result, result != block

    def _source(self, source: FromItem, block: Block, place: Place) -> FromItem:
        if isinstance(source.relation, Scan):
            return source
        repeats = source.role is Role.SEMI or ignores_duplicates(block, place)
        as_set = repeats and not tells_equals_apart(block, source, self.work.traits)
        return source._replace(relation=self._nested(source.relation, as_set))

    def _subquery(self, term: Term) -> Term | None:
        if term.op not in SUBQUERIES:
            return None
        args = tuple(transform(arg, self._subquery) for arg in term.args)
        return Term(term.op, args, self._nested(term.value, term.op != "scalar"), term.type)

    def _simplified(self, block: Block) -> tuple[Block, Facts]:
        facts = Facts(block, self.work.traits)
        test = Site(facts, filtered=False, tested=True)
        sources = (
            s._replace(on=self._conditions(s.on, test)) if s.on else s for s in block.sources
        )
        block = block._replace(sources=tuple(sources), where=self._conditions(block.where, test))
        value = Site(Facts(block, self.work.traits), filtered=True, tested=False)
        block = block._replace(
            outputs=self._terms(block.outputs, value),
            group=block.group and self._terms(block.group, value),
            having=self._conditions(block.having, value._replace(tested=True)),
            order=self._terms(block.order, value),
        )
        return block, Facts(block, self.work.traits)

    def _conditions(self, terms: tuple[Term, ...], site: Site) -> tuple[Term, ...]:
        return operands("and", self._term(connect("and", terms), site)) if terms else ()

    def _terms(self, terms: tuple[Term, ...], site: Site) -> tuple[Term, ...]:
        return tuple([self._term(term, site) for term in terms])

    def _term(self, term: Term, site: Site) -> Term:
        self.work.spend()
        if term.args:
            term = term.with_args(self._arguments(term, site))
        for rule in TERM_RULES.get(term.op, ()):
            if (result := rule(term, site)) is not None:
                self.work.rules.add(name_of(rule))
                return self._term(result, site)
        return term

    def _arguments(self, term: Term, site: Site) -> tuple[Term, ...]:
        if term.op in ("and", "or"):
            return self._terms(term.args, site)
        value, test = (Site(site.facts, site.filtered, tested) for tested in (False, True))
        if term.op != "case":
            return self._terms(term.args, test if term.op == "holds" else value)
        last = len(term.args) - 1
        return tuple(
            self._term(arg, value if position % 2 or position == last else test)
            for position, arg in enumerate(term.args)
        )
