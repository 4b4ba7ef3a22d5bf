"""Values on and around the boundary that a query's literals and patterns draw."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

from judges.core.sql.generate.domains import (
    FIRST_MOMENT,
    MOMENTS,
    Domain,
    Value,
    as_moment,
    as_number,
)
from judges.core.sql.schema import Kind

_PERIOD = re.compile(r"(?<!\d)(\d{4})(?:[-/]?(\d\d?)(?:[-/]?(\d\d?))?)?(?!\d)")
_SPAN = re.compile(r"[+-]?(\d{1,3})( [a-z]+)?$", re.IGNORECASE)
_LONGEST_TEXT = 300
_CLASSES = {r"\d": "1", r"\w": "x", r"\S": "x", r"\s": " ", ".": "x"}
_PIECE = re.compile(r"(\[\^?]?[^]]*]|\\.|.)(?:\{(\d{1,3})[,\d]*}|([*?])|\+)?", re.DOTALL)


class Hint(NamedTuple):
    """The literals of one condition. `indirect` means that a function or sum hides the column."""

    literals: tuple[Value, ...]
    pattern: bool = False
    indirect: bool = False


def neighbours(hint: Hint, domain: Domain, *, cased: bool, year: int) -> Iterator[Value]:
    """Candidates, the literals first; the caller drops those that do not fit the column.

    Ages are counted back from `year`.
    """
    if not hint.pattern:
        yield from hint.literals
    if domain.kind is Kind.OTHER:
        return
    for literal in hint.literals:
        if domain.kind in MOMENTS:
            yield from map(domain.spell, _moments(literal, hint, year))
        elif domain.kind is Kind.TIME:
            yield from _times(literal)
        elif hint.pattern:
            yield from _pattern_examples(str(literal))
            yield from _texts(str(literal).strip("%*^$"), cased)
        elif (number := as_number(literal)) is not None:
            yield from _numbers(number, hint, domain)
        else:
            yield from _texts(literal, cased)
    if hint.indirect and domain.kind is Kind.TEXT:
        yield from _embedded(hint)


def named_year(hints: list[Hint]) -> int:
    """The first year that a literal names, or else that of the ordinary dates."""
    found = (_PERIOD.match(str(literal)) for hint in hints for literal in hint.literals)
    years = (int(period[1]) for period in found if period)
    return next((year for year in years if 1800 < year < 2200), FIRST_MOMENT.year)


def _numbers(number: float, hint: Hint, domain: Domain) -> Iterator[float]:
    centres = [number]
    if hint.indirect:
        others = [n for n in map(as_number, hint.literals[:4]) if n and n != number]
        for other in others or [2]:
            centres += [number - other, number + other, number * other, number / other]
        ratio = Fraction(number).limit_denominator(1000)
        yield from (ratio.numerator, ratio.denominator)
    for centre in centres:
        whole = math.floor(centre)
        yield from (round(centre, 12), whole, whole + 1, math.ceil(centre) - 1)
    yield from (math.floor(number) + 10, math.floor(number) - 2)
    if domain.kind in (Kind.DECIMAL, Kind.FLOAT):
        step = 0.5 if number == int(number) else 0.01
        yield from (round(number + step, 12), round(number - step, 12))


def _texts(text: str, cased: bool) -> Iterator[str]:
    yield from (f"{text}x", f"x{text}")
    if cased:
        yield from (text.lower(), text.upper(), text.title())


def _embedded(hint: Hint) -> Iterator[str]:
    """Text for conditions on SUBSTR, LENGTH and INSTR, whose numbers are positions or lengths."""
    sizes = [n for n in hint.literals if isinstance(n, int) and 0 < abs(n) < _LONGEST_TEXT]
    texts = [text for text in hint.literals if isinstance(text, str)]
    for size in sizes[:4]:
        for text in texts[:4]:
            yield "0" * (size - 1) + text
            yield "0" * (size - 1) + text + "01"
        if not texts:
            yield from ("x" * (size + step) for step in (-1, 0, 1))
    if len(texts) > 1:
        yield "1" + "2".join(dict.fromkeys(texts)) + "3"


def _times(literal: Value) -> Iterator[str]:
    moment = as_moment(f"2020-01-01 {literal}")
    if moment is not None:
        for seconds in (-1, 0, 1):
            yield (moment + timedelta(seconds=seconds)).time().isoformat()


def _moments(literal: Value, hint: Hint, year: int) -> Iterator[datetime]:
    try:
        yield from _around(literal)
        number = as_number(literal)
        if hint.indirect and number is not None:
            yield from _parts(int(number), year)
        if hint.indirect and (span := _SPAN.match(str(literal))):
            for anchor in filter(None, map(as_moment, hint.literals)):
                yield from _shifted(anchor, int(span[1]))
    except (ValueError, OverflowError):
        return  # It only looked like a date, or lies at the end of the calendar.


def _around(literal: Value) -> Iterator[datetime]:
    """Both ends of the year, month or day that a literal names, from inside and outside."""
    second, day = timedelta(seconds=1), timedelta(days=1)
    if exact := as_moment(literal):
        yield from (exact, exact - second, exact + second)
    if not (found := _PERIOD.search(str(literal))) or int(found[1]) < 1800:
        return
    year, month = int(found[1]), int(found[2] or 1)
    start = datetime(year, month, int(found[3] or 1))
    end = start + day
    if not found[3]:
        end = (start + day * (32 if found[2] else 367)).replace(day=1)
    yield from (start, start - second, start + (end - start) / 2, end - second, end, end + 40 * day)


def _shifted(anchor: datetime, count: int) -> Iterator[datetime]:
    """So many days, months or years either side of a moment."""
    for step in (-count, count):
        yield from (anchor + timedelta(days=step + near) for near in (0, -1, 1))
    for months in (-count, count, -12 * count, 12 * count):
        year, month = divmod(anchor.year * 12 + anchor.month - 1 + months, 12)
        yield anchor.replace(year=year, month=month + 1, day=min(anchor.day, 28))


def _parts(number: int, year: int) -> Iterator[datetime]:
    """Moments for a number that may be a month, a day, an hour, a span of days or an age."""
    for near in (number, number - 1, number + 1):
        if 1 <= near <= 12:
            yield FIRST_MOMENT.replace(month=near)
        if 1 <= near <= 31:
            yield FIRST_MOMENT.replace(day=near)
        if 0 <= near <= 23 and near == number:
            yield FIRST_MOMENT.replace(hour=near)
        if abs(near) < 1000:
            yield FIRST_MOMENT + timedelta(days=near)
        if 0 < near < 150:
            yield FIRST_MOMENT.replace(year=year - near)


def _pattern_examples(pattern: str) -> Iterator[str]:
    """Text that a LIKE or GLOB pattern or a simple regular expression matches, or nearly does."""
    wild = re.sub(r"\[(\w)[^]]*]", r"\1", pattern).replace("*", "%").replace("?", "_")
    shortest = re.sub(r"\\(.)|%", r"\1", wild)
    yield shortest
    for filler in "x1":
        tight = shortest.replace("_", filler)
        yield from (tight, wild.replace("%", filler).replace("_", filler))
        yield from (tight + filler, filler + tight, filler + tight + filler)
    if "%" not in pattern or pattern.startswith("^"):
        yield from (_regex_example(pattern, pick) for pick in (0, -1))


def _regex_example(pattern: str, pick: int) -> str:
    """Takes the first or the last of each set of alternatives."""
    pattern = re.sub(r"\((?:\?:)?([^()]*)\)", lambda group: group[1].split("|")[pick], pattern)
    pieces = _PIECE.findall(pattern.split("|")[pick].removeprefix("^").removesuffix("$"))
    return "".join(
        _character(atom, pick) * int(times or 1) for atom, times, optional in pieces if not optional
    )


def _character(atom: str, pick: int) -> str:
    if atom.startswith("[^"):
        return "x"
    if atom.startswith("[") and len(atom) > 2:
        atom = re.findall(r"\\.|.", atom[1:-1], re.DOTALL)[pick]
    return _CLASSES.get(atom, atom[-1])
