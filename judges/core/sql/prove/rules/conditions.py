"""Rules for conditions: three-valued logic, and comparisons of one expression with numbers.

Such comparisons merge into a `range` term, whose value is (points, mask). The points cut the line
into 2n + 1 pieces: below the first, the first itself, between it and the second, and so on. The
mask says which pieces pass.
"""

from bisect import bisect_left
from itertools import accumulate
from math import floor
from typing import NamedTuple

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.relations import Block
from judges.core.sql.prove.rules import Site
from judges.core.sql.prove.terms import (
    BOOLEAN,
    COUNTS,
    FALSE,
    INTEGERS,
    NULL,
    TRUE,
    Term,
    boolean,
    connect,
    integer,
    negation,
    not_null,
    number_in,
    operands,
    predicate,
)

_DUAL = {"and": "or", "or": "and"}
_POINT = (False, True, False)


def opposite(term: Term) -> Term:
    return term.args[0] if term.op == "not" else negation(term)


def de_morgan(term: Term, site: Site) -> Term | None:
    """NOT moves inward through NOT, AND and OR, as it may with NULLs too."""
    inner = term.args[0]
    if inner.op in _DUAL:
        return connect(_DUAL[inner.op], map(negation, inner.args))
    return inner.args[0] if inner.op == "not" else None


def connectives(term: Term, site: Site) -> Term | None:
    """AND and OR are associative and idempotent, and TRUE and FALSE are their units and zeros."""
    parts = tuple(dict.fromkeys(part for arg in term.args for part in operands(term.op, arg)))
    zero = boolean(term.op == "or")
    if zero in parts:
        return zero
    return connect(term.op, parts) if parts != term.args else None


def excluded_middle(term: Term, site: Site) -> Term | None:
    """`p OR NOT p` is true only if p is never NULL; `p AND NOT p` is never true."""
    parts = set(term.args)
    for part in term.args:
        refuted = part.op == "not" and part.args[0] in parts
        if refuted and ((site.tested and term.op == "and") or site.never_null(part)):
            return boolean(term.op == "or")
    return None


def absorption(term: Term, site: Site) -> Term | None:
    """`p AND (p OR q)` is p, and dually. Where only truth counts, `p AND (NOT p OR q)` is
    `p AND q`; `p OR (NOT p AND q)` is `p OR q` if p is never NULL."""
    dual = _DUAL[term.op]
    if all(arg.op != dual for arg in term.args):
        return None
    known = set(term.args)

    def is_refuted(part: Term) -> bool:
        two_valued = (site.tested and term.op == "and") or site.never_null(part)
        return opposite(part) in known and two_valued

    kept = tuple(
        connect(dual, (part for part in arg.args if not is_refuted(part)))
        if arg.op == dual
        else arg
        for arg in term.args
        if arg.op != dual or known.isdisjoint(arg.args)
    )
    return connect(term.op, kept) if kept != term.args else None


def common_factor(term: Term, site: Site) -> Term | None:
    """`(p AND q) OR (p AND r)` is `p AND (q OR r)`: the distributive law holds with NULLs."""
    branches = [operands("and", arg) for arg in term.args]
    shared = set(branches[0]).intersection(*branches[1:])
    if not shared:
        return None
    rest = (connect("and", (part for part in parts if part not in shared)) for parts in branches)
    return predicate("and", *(part for part in branches[0] if part in shared), connect("or", rest))


def truth_test(term: Term, site: Site) -> Term | None:
    """NULL acts as false in a filter, so `p IS TRUE` is p there, or wherever p is never NULL."""
    if term == NULL:
        return FALSE if site.tested else None
    inner = term.args[0]
    if term.op == "holds":
        return inner if site.tested or site.never_null(inner) else None
    if term.args[1] in (TRUE, FALSE) and inner.type == BOOLEAN:
        return inner if term.args[1] == TRUE else negation(inner)
    return None


class _Range(NamedTuple):
    subject: Term
    points: tuple[int | float, ...]
    mask: tuple[bool, ...]

    def passes(self, number: int | float) -> bool:
        position = bisect_left(self.points, number)
        return self.mask[2 * position + (self.points[position : position + 1] == (number,))]


def ranges(term: Term, site: Site) -> Term | None:
    """Comparisons of one expression with numbers merge. The order must be total, and no operand
    converted; the result is NULL just when the expression is."""
    if term.op in ("and", "or"):
        return _merged(term)
    found = _range_of(term)
    if not found:
        return None
    subject, points, mask = found
    if (number := number_in(subject)) is not None:
        return boolean(found.passes(number))
    if not points and site.never_null(subject):
        return boolean(mask[0])
    if not points and site.tested:
        return not_null(subject) if mask[0] else FALSE
    written = _written(found)
    return written if written != term else None


def whole_numbers(term: Term, site: Site) -> Term | None:
    """For a whole number, `> 2` is `>= 3`. A count is never negative, and COUNT(*) under GROUP BY
    never zero. In SQLite only counts qualify, as an INTEGER column can hold 2.5."""
    found = _range_of(term)
    if not found or not _is_whole(found.subject, site.facts.block, site.facts.traits):
        return None
    near = sorted({floor(point) + step for point in found.points for step in (0, 1)})
    edges = [n for n in near if found.passes(n) != found.passes(n - 1)]
    if _is_count(found.subject):
        counts_rows = found.subject.args[0] == integer(1) and found.subject.value == "count"
        least = int(counts_rows and bool(site.facts.block.group))
        if all(edge <= least for edge in edges):
            return boolean(found.passes(least))
    if len(edges) == 2 and edges[1] == edges[0] + 1:
        whole = _Range(
            found.subject, (edges[0],), (found.mask[0], not found.mask[0], found.mask[0])
        )
    else:
        mask = (found.mask[0], *(found.passes(edge) for edge in edges for _ in range(2)))
        whole = _Range(found.subject, tuple(edges), mask)
    return _written(whole) if whole != found else None


def _is_count(term: Term) -> bool:
    return term.op == "aggregate" and term.value in COUNTS


def _is_whole(term: Term, block: Block, traits: Traits) -> bool:
    if not traits.dynamic:
        return term.type in INTEGERS
    for source in block.sources if term.op == "column" else ():
        if source.id == term.value[0] and isinstance(source.relation, Block):
            return _is_count(source.relation.outputs[term.value[1]])
    return _is_count(term)


def _range_of(term: Term) -> _Range | None:
    if term.op == "range":
        return _Range(term.args[0], *term.value)
    if term.op == "not":
        inner = _range_of(term.args[0])
        return inner and inner._replace(mask=tuple(not passes for passes in inner.mask))
    if term.op not in ("eq", "lt"):
        return None
    left, right = term.args
    for subject, bound, below in (left, right, True), (right, left, False):
        if (number := number_in(bound)) is not None:
            point = int(number) if number == int(number) else number
            mask = _POINT if term.op == "eq" else (below, False, not below)
            return _Range(subject, (point,), mask)
    return None


def _written(found: _Range) -> Term:
    subject, points, mask = found
    if len(points) == 1 and isinstance(points[0], int) and mask[0] == mask[2]:
        equal = predicate("eq", subject, integer(points[0]))
        return equal if mask[1] else negation(equal)
    return Term("range", (subject,), (points, mask), BOOLEAN)


def _merged(term: Term) -> Term | None:
    by_subject: dict[Term, list[_Range]] = {}
    others = []
    for arg in term.args:
        if found := _range_of(arg):
            by_subject.setdefault(found.subject, []).append(found)
        else:
            others.append(arg)
    if len(by_subject) + len(others) == len(term.args):
        return None
    merged = (
        _combine(parts, len(parts) if term.op == "and" else 1) for parts in by_subject.values()
    )
    return connect(term.op, [*others, *map(_written, merged)])


def _combine(parts: list[_Range], needed: int) -> _Range:
    """The pieces that at least `needed` of the ranges pass."""
    points = sorted({point for part in parts for point in part.points})
    changes = [0] * (2 * len(points) + 1)
    for _, own, mask in parts:
        changes[0] += mask[0]
        for index, point in enumerate(own):
            piece = 2 * bisect_left(points, point) + 1
            changes[piece] += mask[2 * index + 1] - mask[2 * index]
            changes[piece + 1] += mask[2 * index + 2] - mask[2 * index + 1]
    passes = [count >= needed for count in accumulate(changes)]
    kept = [i for i in range(len(points)) if len(set(passes[2 * i : 2 * i + 3])) > 1]
    pieces = (passes[piece] for i in kept for piece in (2 * i + 1, 2 * i + 2))
    return _Range(parts[0].subject, tuple(points[i] for i in kept), (passes[0], *pieces))
