"""The ways to read two columns so that they hold the same values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import cached_property, partial
from itertools import islice, product
from math import inf
from typing import Any

from judges.core.sql.compare import formats
from judges.core.sql.compare.numbers import Numbers, matched, may_be_fractions, roundings
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.tolerance import Tolerance
from judges.core.sql.compare.values import NAN, NUMBERS, Number, Vector
from judges.core.sql.rows import Origin, Step

# What each value is read as. One that is left out stands for itself.
Meanings = Mapping[Any, Any]
Kinds = tuple[Match, ...]
NOT_FINITE = frozenset({inf, -inf, NAN})
NO_VALUE = re.compile(
    r"\W*+(?:unknown|unspecified|unassigned|missing|none|null|n/?a|not? \w[\w ]*+)?\W*+",
    re.IGNORECASE,
)


class Fit(IntEnum):
    """How the sets of two columns' values relate, best first."""

    EQUAL = 0
    CONTAINED = 1
    OVERLAPPING = 2
    APART = 3


@dataclass(frozen=True, slots=True)
class Reading:
    """`kinds` are the differences that it overlooks; with none, values are taken as they are."""

    kinds: Kinds
    ours: Meanings
    theirs: Meanings
    fit: Fit


class Column:
    """One column's values, and each way to read all of them, worked out when first needed."""

    def __init__(self, values: Vector, origin: Origin) -> None:
        self.values, self.origin = values, origin
        self.different = set(values)
        self.filled = self.different - {None}
        self._read: dict[formats.Reader, dict[Any, Any]] = {}

    def read(self, reader: formats.Reader) -> dict[Any, Any]:
        """Empty unless the reader can read every value."""
        if reader not in self._read:
            self._read[reader] = {}
            with suppress(ValueError, OverflowError):
                self._read[reader] = dict(zip(self.filled, map(reader, self.filled), strict=True))
        return self._read[reader]

    @cached_property
    def has_text(self) -> bool:
        return str in map(type, self.filled)

    @cached_property
    def numbers(self) -> Numbers | None:
        """Its finite numbers. An infinity or a NaN among them stands for itself."""
        if not self.filled.isdisjoint(NOT_FINITE):
            return Column(tuple(self.filled - NOT_FINITE), self.origin).numbers
        found = self.read(formats.number)
        return Numbers(found, self.origin) if found else None

    @cached_property
    def forms(self) -> dict[str, list[formats.Reader]]:
        """For each sort of thing that it may hold, the readers that take one of its values."""
        one = Column(tuple(islice(self.filled, 1)), self.origin)
        # Alone, an F is more likely a grade or a sex than false.
        lone_letter = self.filled in ({"F"}, {"T"})
        dated = not self._counts and any(map(_may_be_moment, one.values))
        readers: dict[str, Sequence[formats.Reader]] = {
            "text": [formats.caseless],
            "truth": [] if self._counts or lone_letter else [formats.truth],
            "moment": formats.MOMENTS if dated else [],
            "month": [formats.month_name],
            "weekday": [formats.weekday],
            "days": formats.DAYS,
            "nested": [formats.nested],
        }
        return {form: list(filter(one.read, each)) for form, each in readers.items()}

    def read_as(self, form: str) -> list[dict[Any, Any]]:
        return list(filter(None, map(self.read, self.forms[form])))

    @cached_property
    def months(self) -> list[dict[Any, Any]]:
        """As months of the year, if it holds their names, their numbers or one year's months."""
        if len(self.filled) > 12:
            return []
        found = self.read_as("month")
        if self.numbers and not self._counts:
            found.append(self.numbers.by_value)
        for way in self.read_as("moment"):
            days = set(way.values())
            starts = all(type(day) is date and day.day == 1 for day in days)
            if starts and len(days) > 1 and len({day.year for day in days}) == 1:
                found.append({value: day.month for value, day in way.items()})
        return found

    @cached_property
    def _counts(self) -> bool:
        """A count or a sum that happens to be 1 or 2024 is neither true nor a year."""
        totals = Step.TOTALS in self.origin.steps
        return totals and not self.has_text and bool not in map(type, self.filled)


def readings(ours: Column, theirs: Column, settings: Comparison) -> Iterator[Reading]:
    """`ours` is the expected column. The first reading takes values as they are, whatever its fit.

    Under each of the others, one column's values are all among the other's.
    """
    tolerance = Tolerance.of(settings, ours.origin, theirs.origin)
    fit = _fit(ours.different, theirs.different)
    if fit is not Fit.EQUAL and ours.numbers and theirs.numbers and not _either_text(ours, theirs):
        near = matched(ours.numbers, theirs.numbers, tolerance.same)
        fit = min(fit, _fit(_values(ours, near), theirs.different)) if near else fit
    yield Reading((), {}, {}, fit)
    # Different values of one stored column come from different rows.
    if ours.origin.stored and ours.origin.stored == theirs.origin.stored:
        return
    others = [] if fit is Fit.EQUAL else list(_ways(ours, theirs, tolerance))
    if _null_may_be_zero(ours, theirs) or _null_may_be_zero(theirs, ours):
        others += [
            (
                tuple({*kinds, Match.FORMAT}),
                {**left, None: 0},
                {**right, None: 0},
                {**same, None: 0},
            )
            for kinds, left, right, same in [((), {}, {}, {}), *others]
        ]
    if labels := _null_labels(ours, theirs) | _null_labels(theirs, ours):
        others.append(((Match.FORMAT,), labels, labels, {}))
    for kinds, left, right, same in others:
        values = _values(ours, left)
        values = set(map(same.get, values, values)) if same else values
        if (fit := _fit(values, _values(theirs, right))) <= Fit.CONTAINED:
            yield Reading(kinds, left, right, fit)


# Its kinds, the meanings of our values and of theirs, and those of our meanings that are theirs
# within tolerance.
_Way = tuple[Kinds, Meanings, Meanings, Meanings]


def _ways(ours: Column, theirs: Column, tolerance: Tolerance) -> Iterator[_Way]:
    # Only the gold may leave a list's order open: an output that does has forgotten it.
    if Step.UNORDERED in ours.origin.steps:
        mark = ours.origin.separator
        their_mark = (mark and theirs.origin.separator) or mark
        left = ours.read(partial(formats.in_any_order, mark))
        right = theirs.read(partial(formats.in_any_order, their_mark))
        written = (Match.FORMAT,) if ours.has_text != theirs.has_text or mark != their_mark else ()
        if mark and their_mark and mark != their_mark and ours.has_text:
            respelt = {text: str(text).replace(mark, their_mark) for text in ours.filled}
            yield written, respelt, {}, {}
        if left and right:
            yield (Match.TIE, *written), left, right, {}
    if ours.numbers and theirs.numbers:
        written = (Match.FORMAT,) if _either_text(ours, theirs) else ()
        for kinds, *meanings in _numeric(ours.numbers, theirs.numbers, tolerance, written):
            # Between two texts, rounding or scale is all that it takes.
            if ours.has_text and theirs.has_text and len(kinds) > 1:
                kinds = tuple(kind for kind in kinds if kind is not Match.FORMAT)
            yield kinds, meanings[0], meanings[1], meanings[2]
        return
    shared = [form for form, readers in ours.forms.items() if readers and theirs.forms[form]]
    pairs = [pair for form in shared for pair in product(ours.read_as(form), theirs.read_as(form))]
    for left, right in (*pairs, *product(ours.months, theirs.months)):
        yield (Match.FORMAT,), left, right, {}


def _numeric(
    ours: Numbers, theirs: Numbers, tolerance: Tolerance, written: Kinds
) -> Iterator[_Way]:
    pairs: list[tuple[Kinds, Numbers, Numbers]] = [(written, ours, theirs)]
    if may_be_fractions(ours, theirs):
        pairs.append(((Match.SCALE, *written), ours.percentages, theirs))
    if may_be_fractions(theirs, ours):
        pairs.append(((Match.SCALE, *written), ours, theirs.percentages))
    for kinds, left, right in pairs:
        if kinds and (same := matched(left, right, tolerance.same)):
            yield kinds, left.by_value, right.by_value, same
        for rounded in roundings(left, right, tolerance):
            yield (*kinds, Match.ROUNDING), _through(left, rounded), right.by_value, {}
        for rounded in roundings(right, left, tolerance):
            yield (*kinds, Match.ROUNDING), left.by_value, _through(right, rounded), {}


def _through(numbers: Numbers, rounded: dict[Number, Number]) -> Meanings:
    return {value: rounded.get(number, number) for value, number in numbers.by_value.items()}


def _null_may_be_zero(nulls: Column, zeros: Column) -> bool:
    """Whether a NULL of the first column could be a total of nothing, which the other has as 0."""
    if None not in nulls.different or not (zeros.numbers and 0 in zeros.numbers.ascending):
        return False
    steps, others = nulls.origin.steps, zeros.origin.steps
    if Step.READS in steps:
        return Step.TOTALS in steps
    return Step.TOTALS in others or Step.READS not in others


def _null_labels(nulls: Column, labelled: Column) -> dict[Any, Any]:
    """The word, such as 'Unknown', that the second column's query writes for the first's NULL."""
    written = Step.READS in labelled.origin.steps and not labelled.origin.stored
    if not written or None not in nulls.different or None in labelled.different:
        return {}
    own = labelled.different - nulls.different
    label = own.pop() if len(own) == 1 else None
    return {label: None} if isinstance(label, str) and NO_VALUE.fullmatch(label) else {}


def _either_text(ours: Column, theirs: Column) -> bool:
    return ours.has_text or theirs.has_text


def _may_be_moment(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 40 and any(map(str.isdigit, value))
    return value >= 1_000 if isinstance(value, NUMBERS) else value is not None


def _values(column: Column, meanings: Meanings) -> set[Any]:
    return set(map(meanings.get, column.different, column.different))


def _fit(left: set[Any], right: set[Any]) -> Fit:
    if left <= right or right <= left:
        return Fit.EQUAL if len(left) == len(right) else Fit.CONTAINED
    return Fit.APART if left.isdisjoint(right) else Fit.OVERLAPPING
