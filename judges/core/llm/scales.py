"""The scales on which a grader answers. Each turns one plain value into a score from 0 to 1."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

_NUMBER = r"[-+−]?(?:[0-9]{1,20}(?:\.[0-9]{1,30})?|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,2})?"
_QUANTITY = rf"({_NUMBER})(?: ?(%)| ?(?:/|out of) ?({_NUMBER}))?"
_EMPHASIS = re.compile(r"[*`✅❌✓✔✗✘]|(?<![^\W_])_|_(?![^\W_])|^[ \t]*#+ ", re.M)
# Control characters, soft hyphens, marks of direction, joiners, variation selectors and the BOM.
INVISIBLE = (
    "[\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ufe00-\ufe0f\ufeff]"
)


def plain(text: str) -> str:
    """In lower case and with single spaces, without Markdown's emphasis or what cannot be seen."""
    text = _EMPHASIS.sub("", re.sub(INVISIBLE, "", text)).replace("：", ": ")
    return re.sub(r"[^\S\n]+", " ", text).lower().strip()


@dataclass(frozen=True, slots=True)
class Grade:
    score: float
    label: str
    category: str | None = None


class Scale(Hashable, Protocol):
    @property
    def wanted(self) -> str:
        """What to ask the grader for, as a noun phrase."""

    @property
    def pattern(self) -> str:
        """Matches what looks like a value in plain text, whether or not it is on the scale."""

    def grade(self, value: str) -> Grade | None:
        """None unless the whole of this plain text is a value on the scale."""


@dataclass(frozen=True)
class Boolean:
    wanted = "true or false"
    pattern = rf"true|false|yes|no|{_QUANTITY}"

    def grade(self, value: str) -> Grade | None:
        if value in ("true", "yes", "1", "1.0"):
            return Grade(1.0, "true")
        return Grade(0.0, "false") if value in ("false", "no", "0", "0.0") else None


@dataclass(frozen=True)
class Discrete:
    low: int
    high: int
    pattern = _QUANTITY

    @property
    def wanted(self) -> str:
        return f"a whole number from {self.low} to {self.high}"

    def grade(self, value: str) -> Grade | None:
        number, whole = _quantity(value) or (None, None)
        if number is None or whole not in (None, self.high):
            return None
        if not (number.is_integer() and self.low <= number <= self.high):
            return None
        return Grade((number - self.low) / (self.high - self.low), str(int(number)))


@dataclass(frozen=True)
class Percentage:
    low = 0
    high = 1
    wanted = "a decimal number from 0 to 1"
    pattern = _QUANTITY

    def grade(self, value: str) -> Grade | None:
        number, whole = _quantity(value) or (None, None)
        if number is None or (whole is not None and whole <= 0):
            return None
        score = number if whole is None else round(number / whole, 12)
        return Grade(abs(score), f"{abs(score):g}") if 0 <= score <= 1 else None


@dataclass(frozen=True)
class Categorical:
    """`categories` run from worst to best."""

    categories: tuple[str, ...]

    @property
    def wanted(self) -> str:
        return f"exactly one of these categories: {', '.join(self.categories)}"

    @cached_property
    def pattern(self) -> str:
        return "|".join(map(re.escape, sorted(self._positions, key=len, reverse=True)))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {plain(category): position for position, category in enumerate(self.categories)}

    def grade(self, value: str) -> Grade | None:
        if (position := self._positions.get(value)) is None:
            return None
        category = self.categories[position]
        return Grade(position / (len(self.categories) - 1), category, category)


def _quantity(value: str) -> tuple[float, float | None] | None:
    """A number, and the whole that it is said to be a part of: 4/5 is (4, 5), 40% is (40, 100)."""
    if not (match := re.fullmatch(_QUANTITY, value.replace("−", "-"))):
        return None
    number, percent, whole = match.groups()
    return float(number), 100.0 if percent else float(whole) if whole else None
