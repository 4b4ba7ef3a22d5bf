"""Scalar expressions as immutable trees.

`eq`, `lt` and `same` (null-safe equality) compare like with like: a known implicit conversion is a
`coerce` term, and where the conversion is unknown both operands are wrapped in `compared`.
`a <> b` is `not(eq)`, and `a <= b` is `not(lt(b, a))`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from judges.core.sql.dialects import Traits

BOOLEAN = "boolean"
INTEGER = "integer"
BIGINT = "bigint"
TEXT = "text"
DOUBLE = "double"
UNKNOWN = ""
INTEGERS = frozenset({"tinyint", "smallint", INTEGER, BIGINT})

# `some` is the three-valued OR of its relation's one column: the meaning of IN, ANY and ALL.
SUBQUERIES = frozenset({"exists", "scalar", "some"})
COMMUTATIVE = frozenset({"and", "or", "eq", "same", "add", "mul", "either", "set"})
# The `value` of an aggregate that counts.
COUNTS = ("count", "count distinct")
# NULL in any argument gives NULL.
STRICT = frozenset(
    {"not", "eq", "lt", "le", "range", "like", "truth", "coerce", "compared", "cast"}
    | {"add", "sub", "mul", "div", "neg"}
)


class Term(NamedTuple):
    """`value` is a column's (source id, name or position), a literal's text, a subquery's
    relation, or whatever else tells two terms of one `op` apart."""

    op: str
    args: tuple["Term", ...] = ()
    value: Any = None
    type: str = UNKNOWN

    def with_args(self, args: Iterable["Term"]) -> "Term":
        return Term(self.op, tuple(args), self.value, self.type)


NULL = Term("null")
TRUE = Term("true", type=BOOLEAN)
FALSE = Term("false", type=BOOLEAN)


def column(source: int, name: str | int, type_: str) -> Term:
    return Term("column", (), (source, name), type_)


def integer(number: int) -> Term:
    return Term("literal", (), str(number), INTEGER if abs(number) < 2**31 else BIGINT)


def string(text: str) -> Term:
    return Term("literal", (), text, TEXT)


def boolean(truth: bool) -> Term:
    return TRUE if truth else FALSE


def predicate(op: str, *args: Term) -> Term:
    return Term(op, args, None, BOOLEAN)


def negation(term: Term) -> Term:
    return predicate("not", term)


def not_null(term: Term) -> Term:
    return negation(predicate("isnull", term))


def connect(op: str, parts: Iterable[Term]) -> Term:
    """The AND or the OR of any number of conditions."""
    args = tuple(parts)
    if not args:
        return boolean(op == "and")
    return args[0] if len(args) == 1 else predicate(op, *args)


def operands(op: str, term: Term) -> tuple[Term, ...]:
    """The inverse of `connect`."""
    if term.op == op:
        return term.args
    return () if term == boolean(op == "and") else (term,)


def is_constant(term: Term) -> bool:
    return term.op in ("literal", "null", "true", "false")


def number_in(term: Term) -> int | float | None:
    """The value of a numeric literal whose comparisons are exact."""
    if term.op != "literal":
        return None
    if term.type in INTEGERS:
        return int(term.value)
    return float(term.value) if term.type == DOUBLE else None


def walk(terms: Iterable[Term]) -> Iterator[Term]:
    """Every subterm, without entering subqueries."""
    stack = list(terms)
    while stack:
        term = stack.pop()
        yield term
        stack += term.args


def contains(terms: Iterable[Term], *ops: str) -> bool:
    return any(term.op in ops for term in walk(terms))


def transform(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """Replace the outermost subterms that `change` answers for, without entering subqueries."""
    changed = change(term)
    if changed is not None:
        return changed
    return term.with_args([transform(arg, change) for arg in term.args]) if term.args else term


def integer_type(traits: Traits, width: str) -> str:
    return INTEGER if traits.one_integer else width


def is_exact(traits: Traits, type_: str) -> bool:
    """Whether equal values of the type cannot be told apart, as 1.0 and 1.00 can."""
    if type_ == TEXT:
        return traits.exact_text
    return type_ in INTEGERS or type_ in (BOOLEAN, "date") or (traits.dynamic and type_ == "real")
