"""Rules for values: constants, NULLs, CASE, casts and aggregates."""

import operator

from judges.core.sql.prove.rules import Site
from judges.core.sql.prove.terms import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    FALSE,
    INTEGER,
    INTEGERS,
    NULL,
    TEXT,
    TRUE,
    Term,
    boolean,
    integer,
    integer_type,
    is_constant,
    is_exact,
    negation,
    not_null,
    number_in,
    predicate,
    string,
)

ONE, ZERO = integer(1), integer(0)
_REAL = (DOUBLE, "numeric")
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg}


def constants(term: Term, site: Site) -> Term | None:
    """Operators on literals are computed: small integers only, and strings only where equal
    strings are the same string. NULL makes most operators NULL."""
    op, args = term.op, term.args
    if NULL in args:
        # A NULL's type can still decide that of a CASE or a union, which knows only named types.
        typed = term.type or op not in (*_ARITHMETIC, "div") or site.facts.traits.dynamic
        return NULL if typed else None
    if not all(map(is_constant, args)):
        return None
    if op in _ARITHMETIC and term.type != DOUBLE and all(arg.type == INTEGER for arg in args):
        result = integer(_ARITHMETIC[op](*(int(arg.value) for arg in args)))  # type: ignore[operator]
        return result if result.type == INTEGER else None
    if op == "not":
        return boolean(args[0] == FALSE)
    if op == "truth" and args[0].type in INTEGERS:
        return boolean(args[0].value != "0")
    if op == "eq" and args[0].type == args[1].type and is_exact(site.facts.traits, args[0].type):
        return boolean(args[0] == args[1])
    return None


def not_null_column(term: Term, site: Site) -> Term | None:
    """What is declared NOT NULL, or has passed a filter that rejects NULL, is not NULL, unless an
    outer join supplies it. Then null-safe equality is equality, and NULLS FIRST says nothing."""
    first = term.args[0]
    if term.op == "isnull":
        return TRUE if first == NULL else FALSE if site.never_null(first) else None
    if term.op == "sort":
        idle = term.value[1:] and site.never_null(first)
        return term._replace(value=term.value[:1]) if idle else None
    if NULL in term.args:
        return predicate("isnull", term.args[term.args[0] == NULL])
    filled = sum(map(site.never_null, term.args))
    plain = all(arg.type for arg in term.args)
    return predicate("eq", *term.args) if plain and filled >= (1 if site.tested else 2) else None


def self_comparison(term: Term, site: Site) -> Term | None:
    """A value equals itself unless it is NULL. Its type must have no NaN."""
    one, other = term.args
    if one == other and is_exact(site.facts.traits, one.type):
        if term.op == "same" or site.never_null(one):
            return TRUE
        return not_null(one) if site.tested else None
    return None


def case_branches(term: Term, site: Site) -> Term | None:
    """Branches that cannot be taken go, and a CASE that tests for NULL is a COALESCE. The
    branches must be of one type, as dropping one could otherwise change the result's."""
    if not (term.type or site.facts.traits.dynamic):
        return None
    kept: dict[Term, Term] = {}
    default = term.args[-1]
    for test, outcome in zip(term.args[::2], term.args[1::2], strict=False):
        if test == TRUE:
            default = outcome
            break
        if test != FALSE:
            kept.setdefault(test, outcome)
    while kept and next(reversed(kept.values())) == default:
        kept.popitem()
    rest = default.args if default.op == "case" and default.type == term.type else (default,)
    args = (*(part for branch in kept.items() for part in branch), *rest)
    if len(args) == 1:
        return default
    if len(args) == 3 and args[0] == predicate("isnull", args[2]):
        return Term("coalesce", (args[2], args[1]), None, term.type)
    if len(args) == 3 and args[0] == not_null(args[1]):
        return Term("coalesce", args[1:], None, term.type)
    return term.with_args(args) if args != term.args else None


def case_as_condition(term: Term, site: Site) -> Term | None:
    """A CASE of truth values, or a comparison with a CASE of literals, is a formula. Each test is
    read as IS TRUE, since NULL takes the next branch."""
    if term.op == "case":
        if term.type != BOOLEAN or len(term.args) > 17:
            return None
        test, outcome, *rest = term.args
        otherwise = term.with_args(rest) if len(rest) > 1 else rest[0]
        taken = predicate("holds", test)
        branches = predicate("and", taken, outcome), predicate("and", negation(taken), otherwise)
        return predicate("or", *branches)
    choice, *others = term.args
    if choice.op != "case" or not all(
        map(is_constant, [*choice.args[1::2], choice.args[-1], *others])
    ):
        return None
    last = len(choice.args) - 1
    args = (
        term.with_args([a, *others]) if i % 2 or i == last else a for i, a in enumerate(choice.args)
    )
    return Term("case", tuple(args), None, BOOLEAN) if choice.type else None


def coalesce(term: Term, site: Site) -> Term | None:
    """COALESCE ends at its first argument that is never NULL. The arguments must be of one type."""
    if term.args == (Term("aggregate", (ONE,), "sum", term.args[0].type), ZERO):
        return _count(ONE, site)
    if not (term.type or site.facts.traits.dynamic):
        return None
    args = []
    for arg in dict.fromkeys(a for t in term.args for a in (t.args if t.op == term.op else (t,))):
        if arg != NULL:
            args.append(arg)
        if site.never_null(arg):
            break
    if len(args) < 2:
        return args[0] if args else NULL
    return term.with_args(args) if tuple(args) != term.args else None


def idle_cast(term: Term, site: Site) -> Term | None:
    """A cast changes nothing if the value already has the type, at no greater width."""
    arg, traits = term.args[0], site.facts.traits
    if traits.dynamic:
        if term.value == _REAL and arg.op == "literal" and arg.type == INTEGER:
            return _as_real(arg)
        idle = term.value == _REAL and arg.type == DOUBLE
    elif traits.one_integer and arg.type == term.type == INTEGER:
        idle = term.value[0] == BIGINT or (term.value[0] == "int" and arg.op == "literal")
    else:
        idle = arg.type == term.type and arg.type in (*INTEGERS, BOOLEAN, "date")
    return arg if idle else None


def real_arithmetic(term: Term, site: Site) -> Term | None:
    """In SQLite one real operand makes the other real, so it does not matter which is cast, and
    `x * 1.0` is `CAST(x AS REAL)`. Operations are never reordered, as that changes rounding."""
    if term.type != DOUBLE or not site.facts.traits.dynamic:
        return None
    args = tuple(
        a.args[0] if a.op == "cast" and a.value == _REAL else _as_real(a) for a in term.args
    )
    for one, other in (args, args[::-1]):
        if term.op == "mul" and number_in(other) == 1:
            return Term("cast", (one,), _REAL, DOUBLE)
    result = Term(term.op, args, "real", DOUBLE)
    return result if result != term else None


def _as_real(term: Term) -> Term:
    if term.op == "literal" and term.type == INTEGER:
        return Term("literal", (), repr(float(term.value)), DOUBLE)
    return term


def pattern_case(term: Term, site: Site) -> Term | None:
    """ILIKE, and SQLite's LIKE, ignore the case of ASCII letters. There must be no ESCAPE."""
    subject, pattern, *escape = term.args
    blind = term.value == "ilike" or site.facts.traits.dynamic
    if not blind or escape or pattern.op != "literal" or pattern.type != TEXT:
        return None
    lowered = pattern.value.lower() if pattern.value.isascii() else pattern.value
    return term.with_args([subject, string(lowered)]) if lowered != pattern.value else None


def count_rows(term: Term, site: Site) -> Term | None:
    """COUNT of what is never NULL counts rows. So does a SUM of ones and zeros, but only under
    GROUP BY, where no group is empty."""
    arg = term.args[0] if term.args else NULL
    conditional = arg.op == "case" and len(arg.args) == 3
    if term.value == "count":
        if arg != ONE and site.never_null(arg):
            return _count(ONE, site)
        if conditional and arg.args[1:] != (ONE, NULL) and arg.args[2] == NULL:
            return _count_if(arg.args[0], site) if site.never_null(arg.args[1]) else None
    elif term.value == "sum" and site.facts.block.group:
        if arg == ONE:
            return _count(ONE, site)
        if conditional and arg.args[1:] == (ONE, ZERO):
            return _count_if(arg.args[0], site)
    return None


def _count(arg: Term, site: Site) -> Term:
    return Term("aggregate", (arg,), "count", integer_type(site.facts.traits, BIGINT))


def _count_if(test: Term, site: Site) -> Term:
    return _count(Term("case", (test, ONE, NULL), None, INTEGER), site)
