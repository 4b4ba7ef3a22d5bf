"""Rules of three-valued logic."""

from judges.core.sql.prove.rules.rule import Site
from judges.core.sql.prove.terms import (
    FALSE,
    NULL,
    TRUE,
    Term,
    boolean,
    connect,
    negation,
    operands,
    predicate,
)

_DUAL = {"and": "or", "or": "and"}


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
    if term.args[1] in (TRUE, FALSE) and inner.type == "boolean":
        return inner if term.args[1] == TRUE else negation(inner)
    return None
