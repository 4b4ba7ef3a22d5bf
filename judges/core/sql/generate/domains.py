"""Sets of values that a column may hold."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from judges.core.sql.limits import MAX_LENGTH
from judges.core.sql.schema import Kind

Value = Any

NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
MOMENTS = (Kind.DATE, Kind.TIMESTAMP)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
FIRST_MOMENT = datetime(2020, 3, 14, 9, 30)

_NUMBER = re.compile(r"-?\d{1,19}(\.\d{0,18})?")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORDS = ("ash", "birch", "cypress", "dogwood", "elm", "fir", "ginkgo", "hazel", "ivy", "juniper")
# Uneven steps, so that dates which are next to each other differ in day, month or year.
_DAYS = (0, 1, 400, 45, -300, 365, 7, -20)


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
        return (
            number
            if self.kind is not Kind.INTEGER and round(number, self.scale) == number
            else None
        )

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
