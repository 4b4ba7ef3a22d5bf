"""The ways in which one value can be written. Each reader raises ValueError for any other value."""

import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

from judges.core.sql.compare.values import NUMBERS, Number, canonical, is_number

Reader = Callable[[Any], Any]

NUMBER = re.compile(
    r"\s*([-+]?)\s*[$€£¥]?\s*((?:\d{1,3}(?:,\d{3}){1,9}|\d{0,30})(?:\.\d{1,30})?(?:e[-+]?\d\d?)?)"
    r"\s*[%€]?\s*",
    re.IGNORECASE | re.ASCII,
)
TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0"), False),
    # As spreadsheets write them in German, French, Spanish, Portuguese, Italian and Dutch.
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), False),
}
ISO = {
    re.compile(r"\d{4}-\d\d-\d\d"): date.fromisoformat,
    re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"): datetime.fromisoformat,
    re.compile(r"\d\d:\d\d:\d\d.*"): time.fromisoformat,
}
# As BigQuery and Snowflake write it.
ZONE = re.compile(r" ?(?:UTC|GMT|Z)$| (?=[-+]\d\d(?::?\d\d)?$)")
# The seconds in each unit of an interval. Drivers give a month 30 days.
UNITS = {"sec": 1, "min": 60, "hou": 3_600, "day": 86_400, "wee": 604_800, "mon": 2_592_000}
INTERVAL_PART = re.compile(
    r"(-?\d{1,9}(?:\.\d{1,9})?) ?(year|mon(?:th)?|week|day|hour|min(?:ute)?|sec(?:ond)?)s?,? ?"
    r"|(-?)(\d{1,9}):(\d\d):(\d\d(?:\.\d{1,9})?)"
)
QUARTER = re.compile(r"(?:(\d{4})[- /]?)?q([1-4])(?:[- /]?(\d{4}))?", re.IGNORECASE)
# A period is read as the moment at which it starts.
DATE_PATTERNS = (
    "%Y", "%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%B %Y", "%b %Y", "%b-%Y", "%Y %B", "%Y-%b",
    "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %B %Y", "%d %b %Y",
    "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y", "%Y-%m-%d %H", "%H:%M",
    "%m/%d/%Y %H:%M", "%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %H:%M:%S", "%d/%m/%Y %H:%M:%S",
    "%d.%m.%Y %H:%M:%S", "%Y/%m/%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%m/%d/%y", "%d-%b-%y",
    "%d/%m/%y", "%d.%m.%y", "%m/%d/%y %H:%M",
)  # fmt: skip
# A spreadsheet counts days from here. Only counts of five digits are read as dates.
SERIAL_ORIGIN = datetime(1899, 12, 30)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def number(value: Any) -> Number:
    if isinstance(value, NUMBERS) and is_number(value):
        return value
    if isinstance(value, str) and value.startswith("(") and value.endswith(")"):
        # A negative amount, as accountants write it.
        value = f"-{value[1:-1]}"
    found = NUMBER.fullmatch(value) if isinstance(value, str) and len(value) < 100 else None
    if not found or not found[2].lstrip(".")[:1].isdigit():
        raise ValueError(value)
    return Decimal(found[1] + found[2].replace(",", ""))


def truth(value: Any) -> bool:
    if value in (0, 1):
        return bool(value)
    if (found := TRUTHS.get(caseless(value))) is None:
        raise ValueError(value)
    return found


def caseless(value: Any) -> str:
    """Also alike however its accents are composed and its lines are ended."""
    if not isinstance(value, str):
        raise ValueError(value)
    return unicodedata.normalize("NFC", value.strip().casefold()).replace("\r\n", "\n")


def iso_moment(value: Any) -> Any:
    """The date or time that ISO text spells. Any other value is left as it is."""
    if isinstance(value, str) and value[:2].isdigit():
        for pattern, read in ISO.items():
            if pattern.fullmatch(value):
                with suppress(ValueError):
                    return read(ZONE.sub(lambda zone: "+00:00" if zone[0].strip() else "", value))
    return value


def _moment(value: Any) -> Any:
    if not isinstance(found := iso_moment(value), date | time):
        raise ValueError(value)
    return canonical(found)


def _patterned(pattern: str, value: Any) -> Any:
    if (moment := _moment_in(" ".join(_text(value).split()), pattern)) is None:
        raise ValueError(value)
    return canonical(moment) if "%y" in pattern.lower() else moment.time()


@lru_cache(maxsize=4_096)
def _moment_in(text: str, pattern: str) -> datetime | None:
    """Cached: `strptime` compiles its pattern again whenever more than a few are in use."""
    try:
        return datetime.strptime(text, pattern)
    except ValueError:
        return None


def _digits(value: Any) -> date:
    """As in 202403 or 20240331."""
    text = _text(value)
    if len(text) not in (6, 8) or not text.isdigit():
        raise ValueError(value)
    return date(int(text[:4]), int(text[4:6]), int(text[6:] or 1))


def _serial(value: Any) -> Any:
    if not 10_000 <= (serial := number(value)) < 100_000:
        raise ValueError(value)
    return canonical(SERIAL_ORIGIN + timedelta(seconds=round(serial * 86_400)))


def _quarter(value: Any) -> date:
    found = QUARTER.fullmatch(caseless(value))
    if not found:
        raise ValueError(value)
    return date(int(found[1] or found[3] or 0), 3 * int(found[2]) - 2, 1)


def _week(value: Any) -> date:
    """As in 2024-W09."""
    text = caseless(value)
    if "w" not in text:
        raise ValueError(value)
    return date.fromisoformat(text.upper())


def _text(value: Any) -> str:
    whole = is_number(value, 1e9) and value == int(value)
    text = str(int(value)) if whole else caseless(value)
    if len(text) > 40:
        raise ValueError(value)
    return text


MOMENTS: tuple[Reader, ...] = (
    _moment,
    _digits,
    _serial,
    _quarter,
    _week,
    *(partial(_patterned, pattern) for pattern in DATE_PATTERNS),
)


def month_name(value: Any) -> int:
    name = caseless(value)
    return datetime.strptime(name, "%b" if len(name) == 3 else "%B").month


def weekday(value: Any) -> int:
    name = caseless(value)
    return [day[: 3 if len(name) == 3 else None] for day in WEEKDAYS].index(name)


def _days(days_in_year: int, value: Any) -> float:
    """A length of time, also as text such as `3 days 04:00:00`, or a number of days."""
    value = str(value) if isinstance(value, time) else value
    if isinstance(value, str) and (text := _text(value)) and not INTERVAL_PART.sub("", text):
        units, seconds = UNITS | {"yea": days_in_year * UNITS["day"]}, 0.0
        for amount, unit, sign, *clock in INTERVAL_PART.findall(text):
            parts = [(amount, unit[:3])] if unit else zip(clock, ("hou", "min", "sec"), strict=True)
            seconds += sum(float(sign + n) * units[name] for n, name in parts)
        value = timedelta(seconds=seconds)
    return value / timedelta(days=1) if isinstance(value, timedelta) else float(number(value))


# Drivers differ on the days in an interval's year.
DAYS: tuple[Reader, ...] = (partial(_days, 365), partial(_days, 360))


def nested(value: Any) -> Any:
    """A list or a struct, also as JSON text."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            return canonical(json.loads(value))
        except RecursionError as error:
            raise ValueError(value) from error
    if not isinstance(value, tuple | frozenset):
        raise ValueError(value)
    return value


def in_any_order(separator: str | None, value: Any) -> Any:
    """A list, as an array, as JSON or as text with this separator, with its items sorted."""
    if isinstance(value, str) and separator is not None:
        return tuple(sorted(value.split(separator) if separator else value))
    value = nested(value)
    if isinstance(value, tuple):
        items = value if separator is None else map(str, value)
        return tuple(sorted(items, key=_sort_key if separator is None else None))
    return frozenset(
        (k, in_any_order(None, v) if isinstance(v, tuple | frozenset) else v) for k, v in value
    )


def _sort_key(item: Any) -> str:
    if isinstance(item, frozenset):
        return repr(sorted(map(_sort_key, item)))
    return repr(float(item) if isinstance(item, Decimal) else item)
