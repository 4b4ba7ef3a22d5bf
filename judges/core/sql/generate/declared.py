"""From a column's declared type and sampled values to its domain."""

import re
from dataclasses import replace

from judges.core.sql.dialects import TRAITS, Traits
from judges.core.sql.generate.domains import ISO_DATE, NUMBERS, Domain, Value, as_moment
from judges.core.sql.schema import Column, Kind

_INTEGER_BITS = {"tiny": 8, "small": 16, "int2": 16, "medium": 24, "big": 64, "int8": 64}
_SQLITE_NAMES = {
    "datetime": Kind.TIMESTAMP,
    "timestamp": Kind.TIMESTAMP,
    "date": Kind.DATE,
    "time": Kind.TIME,
    "bool": Kind.BOOLEAN,
}
# By a pattern for the type's name; the first that matches counts.
_KNOWN_VALUES = {
    r"^array": ("[]",),
    r"^struct|^map": (),
    r"json|variant": ("{}", '{"a": 1}'),
    r"interval": ("1 day", "2 days", "40 days"),
    r"^(inet|cidr)$": ("10.0.0.1", "10.0.0.2", "10.0.0.3"),
    r"^money$": ("1", "2", "3"),
    r"blob|bytea|binary|citext": ("ash", "birch", "cypress"),
}


def samples(column: Column) -> list[Value]:
    """The column's sampled real values, in the forms that domains use."""
    return [
        value if isinstance(value, str | int | float) else str(value)
        for value in column.seen_values
        if value is not None and not isinstance(value, bytes | list | tuple | dict)
    ]


def domain_of(column: Column, dialect: str) -> Domain:
    declared, traits = column.type.lower(), TRAITS[dialect]
    if traits.dynamic:
        return _dynamic(column, declared, traits)
    if declared.startswith("enum("):
        labels = re.findall(r"'((?:[^']|'')*)'", column.type)
        return Domain(Kind.TEXT, choices=tuple(label.replace("''", "'") for label in labels))
    if declared in ("uuid", "uniqueidentifier"):
        return Domain(Kind.TEXT, uuid=True)
    if column.kind is not Kind.OTHER:
        return _sized(column.kind, declared, traits)
    if declared.endswith("]"):
        return Domain(Kind.OTHER, choices=(traits.empty_array,))
    known = (values for name, values in _KNOWN_VALUES.items() if re.search(name, declared))
    return Domain(Kind.OTHER, choices=next(known, tuple(samples(column))))


def _sized(kind: Kind, declared: str, traits: Traits) -> Domain:
    sizes = [int(size) for size in re.findall(r"[(,]\s*(\d+)", declared)]
    if kind is Kind.TEXT:
        return Domain(kind, length=sizes[0]) if sizes else Domain(kind)
    if kind is Kind.INTEGER:
        bits = next((bits for name, bits in _INTEGER_BITS.items() if name in declared), 32)
        high = 2 ** (bits - 1) - 1
        unsigned = declared.startswith("u") or "unsigned" in declared
        return Domain(kind, low=0 if unsigned else -high, high=high)
    if kind is Kind.DECIMAL and sizes:
        scale = sizes[1] if len(sizes) > 1 else 0
        high = 10 ** min(sizes[0] - scale, 15) - 10.0**-scale
        return Domain(kind, low=-high, high=high, scale=min(scale, 12))
    whole = kind is Kind.DECIMAL and not traits.free_decimals
    return Domain(kind, scale=0) if whole else Domain(kind)


def _dynamic(column: Column, declared: str, traits: Traits) -> Domain:
    """SQLite enforces no type, so what the real rows hold outranks what the type's name says."""
    seen = samples(column)
    kind = next((kind for name, kind in _SQLITE_NAMES.items() if name in declared), column.kind)
    if seen and all(map(as_moment, seen)):
        kind = Kind.DATE if all(map(ISO_DATE.fullmatch, seen)) else Kind.TIMESTAMP
    elif seen and all(isinstance(value, str) for value in seen):
        return Domain(Kind.TEXT)
    elif kind is Kind.BOOLEAN and set(seen) <= {0, 1}:
        return Domain(Kind.INTEGER, choices=(1, 0))
    elif seen and kind is not Kind.INTEGER:
        return Domain(kind if kind in NUMBERS else Kind.FLOAT)
    if kind is Kind.INTEGER:
        return Domain(kind, low=1 - 2**63, high=2**63 - 1)
    return replace(
        _sized(Kind.TEXT if kind is Kind.OTHER else kind, declared, traits), verbatim=True
    )
