"""The values that a column may hold, from its declared type and its sampled values."""

import math
import re
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any

from judges.core.sql.dialects import TRAITS, Traits
from judges.core.sql.limits import MAX_LENGTH
from judges.core.sql.schema import NUMBERS, Column, Kind, enum_labels

Value = Any

MOMENTS = (Kind.DATE, Kind.TIMESTAMP)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
FIRST_MOMENT = datetime(2020, 3, 14, 9, 30)

_NUMBER = re.compile(r"-?\d{1,19}(\.\d{0,18})?")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORDS = ("ash", "birch", "cypress", "dogwood", "elm", "fir", "ginkgo", "hazel", "ivy", "juniper")
# Uneven steps, so that dates which are next to each other differ in day, month or year.
_DAYS = (0, 1, 400, 45, -300, 365, 7, -20)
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


def as_number(value: Value) -> int | float | None:
    if isinstance(value, str):
        if not _NUMBER.fullmatch(value):
            return None
        return float(value) if "." in value else int(value)
    return value if isinstance(value, int | float) and math.isfinite(value) else None


def as_moment(value: Value) -> datetime | None:
    if not isinstance(value, str) or not ISO_DATE.match(value):
        return None
    try:
        return datetime.fromisoformat(value).replace(tzinfo=None)
    except ValueError:
        return None


@dataclass(frozen=True, slots=True)
class Domain:
    """Dates and times are ISO text. `verbatim` keeps their spelling, which SQLite compares.

    `choices` are all the values there are, or for a type of kind OTHER, the few that are known.
    """

    kind: Kind
    length: int = MAX_LENGTH
    low: float = -1e15
    high: float = 1e15
    scale: int = 15
    choices: tuple[Value, ...] = ()
    uuid: bool = False
    verbatim: bool = False

    def fit(self, value: Value) -> Value:
        """The value as such a column holds it, or None if it cannot."""
        if self.kind is Kind.OTHER:
            return value
        if self.choices:
            return value if value in self.choices else None
        if self.kind in NUMBERS:
            return self._fit_number(as_number(value))
        if self.kind is Kind.BOOLEAN:
            return bool(value) if value in (0, 1) else None
        if self.kind in MOMENTS:
            return self._fit_moment(value)
        if self.kind is Kind.TIME:
            return _fit_time(value)
        text = str(value)
        if len(text) > self.length or "\0" in text or (self.uuid and not _UUID.fullmatch(text)):
            return None
        return text

    def nth(self, n: int) -> Value:
        """An ordinary value; each `n` gives another until the type runs out."""
        if self.choices:
            return self.choices[n % len(self.choices)]
        if self.kind is Kind.OTHER:
            return None
        if self.kind in NUMBERS:
            return self.fit(n + 1) or self.fit((n + 1) / 10**self.scale % self.high) or 0
        if self.kind is Kind.BOOLEAN:
            return n % 2 == 0
        if self.kind in MOMENTS:
            days = _DAYS[n] if n < len(_DAYS) else 400 + n
            return self.spell(FIRST_MOMENT + timedelta(days=days, hours=n % 5))
        if self.kind is Kind.TIME:
            return (FIRST_MOMENT + timedelta(seconds=n * 4001)).time().isoformat()
        if self.uuid:
            return f"00000000-0000-4000-8000-{n + 1:012x}"
        lap, word = divmod(n, len(_WORDS))
        return self.fit(f"{_WORDS[word]}{lap or ''}") or _letters(n)[: self.length]

    def spell(self, moment: datetime) -> str:
        return moment.date().isoformat() if self.kind is Kind.DATE else moment.isoformat(" ")

    def _fit_number(self, number: float | None) -> int | float | None:
        if number is None or not self.low <= number <= self.high:
            return None
        if number == int(number):
            return int(number)
        fits = self.kind is not Kind.INTEGER and round(number, self.scale) == number
        return number if fits else None

    def _fit_moment(self, value: Value) -> str | None:
        moment = as_moment(value)
        if moment is None:
            return None
        return value if self.verbatim and self.kind is Kind.TIMESTAMP else self.spell(moment)


def _fit_time(value: Value) -> str | None:
    try:
        return time.fromisoformat(value).isoformat() if ":" in str(value) else None
    except ValueError:
        return None


def _letters(n: int) -> str:
    rest, letter = divmod(n, 26)
    return chr(ord("a") + letter) + (_letters(rest) if rest else "")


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
    if labels := enum_labels(column.type):
        return Domain(Kind.TEXT, choices=tuple(labels))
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
