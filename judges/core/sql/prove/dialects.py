"""What the prover assumes of each dialect."""

from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase, ascii_uppercase

from judges.core.sql.prove.terms import BOOLEAN, INTEGER, INTEGERS, TEXT

_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


@dataclass(frozen=True, slots=True, eq=False)
class Traits:
    name: str
    # False for a dialect whose NULLs, joins or operators may not be standard: nothing is rewritten.
    modelled: bool = True
    # Values carry their types, and columns have affinities.
    dynamic: bool = False
    # Equal strings are the same string: no padding and no folding of case.
    exact_text: bool = True
    # False where NaN is neither less than, equal to nor greater than a number.
    total_order: bool = True
    # False where SUM(x) / 2 depends on how wide an integer x is.
    one_integer: bool = False
    # Quoted names keep their case, and others fold to "lower", to "upper" or "never". Where this
    # is empty, case does not count at all.
    folds_to: str = ""
    exact_table_names: bool = False
    # Grouping by a table's primary key lets the query use its other columns.
    groups_by_key: bool = False
    # The clauses in which an output's alias can stand for it, beyond a whole ORDER BY key.
    alias_clauses: frozenset[str] = frozenset()

    def fold(self, name: str, quoted: bool = False) -> str:
        """The form in which two spellings of one name are equal."""
        if self.folds_to == "never" or (quoted and self.folds_to):
            return name
        if self.folds_to == "upper":
            return name.upper() if name.isascii() else name
        return name.lower() if name.isascii() else name.translate(_LOWER)

    def integer(self, width: str) -> str:
        return INTEGER if self.one_integer else width

    def is_exact(self, type_: str) -> bool:
        """Whether equal values of the type cannot be told apart, as 1.0 and 1.00 can."""
        if type_ == TEXT:
            return self.exact_text
        return type_ in INTEGERS or type_ in (BOOLEAN, "date") or (self.dynamic and type_ == "real")


_ORDER = frozenset({"order"})
_LATE = _ORDER | {"group", "having"}
_ANY = _LATE | {"select", "where"}
_KNOWN = (
    Traits("sqlite", dynamic=True, one_integer=True, alias_clauses=_LATE | {"where"}),
    Traits("duckdb", one_integer=True, alias_clauses=_ANY),
    Traits("postgres", folds_to="lower", groups_by_key=True),
    Traits("redshift", exact_text=False, alias_clauses=_ANY),
    Traits(
        "mysql",
        exact_text=False,
        one_integer=True,
        exact_table_names=True,
        groups_by_key=True,
        alias_clauses=_LATE,
    ),
    Traits("snowflake", one_integer=True, folds_to="upper", alias_clauses=_ANY),
    Traits(
        "bigquery", total_order=False, one_integer=True, exact_table_names=True, alias_clauses=_LATE
    ),
    *(Traits(name, alias_clauses=_LATE | {"select"}) for name in ("databricks", "spark")),
    *(
        Traits(name, total_order=False, alias_clauses=_ORDER)
        for name in ("trino", "presto", "athena")
    ),
)


_FOLDING = {"hive": "", "oracle": "upper", "teradata": "", "tsql": ""}


@cache
def traits_of(dialect: str) -> Traits:
    folds_to = _FOLDING.get(dialect, "never")
    other = Traits(dialect, modelled=False, folds_to=folds_to, alias_clauses=_ANY)
    return next((traits for traits in _KNOWN if traits.name == dialect), other)
