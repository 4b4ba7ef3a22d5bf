"""Reads a recorded result's text as the values that it stands for, in view of the other result."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from judges.core.output import printed_value
from judges.core.recorded import Recorded
from judges.core.sql.compare.alignments import Note
from judges.core.sql.compare.formats import MOMENTS, iso_moment
from judges.core.sql.compare.numbers import Numbers
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.values import Vector, canonical, distance, is_number, vectors
from judges.core.sql.rows import UNKNOWN, Origin, Rows

# How exports write NULL. Among text, the second kind may as well be a value.
NULLS = frozenset({"", "NULL", "null", "\\N"})
GAPS = NULLS | {"NaN", "nan", "None", "<NA>", "NaT", "NA", "N/A", "(null)", "[NULL]", "<null>"}
# Sums that should be zero leave less than this behind.
NOISE = 1e-9
FLOAT_DIGITS = 15

WRITTEN = Note((Match.FORMAT,), "a recorded value, a NULL or a blank row is written another way")
ROUNDED = Note((Match.ROUNDING,), "recorded values have fewer digits")

_NUMBER = re.compile(
    r"[-+]?(?:(?:0|[1-9]\d{0,79})(\.\d{0,80})?|(\.\d{1,80}))([eE][-+]?\d{1,3})?", re.ASCII
)
_COMMA_NUMBER = re.compile(r"[-+]?(?:\d+|\d{1,3}(?:[.\s]\d{3})+),\d+|[-+]?\d{1,3}(?:\s\d{3})+")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_TRUTHS = {"t": True, "f": False} | {
    spell(str(truth)): truth for truth in (True, False) for spell in (str, str.lower, str.upper)
}
_NESTED = (list, tuple, dict)
_LONGEST_NESTED = 100_000


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two results. An engine's has no `untyped` columns."""

    result: Rows
    untyped: frozenset[int] = frozenset()
    decimal_comma: bool = False

    @classmethod
    def of(cls, recorded: Recorded) -> "Side":
        names = tuple(recorded["columns"])
        origins = (Origin(labelled=True),) * len(names)
        result = Rows(names, list(map(tuple, recorded["rows"])), (), origins)
        return cls(result, frozenset(recorded.get("untyped", ())), "decimal_comma" in recorded)

    def project(self, places: Sequence[int]) -> "Side":
        untyped = frozenset(n for n, at in enumerate(places) if at in self.untyped)
        return replace(self, result=self.result.project(places), untyped=untyped)

    def with_rows(self, rows: list[Vector]) -> "Side":
        return replace(self, result=self.result.with_rows(rows))

    @property
    def may_have_index(self) -> bool:
        """Whether its first column looks like the row numbers that pandas writes."""
        names, rows = self.result.columns, self.result.rows
        if len(names) < 2 or names[0] not in ("", "Unnamed: 0") or 0 not in self.untyped:
            return False
        return all(str(row[0]).isdecimal() for row in rows)


def typed(left: Side, right: Side, *, loosely: bool = False) -> tuple[Rows, Rows]:
    """Both results as values. `loosely` also takes readings that may be wrong.

    A file cannot tell NULL from empty text or NaN, so against one neither result does.
    """
    marks = GAPS if loosely else NULLS
    blanks = {""} | {
        cell
        for side in (left, right)
        for row in side.result.rows
        for at in side.untyped
        if isinstance(cell := row[at], str) and cell in marks
    }
    if left.untyped or right.untyped:
        left, right = _with_nulls(left, blanks), _with_nulls(right, blanks)
    ours, theirs = (_read_alone(side, loosely) for side in (left, right))
    ours = _fitted(left, ours, theirs)
    return ours, _fitted(right, theirs, ours)


def has_loose_reading(result: Rows) -> bool:
    """Whether text that `typed` left as it is could be read otherwise, loosely."""
    return any(text in GAPS or _COMMA_NUMBER.fullmatch(text) for text in _texts(result))


def _texts(result: Rows) -> set[str]:
    return {cell for cell in chain.from_iterable(result.rows) if type(cell) is str}


def with_moments(result: Rows) -> Rows:
    """A file can spell a date only as text, so ISO text on either side is read as what it says."""
    if all(iso_moment(text) is text for text in _texts(result)):
        return result
    return result.with_rows([tuple(map(iso_moment, row)) for row in result.rows])


def _with_nulls(side: Side, blanks: set[str]) -> Side:
    def read(cell: Any) -> Any:
        return None if (cell in blanks if isinstance(cell, str) else cell != cell) else cell

    cells = chain.from_iterable(side.result.rows)
    if blanks.isdisjoint(_texts(side.result)) and all(cell == cell for cell in cells):
        return side
    return side.with_rows([tuple(map(read, row)) for row in side.result.rows])


def _read_alone(side: Side, loosely: bool) -> Rows:
    """Each untyped column as the one type that all of its values can have, or else as text."""
    if not (side.untyped and side.result.rows):
        return side.result
    readers: list[Callable[[str], Any]] = [_number, _TRUTHS.__getitem__, _moment, _nested]
    readers += [_comma_number] if side.decimal_comma or loosely else []
    columns = list(zip(*side.result.rows, strict=True))
    for at in side.untyped:
        texts = {cell for cell in columns[at] if isinstance(cell, str)}
        for read in readers if texts - GAPS else ():
            with suppress(ValueError, KeyError):
                values = {text: None if text in GAPS else read(text.strip()) for text in texts}
                columns[at] = tuple(values[c] if isinstance(c, str) else c for c in columns[at])
                break
    return side.result.with_rows(list(zip(*columns, strict=True)))


def _fitted(side: Side, read: Rows, other: Rows) -> Rows:
    """A column goes back to text if the column of `other` that is most like it holds that text."""
    if not (side.untyped and read.rows and other.rows):
        return read
    theirs = [set(column) - {None} for column in vectors(other)]
    texts = {value for column in theirs for value in column if isinstance(value, str)}
    columns = list(zip(*read.rows, strict=True))
    for at, written in enumerate(zip(*side.result.rows, strict=True)):
        if at not in side.untyped:
            continue
        text = {cell for cell in written if isinstance(cell, str)}
        if text <= GAPS and text.isdisjoint(texts) and not all(map(_has_text, theirs)):
            columns[at] = tuple(None if isinstance(cell, str) else cell for cell in written)
        elif not text.isdisjoint(texts):
            values, name = set(map(canonical, columns[at])), read.columns[at].casefold()
            fits = [
                max(
                    (len(own & column), other.columns[place].casefold() == name, place == at)
                    for place, column in enumerate(theirs)
                )
                for own in (text, values)
            ]
            columns[at] = written if fits[0] >= fits[1] else columns[at]
    return read.with_rows(list(zip(*columns, strict=True)))


def _has_text(values: set[Any]) -> bool:
    return str in map(type, values)


def _number(text: str) -> int | float | Decimal:
    """A leading zero marks a code, not a number."""
    if not (found := _NUMBER.fullmatch(text)):
        if _INFINITY.fullmatch(text):
            return float(text)
        raise ValueError(text)
    if not found.lastindex:
        return int(text)
    number = float(text)
    if not found[3] and (len(text) <= FLOAT_DIGITS or repr(number) == text):
        return number
    exact = Decimal(text)
    if int(exact.as_tuple().exponent) > 0 and abs(number) < 10**FLOAT_DIGITS:
        # As in 1.23457E+11, which shows how many digits were kept.
        return exact
    is_a_float = len(text) <= FLOAT_DIGITS or text == f"{number:.17g}"
    return number if is_a_float or Decimal(repr(number)) == exact else exact


def _comma_number(text: str) -> int | float | Decimal:
    if not _COMMA_NUMBER.fullmatch(text):
        return _number(text)
    return _number(re.sub(r"[.\s]", "", text).replace(",", "."))


def _moment(text: str) -> date | time:
    if not isinstance(found := iso_moment(text), date | time):
        raise ValueError(text)
    return found


def _nested(text: str) -> Any:
    if text.startswith(("[", "{")) and len(text) < _LONGEST_NESTED:
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        # NumPy puts no commas between numbers.
        spaced = (
            text if "," in text or "'" in text else re.sub(r"(?<=[\d.])\s+(?=[-\d])", ",", text)
        )
        if isinstance(value := printed_value(spaced), list | dict):
            return value
    raise ValueError(text)


def as_exported(fine: Rows, coarse: Rows) -> Rows:
    """`fine`, with each value that an export would have cut to one of `coarse`'s, as that one.

    An export keeps so many significant digits of a number, or a time to the millisecond, the
    second or the minute.
    """
    columns = list(zip(*fine.rows, strict=True))
    others = [set(column) for column in vectors(coarse)]
    if any(datetime in map(type, column) for column in columns):
        others = [other | _spelled_moments(other) for other in others]
    amounts = [Numbers({v: v for v in other if _is_amount(v)}, UNKNOWN) for other in others]
    for at, column in enumerate(columns):
        own = {value for value in column if _is_amount(value) or isinstance(value, datetime)}
        for other, numbers in zip(others, amounts, strict=True) if own else ():
            if cut := _cut_to(own, other, numbers):
                columns[at] = tuple(v if isinstance(v, _NESTED) else cut.get(v, v) for v in column)
                break
    return fine.with_rows(list(zip(*columns, strict=True)))


def _spelled_moments(column: set[Any]) -> set[Any]:
    """The moments that a column of text stands for, in each spelling that fits all of it."""
    found = set()
    for read in MOMENTS if _has_text(column) else ():
        with suppress(ValueError, OverflowError):
            found |= set(map(read, column - {None}))
    return found


def _is_amount(value: Any) -> bool:
    return is_number(value) and not isinstance(value, bool)


def _cut_to(own: set[Any], other: set[Any], numbers: Numbers) -> dict[Any, Any]:
    """Empty unless every value is one of the others, or can be cut to one."""
    cut = {}
    for value in own - other:
        if canonical(value) in other:
            continue
        options = _shorter(value) if isinstance(value, datetime) else _fewer_digits(value, numbers)
        if (found := next((each for each in options if canonical(each) in other), None)) is None:
            return {}
        cut[value] = found
    return cut


def _shorter(moment: datetime) -> Iterator[datetime]:
    for unit in (1_000, 1_000_000):
        floor = moment - timedelta(microseconds=moment.microsecond % unit)
        yield floor
        if 2 * (moment.microsecond % unit) >= unit and moment.year < date.max.year:
            yield floor + timedelta(microseconds=unit)
    yield moment.replace(second=0, microsecond=0)


def _fewer_digits(value: Any, numbers: Numbers) -> Iterator[Any]:
    """Three significant digits must be left, and every whole one unless an exponent hides some."""
    for other in sorted(numbers.neighbours(value), key=lambda other: distance(value, other)):
        written = Decimal(str(other))
        exponent = max(int(written.as_tuple().exponent), 0)
        last = min(int(written.normalize().as_tuple().exponent), written.adjusted() - 2, exponent)
        if distance(value, other) <= max(NOISE, 0.500_001 * 10.0**last if other else 0):
            yield other


def unspelled(result: Rows) -> list[int]:
    """The columns of types that each engine writes in its own way, such as intervals and arrays."""
    kinds = (timedelta, bytes, *_NESTED)
    places = range(len(result.columns))
    return [at for at in places if any(isinstance(row[at], kinds) for row in result.rows)]
