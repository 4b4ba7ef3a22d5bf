"""What follows from a block's conditions and its tables' constraints."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.relations import (
    Block,
    Compound,
    FromItem,
    Relation,
    Role,
    Scan,
    columns_of,
    deep_walk,
)
from judges.core.sql.prove.terms import COUNTS, STRICT, SUBQUERIES, Term, is_constant, is_exact

_NEVER_NULL = frozenset({"literal", "true", "false", "isnull", "same", "holds", "exists"})
_NULL_ONLY_FROM_ARGUMENTS = frozenset({"and", "or", "not", "range"})
_COMPARISONS = frozenset({"eq", "lt", "same", "range", "isnull"})
_NOT_OF_ITS_ARGUMENTS = SUBQUERIES | {"aggregate", "window"}


def nullifiers(term: Term) -> set[Term | int]:
    """The subterms, and the ids of null-extended sources, whose being NULL makes `term` NULL."""
    if term.op == "column":
        return {term, term.value[0]}
    if term.op in STRICT:
        return {term, *(cause for arg in term.args for cause in nullifiers(arg))}
    if term.op in ("and", "or", "coalesce"):
        return {term, *set.intersection(*map(nullifiers, term.args))}
    return {term}


def rejected_by(conditions: Iterable[Term]) -> set[Term | int]:
    """The subterms and source ids whose being NULL keeps one of the conditions from being true."""
    found: set[Term | int] = set()
    for term in conditions:
        if term.op == "and":
            found |= rejected_by(term.args)
        elif term.op == "or":
            found |= set.intersection(*(rejected_by([arg]) for arg in term.args))
        elif term.op == "not" and term.args[0].op == "isnull":
            found |= nullifiers(term.args[0].args[0])
        else:
            found |= nullifiers(term)
    return found


def own_columns(source: FromItem, terms: Iterable[Term | int]) -> set[Any]:
    """The source's columns that are themselves among `terms`."""
    columns = (t.value for t in terms if isinstance(t, Term) and t.op == "column")
    return {name for source_id, name in columns if source_id == source.id}


def is_filled(relation: Relation, name: Any, traits: Traits) -> bool:
    """Whether a column of the relation is never NULL."""
    if isinstance(relation, Scan):
        return name in relation.not_null
    if isinstance(relation, Compound):
        return all(is_filled(arm, name, traits) for arm in relation.arms)
    return Facts(relation, traits).never_null(relation.outputs[name])


def is_unique(relation: Relation, names: set[Any], traits: Traits) -> bool:
    """Whether no two rows agree on these columns. For a table, they must not be NULL."""
    if isinstance(relation, Scan):
        return any(names.issuperset(key) for key in relation.keys)
    if isinstance(relation, Compound):
        return False
    if relation.limit is not None and relation.limit <= 1:
        return True
    return Facts(relation, traits).identifies(relation.outputs[name] for name in names)


class EqualTerms(NamedTuple):
    """Columns and constants that are interchangeable in every row, and the conditions saying so."""

    members: list[Term]
    conditions: list[Term]


class Facts:
    """What is known of one block's rows: which terms are equal, never NULL or unique.

    Columns of enclosing blocks count as constants that may be NULL.
    """

    def __init__(self, block: Block, traits: Traits) -> None:
        self.block = block
        self.traits = traits
        self.sources = {source.id: source for source in block.sources}

    @cached_property
    def rejected(self) -> set[Term | int]:
        return rejected_by(self.block.where)

    def source_of(self, term: Term) -> FromItem | None:
        return self.sources.get(term.value[0]) if term.op == "column" else None

    def never_null(self, term: Term, filtered: bool = True) -> bool:
        """`filtered` says that the term is computed on rows that passed WHERE."""
        op, args = term.op, term.args
        if op in _NEVER_NULL:
            return True
        # With one group of all rows there is a result even where no row passed.
        if filtered and term in self.rejected and (self.block.group != () or self.source_of(term)):
            return True
        if source := self.source_of(term):
            present = source.role in (Role.INNER, Role.SEMI)
            return present and is_filled(source.relation, term.value[1], self.traits)
        if op == "aggregate":
            if term.value in COUNTS:
                return True
            picks = term.value in ("min", "max") and bool(self.block.group)
            return picks and self.never_null(args[0], filtered)
        if op == "coalesce":
            return any(self.never_null(arg, filtered) for arg in args)
        if op == "case":
            return all(self.never_null(arg, filtered) for arg in (*args[1::2], args[-1]))
        # Arrays and rows that hold a NULL can compare as NULL; their types are unknown.
        scalars = op in ("eq", "lt") and all(arg.type for arg in args)
        total = scalars or op in _NULL_ONLY_FROM_ARGUMENTS
        return total and all(self.never_null(arg, filtered) for arg in args)

    @cached_property
    def classes(self) -> list[EqualTerms]:
        found: dict[Term, EqualTerms] = {}
        for condition in self.block.where:
            if condition.op in ("eq", "same") and self._interchangeable(*condition.args):
                one, other = (found.get(arg) or EqualTerms([arg], []) for arg in condition.args)
                if one is not other:
                    one.members.extend(other.members)
                    one.conditions.extend(other.conditions)
                    found.update(dict.fromkeys((condition.args[0], *other.members), one))
                one.conditions.append(condition)
        return list({id(group): group for group in found.values()}.values())

    def _interchangeable(self, one: Term, other: Term) -> bool:
        sources = [source for term in (one, other) if (source := self.source_of(term))]
        return (
            one != other
            and one.type == other.type
            and is_exact(self.traits, one.type)
            and {one.op, other.op} <= {"column", "literal"}
            and bool(sources)
            and all(source.role in (Role.INNER, Role.SEMI) for source in sources)
        )

    def equals(self, term: Term) -> list[Term]:
        return next((group.members for group in self.classes if term in group.members), [term])

    def identifies(self, terms: Iterable[Term]) -> bool:
        """Whether no two rows of the result agree on all the terms."""
        if self.block.is_full_join:
            return False
        closure = Closure(self, terms)
        if self.block.group is not None:
            return all(map(closure.fixes, self.block.group))
        return all(s.id in closure.rows or s.role is Role.SEMI for s in self.block.sources)


class Closure:
    """What two joined rows must share if they agree on some terms, NULL agreeing with NULL.

    They have equal values for `terms`, and come from the same row of each source in `rows`.
    """

    def __init__(self, facts: Facts, terms: Iterable[Term], rows: Iterable[int] = ()) -> None:
        self.facts = facts
        self.terms = set(terms)
        self.rows = set(rows)
        equalities = (term.args for term in facts.block.where if term.op in ("eq", "same"))
        pairs = [pair for pair in equalities if pair[0].op != "compared"]
        size = -1
        while size < len(self.terms) + len(self.rows):
            size = len(self.terms) + len(self.rows)
            for pair in pairs:
                if any(map(self.fixes, pair)):
                    self.terms.update(pair)
            self.rows.update(
                [
                    s.id
                    for s in facts.block.sources
                    if s.id not in self.rows and self._fixes_row_of(s)
                ]
            )

    def fixes(self, term: Term) -> bool:
        """Whether the rows' values of `term` are equal."""
        return term in self.terms or self.preserves(term)

    def preserves(self, term: Term) -> bool:
        """Whether the rows' values of `term` are the very same, so that no function parts them."""
        if is_constant(term) or (term in self.terms and is_exact(self.facts.traits, term.type)):
            return True
        if term.op == "column":
            return term.value[0] in self.rows or term.value[0] not in self.facts.sources
        if term.op in _NOT_OF_ITS_ARGUMENTS:
            return term.op in SUBQUERIES and not term.args and self._preserves_columns([term])
        return all(map(self.fixes if term.op in _COMPARISONS else self.preserves, term.args))

    def _preserves_columns(self, terms: Iterable[Term], but: int = -1) -> bool:
        columns = (t for t in deep_walk(terms) if t.op == "column" and t.value[0] != but)
        return all(map(self.preserves, columns))

    def _fixes_row_of(self, source: FromItem) -> bool:
        relation, traits = source.relation, self.facts.traits
        known = own_columns(source, self.terms)
        if source.role is Role.FULL:
            return False
        left = source.role is Role.LEFT
        if left and matches_once(source, traits) and self._preserves_columns(source.on, source.id):
            return True
        if left or isinstance(relation, Scan):
            # A NULL could be either of two rows' keys, or stand for no row at all.
            tested = own_columns(source, self.facts.rejected | rejected_by(source.on))
            known = {name for name in known if name in tested or is_filled(relation, name, traits)}
            if not known:
                return False
        return is_unique(relation, known, traits)


def matches_once(source: FromItem, traits: Traits) -> bool:
    """Whether a left join's conditions let at most one row match."""
    pinned = [
        one
        for term in source.on
        if term.op == "eq"
        for one, other in (term.args, term.args[::-1])
        if not columns_of(source.id, [other])
    ]
    return is_unique(source.relation, own_columns(source, pinned), traits)
