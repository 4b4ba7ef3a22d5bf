"""Finds the numbers in prose, each with the values that it may mean and the words around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from judges.core.output import Output
from judges.core.sql.answer import queries_in
from judges.core.sql.answer.fences import thinking_end

# How far to look on each side of a number for its clause.
REACH = 160

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {
    "no": 0,
    **{word: n for n, word in enumerate(_UNITS.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
}
_SCALES = {
    name: 10**power
    for power, names in {
        2: "hundred",
        3: "k thousand tausend tsd mil mille mila 千",
        4: "万",
        5: "lakh lakhs",
        6: "m mm mn mio million millions millionen millón millones milhão milhões milioni miljoen",
        7: "crore crores",
        8: "亿 億",
        9: "b bn billion billions mrd milliarde milliarden milliard milliards miliardi miljard",
        12: "tn trillion",
    }.items()
    for name in names.split()
}
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?:{_MONTHS})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?\b(?![.,]\d)"
_YEAR = r"(?:19|20)\d\d\b"
_DATE = re.compile(
    rf"""\b(?: {_YEAR}(?:[-/.]\d\d?){{2}}(?!\d) | {_YEAR}-[01]\d\b | (?:\d\d?[-/.]){{2}}{_YEAR}
    | \d\d?/\d\d?/\d\d\b | {_DAY}\.?\ (?:of\ )?(?>{_MONTH})(?!\ {_DAY})(?:,?\ {_YEAR})?
    | {_MONTH}\ (?:{_DAY}(?:,?\ {_YEAR})?|{_YEAR}) | \d\d?\.\ [^\W\d]{{3,9}}\ {_YEAR} )""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    r"(```|~~~).*?(?:\1|\Z)|(?P<number>`[-\d.,$%]++`)|`[^`\n]++`|(?:^|;)[ \t]*+--[^\n]*+",
    re.DOTALL | re.MULTILINE,
)
# What follows a bare query on its line is more SQL, unless it starts as a sentence does.
_AFTER_BARE_QUERY = re.compile(r"[; \t]*+(?![A-Z][a-z])[^\n]*+")
_NO_QUANTITY = re.compile(
    r"""https?://\S++ | \[\^?\d++\] | &\#\d++;                  # links, citations, entities
    | ^[ \t>*\#-]{0,12}+\(?\d{1,3}[.):]\**+(?=[ \t]++\S)         # list numbering
    | (?<=[:;.]\ )\d\)(?=\ ) | (?<=\ )\(\d\)(?=\ \w)
    | (?<![\d,.])\d\d?:\d\d(?::[\d.]++)? | \b\d\d?\ ?[ap]\.?m\b  # times
    | (?<![\w-])[a-z]++-\d[\w-]*+ | (?<![\d-])\d++(?:-\d++){2,}+ # codes and phone numbers
    | \b(?: top|bottom|first|last|next|past|latest|step|option|line|page|version|rank|quarter|week
          | limit|offset|sqlite|mysql|postgres|postgresql|duckdb )\ \d++(?:\.\d++)*+(?!,\d)
    | "(?!answer|result|count|total|value)\w++"\s*+:\s*+-?[\d.]++ # a JSON field, as of confidence
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_WORD_NUMBER = "|".join(sorted(_SPELLED, key=len, reverse=True))
_NUMBER = re.compile(
    rf"""(?<![a-z\d_\#@])(?<!\d[.,])(?<![a-z]\()
    (?P<minus> (?<![\w%])[-−] )? (?P<money> [$€£¥₹]\ ? | (?:usd|eur|gbp|chf)\ ? )?
    (?: (?P<digits> \d{{1,3}}(?:[\ \u00a0\u2009\u202f'’]\d{{3}}){{1,9}}(?!\d)(?:[.,]\d{{1,30}})?
                  | \d{{1,40}}+(?:[.,]\d{{1,30}}+){{0,12}}+ | (?<![\w.)])\.\d{{1,30}}+ )
        (?: e(?P<power>[-+]?\d\d?) )?
      | \b(?P<words> (?:{_WORD_NUMBER})\b
                     (?:[\ -](?:and\ )?(?:{_WORD_NUMBER}|hundred|thousand)\b){{0,12}} ) )
    (?: \ ?(?P<scale> {"|".join(sorted(_SCALES, key=len, reverse=True))} )(?![a-zà-ÿ]) )?
    (?P<percent> \s?(?:[%％]|per\ ?cent\b|prozent\b|pour\ ?cent\b|por\ ?ciento\b) )?
    (?![a-z\d_]|-[a-z])""",
    re.IGNORECASE | re.VERBOSE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:\D\d{2,3})*\D\d{3}")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bca)(?<!approx)[.!?](?:\s|\Z)|[\n。]")
_CLAUSE_END = re.compile(r"[,;，](?!\d)| (?:and|but|while|whereas|versus|vs|followed by) ")
_MARKUP = re.compile(r"[*`\"“”]")
_HEDGE = re.compile(
    r"(?:[~≈约約]|\b(?:about|around|roughly|approx\w*+|nearly|almost|close to|some|circa|ca|etwa"
    r"|rund|ungefähr|knapp|environ|près de|aproximadamente|cerca de|unos|ongeveer))\.? ?\Z"
)
_ABOVE = re.compile(
    r"(?:[>≥]=?|\b(?:(?:more|greater|higher) than|over|above|at least|exceed\w*+|between|mehr als"
    r"|über|plus de|más de|mais de|più di|meer dan)) ?\Z"
)
_BELOW = re.compile(
    r"(?:[<≤]=?|\b(?:(?:less|fewer|lower|no more|not more) than|under|below|at most|up to|unter"
    r"|weniger als|moins de|menos de|meno di)|\bbetween \S++ and|\d[-–]) ?\Z"
)
_OR_MORE = re.compile(r"\+|[-–]\W?\d| (?:\w++ )?or (?:more|above)\b")
_CURRENCY = re.compile(r"\s?(?:[$€£¥₹]|(?:usd|eur|gbp|chf|dollars?|euros?|pounds?|yen)\b)")


class Reading(NamedTuple):
    """A value, with the unit of its last written digit and that of its last that is not 0."""

    value: float
    step: float
    round_step: float


@dataclass(frozen=True, slots=True)
class Stated:
    """`before` and `after` are the rest of its clause, and `lead` its sentence so far.

    All three are in lower case. `bound` is 1 if the true value is said to be above it, and -1 if
    below.
    """

    start: int
    end: int
    text: str
    readings: tuple[Reading, ...]
    before: str
    after: str
    lead: str
    is_negative: bool
    is_money: bool
    is_percent: bool
    is_spelled: bool
    is_hedged: bool
    bound: int

    @property
    def clause(self) -> str:
        return f"{self.before} {self.after}"

    @property
    def is_count(self) -> bool:
        return not (self.is_money or self.is_percent or self.readings[0].step < 1)

    @property
    def is_small(self) -> bool:
        """Whether it is such a count as any explanation has, of its steps or its caveats."""
        return self.is_count and self.readings[0].value <= 12

    @property
    def may_be_year(self) -> bool:
        return bool(re.fullmatch(_YEAR, self.text)) and not self.is_money


def prose_of(output: Output) -> str:
    """Its text with spaces in place of any query, code and thinking, so that places are kept."""
    text = output.text
    if not output.query_text:
        return ""
    text = text[thinking_end(text) :].rjust(len(text))
    for query in queries_in(output.query_text):
        if text.startswith(query) and (stray := _AFTER_BARE_QUERY.match(text, len(query))):
            query = text[: stray.end()]
        text = text.replace(query, " " * len(query))
    if text.isspace():
        return ""
    return _CODE.sub(lambda code: code["number"] or " " * len(code[0]), text)


def has_numbers(prose: str) -> bool:
    return bool(_DATE.search(prose) or _NUMBER.search(_blanked(_NO_QUANTITY, prose)))


def dates_in(text: str) -> Iterator[tuple[re.Match[str], frozenset[int]]]:
    """Each date with its day, month and year, in no order, as that differs between countries."""
    for date in _DATE.finditer(text):
        months = (_MONTHS.split("|").index(m) + 1 for m in re.findall(_MONTHS, date[0].lower()))
        yield date, frozenset({*months, *map(int, re.findall(r"\d+", date[0]))})


def numbers_in(prose: str) -> Iterator[Stated]:
    """The quantities, without dates, times, codes and the numbers of a list's items."""
    for found in _NUMBER.finditer(_blanked(_NO_QUANTITY, _blanked(_DATE, prose))):
        start, end = found.span()
        lead = _SENTENCE_END.split(_plain(prose[max(start - REACH, 0) : start]))[-1]
        rest = _SENTENCE_END.split(_plain(prose[end : end + REACH]))[0]
        above = _ABOVE.search(lead[-30:]) or _OR_MORE.match(rest)
        yield Stated(
            start,
            end,
            prose[start:end],
            _readings(found),
            before=_CLAUSE_END.split(lead)[-1],
            after=_CLAUSE_END.split(rest)[0],
            lead=lead,
            is_negative=bool(found["minus"]),
            is_money=bool(found["money"] or _CURRENCY.match(rest)),
            is_percent=bool(found["percent"]),
            is_spelled=bool(found["words"]),
            is_hedged=bool(_HEDGE.search(lead[-30:])),
            bound=-1 if _BELOW.search(lead[-40:]) else int(bool(above)),
        )


def values_in(text: str) -> Iterator[float]:
    """Whatever any digits or number words in the text may mean, even inside a name or a date."""
    yield from (reading.value for found in _NUMBER.finditer(text) for reading in _readings(found))
    yield from map(float, re.findall(r"\d{1,40}", text))


def values_of(cell: str) -> list[float]:
    """What a cell of text may mean, if it is one number."""
    found = _NUMBER.fullmatch(cell.strip(" \u00a0€"))
    if not (found and found["digits"]):
        return []
    return [-each.value if found["minus"] else each.value for each in _readings(found)]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)


def _plain(text: str) -> str:
    return _MARKUP.sub("", text).lower()


def _readings(found: re.Match[str]) -> tuple[Reading, ...]:
    """The likeliest comes first. A percentage is also read as a fraction."""
    scale = _SCALES.get((found["scale"] or "").lower(), 1) * 10.0 ** int(found["power"] or 0)
    spellings = _spellings(found["digits"]) if found["digits"] else [(_spelled(found["words"]), "")]
    readings = []
    for factor in (scale, scale / 100) if found["percent"] else (scale,):
        for whole, decimals in spellings:
            step = factor / 10 ** len(decimals)
            zeros = 0 if decimals or not int(whole) else len(whole) - len(whole.rstrip("0"))
            readings.append(Reading(int(whole + decimals) * step, step, step * 10**zeros))
    return tuple(readings)


def _spellings(digits: str) -> list[tuple[str, str]]:
    """Its whole and decimal digits, by each country's use of marks. It may be a list, as 1,2,3."""
    parts, marks = re.split(r"\D", digits), re.findall(r"\D", digits)
    if not marks:
        return [(digits, "")]
    grouped, decimal = [], []
    if len(set(marks)) == 1 and _GROUPED.fullmatch(digits):
        grouped = [("".join(parts), "")]
    if marks[-1] in ".," and marks[-1] not in marks[:-1]:
        decimal = [("".join(parts[:-1]) or "0", parts[-1])]
    if grouped and parts[-1] == "000":
        return grouped + decimal * (marks == ["."])
    likely = decimal + grouped if marks == ["."] else grouped + decimal
    return likely or [(part, "") for part in parts]


def _spelled(words: str) -> str:
    total = group = 0
    for word in re.split(r"[ -]", words.casefold()):
        if word == "thousand":
            total, group = total + 1000 * group, 0
        else:
            group = 100 * group if word == "hundred" else group + _SPELLED.get(word, 0)
    return str(total + group)
